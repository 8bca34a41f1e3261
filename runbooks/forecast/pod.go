package forecast

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// podID indexes a run's replicas. The first of those are the snapshot's pods.
type podID int32

const nobody podID = -1

// pod is what never changes about one of the snapshot's pods, or its replacements.
type pod struct {
	*snapshot.Pod
	*breed
}

// breed is a run of pods with the same controller, labels and shape. What is true of
// the first is true of all.
type breed struct {
	id         int
	first, end podID

	owner   *owner
	cost    *cost
	budgets []*budget
	// shunnedBy and weighedBy are the rules and the preferences that other pods have about these.
	shunnedBy, weighedBy []*term
	// next is what their replacements will be.
	next func() *successor
	// drained pods are evicted, and the others go with their node. Of the first, all
	// that have a controller are replaced.
	drained, replaced bool
}

func (b *breed) appendTo(pods []podID) []podID {
	for id := b.first; id < b.end; id++ {
		pods = append(pods, id)
	}
	return pods
}

// owner is a workload.
type owner struct {
	*snapshot.Workload
	id   int
	pods []podID
	// ordered is a StatefulSet that starts its pods one by one.
	ordered bool
	// live counts the pods that are neither finished nor leaving.
	live    int
	startup time.Duration
}

// roster is the pods and their owners.
type roster struct {
	pods   []pod
	breeds []*breed
	owners map[*snapshot.Workload]*owner
	// namespaces gives the range of each one's pods, since those are sorted.
	namespaces map[string][2]podID
	// lowest is the lowest priority: a pod that has it preempts nobody.
	lowest int32
}

func (c *Census) addPods() {
	c.roster = roster{
		pods: make([]pod, len(c.Snap.Pods)), owners: make(map[*snapshot.Workload]*owner, len(c.Snap.Workloads)),
		namespaces: map[string][2]podID{}, lowest: math.MaxInt32,
	}
	var kin *breed
	first := 0
	for i, p := range c.Snap.Pods {
		if i == 0 || !p.Alike(c.Snap.Pods[i-1]) {
			kin = c.addBreed(podID(i), p)
		}
		c.pods[i], kin.end = pod{p, kin}, podID(i+1)
		if kin.owner.pods = append(kin.owner.pods, podID(i)); !p.Finished() && !p.Terminating() {
			kin.owner.live++
		}
		if i+1 == len(c.pods) || c.Snap.Pods[i+1].Namespace != p.Namespace {
			c.namespaces[p.Namespace], first = [2]podID{podID(first), podID(i + 1)}, i+1
		}
	}
}

func (c *Census) addBreed(first podID, p *snapshot.Pod) *breed {
	b := &breed{
		id: len(c.breeds), first: first, cost: c.costOf(p.Namespace, &p.Shape.Spec, p.Shape.Size),
		next:    sync.OnceValue(func() *successor { return c.successorOf(first) }),
		drained: p.Drainable(), replaced: p.Drainable() && p.Controller != nil,
	}
	b.owner = cached(c.owners, p.Workload, func() *owner {
		set, _ := p.Workload.Object.(*appsv1.StatefulSet)
		return &owner{
			Workload: p.Workload, id: len(c.owners), pods: make([]podID, 0, len(p.Workload.Pods)), startup: Startup(p.Workload),
			ordered: set != nil && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement,
		}
	})
	c.breeds, c.lowest = append(c.breeds, b), min(c.lowest, b.cost.priority)
	return b
}

// breedsIn lists a namespace's breeds.
func (c *Census) breedsIn(namespace string) []*breed {
	span, found := c.namespaces[namespace]
	if !found {
		return nil
	}
	return c.breeds[c.pods[span[0]].id : c.pods[span[1]-1].id+1]
}

func (c *Census) idOf(p *snapshot.Pod) podID {
	span := c.namespaces[p.Namespace]
	i, _ := slices.BinarySearchFunc(c.Snap.Pods[span[0]:span[1]], p.Name, func(o *snapshot.Pod, name string) int { return cmp.Compare(o.Name, name) })
	return span[0] + podID(i)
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
	}) || c.Snap.Taken.Sub(p.Created) > max(patience, 2*Startup(p.Workload))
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
