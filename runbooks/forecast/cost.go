package forecast

import (
	"cmp"
	"iter"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/snapshot"
)

// cost is what a pod takes from its node and its namespace.
type cost struct {
	needs, charges []amount
	// load is CPU and memory as the scheduler scores them.
	load     [2]float32
	ports    []corev1.ContainerPort
	priority int32
}

// amount is so much of a node's resource or of a quota's meter. An index of -1 is a
// resource that no node offers.
type amount struct {
	name  corev1.ResourceName
	index int
	n     int64
}

func (c *Census) costOf(namespace string, spec *corev1.PodSpec, size *snapshot.Size) *cost {
	requests := size.Requests
	k := &cost{charges: c.chargesOf(namespace, spec, size), needs: make([]amount, 0, len(requests)+1)}
	need := func(name corev1.ResourceName, n int64) {
		index, offered := c.resources[name]
		if !offered {
			index = -1
		}
		if n > 0 {
			k.needs = append(k.needs, amount{name, index, n})
		}
	}
	for name, q := range requests {
		need(name, units(name, q))
	}
	need(corev1.ResourcePods, 1)
	for name, n := range c.slotsFor(namespace, spec) {
		need(name, n)
	}
	slices.SortFunc(k.needs, func(a, b amount) int { return cmp.Compare(a.name, b.name) })
	// The scheduler scores a pod that asks for nothing as if it asked for a little.
	k.load = [2]float32{float32(cmp.Or(requests.Cpu().MilliValue(), 100)), float32(cmp.Or(requests.Memory().Value(), 200<<20))}
	if spec.Priority != nil {
		k.priority = *spec.Priority
	}
	for container := range containers(spec) {
		for _, port := range container.Ports {
			if spec.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			k.ports = append(k.ports, port)
		}
	}
	return k
}

// units counts CPU in thousandths, and anything else whole.
func units(name corev1.ResourceName, q resource.Quantity) int64 {
	if name == corev1.ResourceCPU {
		return q.MilliValue()
	}
	return q.Value()
}

func containers(spec *corev1.PodSpec) iter.Seq[*corev1.Container] {
	return func(yield func(*corev1.Container) bool) {
		for _, list := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
			for i := range list {
				if !yield(&list[i]) {
					return
				}
			}
		}
	}
}
