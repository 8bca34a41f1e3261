package doctor

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var pressureCheck = Check{Name: "eviction order", Causes: []Cause{nodePressure}, Needs: []Source{Nodes}, Wants: []Source{MetricsAPI}, run: (*exam).nodesUnderPressure}

var nodePressure = Cause{
	Code: "node-pressure", Title: "Nodes are short of memory and evict pods",
	Do:    "Raise the requests of the pods that use more than they ask for, or add capacity.",
	Avoid: "A budget does not stop these evictions.",
}

func (e *exam) nodesUnderPressure() {
	for _, n := range e.Snap.Nodes {
		if !slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeMemoryPressure && c.Status == corev1.ConditionTrue
		}) {
			continue
		}
		f := e.find(nodePressure, model.Outage, n.Ref(), "It reports MemoryPressure.")
		if order := e.evictionOrder(n); len(order) > 0 {
			f.about(order[0].Workload.Ref).adds("The kubelet evicts in this order: %s.", prose.List(paths(order), 3))
		}
	}
}

// evictionOrder ranks pods as a kubelet short of memory does: those above their
// request first, then by priority, then by how far above. Critical pods stay.
func (e *exam) evictionOrder(n *snapshot.Node) []*snapshot.Pod {
	// A pod that has not been measured uses something, so it exceeds a request of nothing.
	excess := func(p *snapshot.Pod) int64 { return max(e.podUse(p).Memory, 1) - e.demand(p).requests.Memory }
	within := func(p *snapshot.Pod) int {
		if excess(p) > 0 {
			return 0
		}
		return 1
	}
	pods := where(active(n.Pods), func(p *snapshot.Pod) bool {
		return priorityOf(&p.Shape.Spec) < systemPriority && p.Annotations[corev1.MirrorPodAnnotationKey] == ""
	})
	slices.SortStableFunc(pods, func(a, b *snapshot.Pod) int {
		return cmp.Or(within(a)-within(b), cmp.Compare(priorityOf(&a.Shape.Spec), priorityOf(&b.Shape.Spec)), cmp.Compare(excess(b), excess(a)))
	})
	return pods
}

func paths(pods []*snapshot.Pod) []string {
	names := make([]string, len(pods))
	for i, p := range pods {
		names[i] = p.Ref().Path()
	}
	return names
}
