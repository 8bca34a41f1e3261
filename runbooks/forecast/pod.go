package forecast

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// podID indexes a run's replicas. The first of those are the snapshot's pods.
type podID int32

const nobody podID = -1

// pod is what never changes about one of the snapshot's pods, or its replacements.
type pod struct {
	*snapshot.Pod
	owner   *owner
	cost    *cost
	budgets []*budget
	// averse holds other pods' anti-affinity to this one.
	averse []*term
	// next is how a replacement is made, once one has been needed.
	next *recipe
	// drained pods are evicted, and the others go with their node. Of the first, all
	// that have a controller are replaced.
	drained, replaced bool
}

// owner is a workload.
type owner struct {
	*snapshot.Workload
	id   int
	pods []podID
	// ordered is a StatefulSet that starts its pods one by one.
	ordered bool
	// live counts the pods that are neither finished nor leaving.
	live int
}

// roster is the pods and their owners.
type roster struct {
	pods   []pod
	owners map[*snapshot.Workload]*owner
	// namespaces gives the range of each one's pods, since those are sorted.
	namespaces map[string][2]podID
	recipes    map[recipeKey]*recipe
	// lowest is the lowest priority: a pod that has it preempts nobody.
	lowest int32
}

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

type shapeKey struct {
	namespace string
	shape     *snapshot.Shape
}

func (c *Cluster) addPods() {
	c.roster = roster{
		pods: make([]pod, len(c.snap.Pods)), owners: make(map[*snapshot.Workload]*owner, len(c.snap.Workloads)),
		namespaces: map[string][2]podID{}, recipes: map[recipeKey]*recipe{}, lowest: math.MaxInt32,
	}
	costs, first := map[shapeKey]*cost{}, 0
	for i, p := range c.snap.Pods {
		o := cached(c.owners, p.Workload, func() *owner {
			set, _ := p.Workload.Object.(*appsv1.StatefulSet)
			return &owner{
				Workload: p.Workload, id: len(c.owners), pods: make([]podID, 0, len(p.Workload.Pods)),
				ordered: set != nil && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
			}
		})
		if o.pods = append(o.pods, podID(i)); !p.Finished() && !p.Terminating() {
			o.live++
		}
		k := cached(costs, shapeKey{p.Namespace, p.Shape}, func() *cost { return c.costOf(p.Namespace, &p.Shape.Spec, p.Shape.Requests) })
		c.pods[i] = pod{Pod: p, owner: o, cost: k, drained: p.Drainable(), replaced: p.Drainable() && p.Controller != nil}
		c.lowest = min(c.lowest, k.priority)
		if i+1 == len(c.pods) || c.snap.Pods[i+1].Namespace != p.Namespace {
			c.namespaces[p.Namespace], first = [2]podID{podID(first), podID(i + 1)}, i+1
		}
	}
}

func (c *Cluster) idOf(p *snapshot.Pod) podID {
	span := c.namespaces[p.Namespace]
	i, _ := slices.BinarySearchFunc(c.snap.Pods[span[0]:span[1]], p.Name, func(o *snapshot.Pod, name string) int { return cmp.Compare(o.Name, name) })
	return span[0] + podID(i)
}

func (c *Cluster) costOf(namespace string, spec *corev1.PodSpec, requests corev1.ResourceList) *cost {
	k := &cost{charges: c.chargesOf(namespace, spec, requests), needs: make([]amount, 0, len(requests)+1)}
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

// DefaultStartup stands in for a start-up time that no pod shows.
const DefaultStartup = 30 * time.Second

// Startup is how long the workload's pods take to turn Ready. It is the quickest pod's
// time, since one that was unready later shows too long a time.
func Startup(w *snapshot.Workload) time.Duration {
	var quickest time.Duration
	for _, p := range w.Pods {
		if p.Startup > 0 && p.Startup < 2*time.Hour && len(p.Troubled) == 0 && (quickest == 0 || p.Startup < quickest) {
			quickest = p.Startup
		}
	}
	return cmp.Or(quickest, DefaultStartup)
}

// patience is the least time for which an unready pod is taken to be starting.
const patience = 5 * time.Minute

// failing reports whether a pod on a node is unready for more than being new. Its
// replacement is expected to fail as well. A pod that runs but is unready gets the
// benefit of the doubt only in the middle of an upgrade, when there are always some.
func (c *Cluster) failing(p *snapshot.Pod) bool {
	if p.Ready || p.Node == "" || p.Finished() || p.Terminating() {
		return false
	}
	return p.Phase == corev1.PodRunning && !c.underway || slices.ContainsFunc(p.Troubled, func(c corev1.ContainerStatus) bool {
		waiting := c.State.Waiting
		return !c.Ready && (c.RestartCount > 0 || waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing")
	}) || c.snap.Taken.Sub(p.Created) > max(patience, 2*Startup(p.Workload))
}

// keepsName reports whether a pod's replacement must wait until the pod has gone.
func (p *pod) keepsName() bool {
	return p.replaced && p.Controller.Kind != model.KindReplicaSet && p.Controller.Kind != model.KindJob
}

// ordinal is a StatefulSet pod's number.
func (p *pod) ordinal() int {
	n, _ := strconv.Atoi(p.Name[strings.LastIndex(p.Name, "-")+1:])
	return n
}
