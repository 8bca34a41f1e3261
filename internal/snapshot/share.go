package snapshot

import (
	"crypto/sha256"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// commons lets pods that are alike hold one copy of what they have in common.
type commons struct {
	mu     sync.Mutex
	shapes map[digest]*Shape
	sizes  map[digest]*Size
	// siblings holds a pod of each controller, whose labels the others can share.
	siblings map[types.UID]*Pod
}

type digest [sha256.Size]byte

func digestOf(spec *corev1.PodSpec) digest {
	encoded, _ := spec.Marshal() // Generated code, with no way to fail.
	return sha256.Sum256(encoded)
}

// share gives the pod its shape, and a sibling's labels if they are the same.
func (c *commons) share(p *Pod, spec *corev1.PodSpec) {
	key := digestOf(spec)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shapes == nil {
		c.shapes, c.sizes, c.siblings = map[digest]*Shape{}, map[digest]*Size{}, map[types.UID]*Pod{}
	}
	if p.Shape = c.shapes[key]; p.Shape == nil {
		p.Shape = &Shape{*spec, c.sizeOf(spec)}
		c.shapes[key] = p.Shape
	}
	if p.Controller == nil {
		return
	}
	if first := c.siblings[p.Controller.UID]; first == nil {
		c.siblings[p.Controller.UID] = p
	} else if first.Namespace == p.Namespace && first.Controller.Name == p.Controller.Name && first.Controller.Kind == p.Controller.Kind && maps.Equal(first.Labels, p.Labels) {
		p.Namespace, p.Controller, p.Labels = first.Namespace, first.Controller, first.Labels
	}
}

func (c *commons) sizeOf(spec *corev1.PodSpec) *Size {
	bare := func(containers []corev1.Container) (asks []corev1.Container) {
		for _, one := range containers {
			asks = append(asks, corev1.Container{Resources: one.Resources, RestartPolicy: one.RestartPolicy})
		}
		return asks
	}
	key := digestOf(&corev1.PodSpec{InitContainers: bare(spec.InitContainers), Containers: bare(spec.Containers), Overhead: spec.Overhead, Resources: spec.Resources})
	if c.sizes[key] == nil {
		c.sizes[key] = SizeOf(spec)
	}
	return c.sizes[key]
}

// Retain forgets what no pod in the list has. A long watch sees many Jobs come and go.
func (c *commons) Retain(live List) {
	shapes, sizes, controllers := map[*Shape]bool{}, map[*Size]bool{}, map[types.UID]bool{}
	for _, item := range live {
		if p := item.pod; p != nil {
			if shapes[p.Shape], sizes[p.Shape.Size] = true, true; p.Controller != nil {
				controllers[p.Controller.UID] = true
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.shapes, func(_ digest, s *Shape) bool { return !shapes[s] })
	maps.DeleteFunc(c.sizes, func(_ digest, s *Size) bool { return !sizes[s] })
	maps.DeleteFunc(c.siblings, func(uid types.UID, _ *Pod) bool { return !controllers[uid] })
}

// Alike reports whether two pods of a snapshot are known to share their controller, labels and shape.
func (p *Pod) Alike(o *Pod) bool {
	return p.Controller != nil && p.Controller == o.Controller && p.Shape == o.Shape
}

// siblingRuns cuts sorted pods into runs that share a controller, and so their labels.
// What is true of the first of a run need not be worked out for the others.
func siblingRuns(pods []*Pod) (runs [][]*Pod) {
	for len(pods) > 0 {
		n := 1
		for n < len(pods) && pods[0].Controller != nil && pods[n].Controller == pods[0].Controller {
			n++
		}
		runs, pods = append(runs, pods[:n:n]), pods[n:]
	}
	return runs
}
