package doctor

import (
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// tenants lists the workloads that a drain of the node would touch.
func tenants(n *snapshot.Node) (workloads []*snapshot.Workload) {
	for _, p := range n.Pods {
		if p.Drainable() && !p.Finished() && !slices.Contains(workloads, p.Workload) {
			workloads = append(workloads, p.Workload)
		}
	}
	return workloads
}

func (q *inquiry) traceNode(n *snapshot.Node) {
	l := first(q.nodes, func(l *NodeLoad) bool { return l.node == n })
	q.state("It runs %s. Requests take %s of its CPU and %s of its memory.", prose.Count(l.Pods, "pod"),
		Percent(Share(l.Requests.CPU, l.Allocatable.CPU)), Percent(Share(l.Requests.Memory, l.Allocatable.Memory)))
	if l.Use.Memory > 0 {
		q.state("Real use is %s and %s.", Percent(Share(l.Use.CPU, l.Allocatable.CPU)), Percent(Share(l.Use.Memory, l.Allocatable.Memory)))
	}
	if n.Cordoned() {
		q.state("It is cordoned.")
	}
	if order := q.evictionOrder(n); len(order) > 0 {
		q.state("Short of memory, it would evict %s, in that order.", prose.List(paths(order), 3))
	}
	if !n.Ready() {
		f := q.observe("is not Ready", n.Ref(), "Its kubelet does not report Ready.")
		f.Do, f.Command = "Read its conditions. AKS repairs a node that stays so.", "kubectl describe node "+n.Name
		q.link("", model.Ref{Kind: model.KindAgentPool, Name: n.Pool()}, 1, groupUnhealthy)
		return
	}
	held := func(f *Finding) *snapshot.Workload {
		return first(q.workloads, func(w *snapshot.Workload) bool { return f.concerns(w.Ref) })
	}
	if q.linkBlock("cannot be drained", "may not drain", func(f *Finding) bool { return f.concerns(n.Ref()) || held(f) != nil }); len(q.Chain) > 0 {
		// The other blocks would be met next, so they belong in the answer too.
		for _, f := range q.findings {
			if f.Effect == model.Blocks && held(f) != nil {
				f.about(n.Ref())
			}
		}
		if w := held(q.Chain[0]); w != nil {
			q.traceCause(w, nil)
		}
		return
	}
	for _, try := range []struct {
		verdict string
		causes  []Cause
	}{{"is short of memory", []Cause{nodePressure}}, {"is full", []Cause{nodeFull}}, {"is idle and stays", scaleDownCheck.Causes}} {
		if len(q.link(try.verdict, n.Ref(), 1, try.causes...)) > 0 {
			return
		}
	}
}
