package doctor

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

var nodeFullCheck = Check{Name: "node requests", Causes: []Cause{nodeFull}, Needs: []Source{Nodes}, run: (*exam).fullNodes}

var nodeFull = Cause{
	Code: "node-full", Title: "Nodes are full by their requests",
	Do:    "Add capacity. The scheduler counts requests, not use.",
	Avoid: "Do not shrink honest requests to make pods fit.",
}

// fullAt is the share of allocatable from which a node counts as full.
const fullAt = 0.9

func (e *exam) fullNodes() {
	waiting := e.waiting()
	for _, n := range e.nodes {
		d, share := n.tightest()
		var f *Finding
		var tooBig func(*snapshot.Pod) bool
		switch {
		case share >= fullAt:
			f = e.find(nodeFull, model.Advice, n.node.Ref(), "Requests take %s of %s %s (%s).", d.show(d.of(n.Requests)), d.show(d.of(n.Allocatable)), d.name, Percent(share))
			if use := d.of(n.Use); use > 0 {
				f.adds("Real use is %s.", Percent(Share(use, d.of(n.Allocatable))))
			}
			tooBig = func(p *snapshot.Pod) bool {
				return strings.Contains(p.Unschedulable, "Insufficient") && d.of(e.demand(p).requests) > d.of(n.Allocatable)-d.of(n.Requests)
			}
		case n.MaxPods > 0 && n.Pods >= n.MaxPods:
			f = e.find(nodeFull, model.Advice, n.node.Ref(), "It runs %d pods, all that it takes.", n.Pods)
			tooBig = func(p *snapshot.Pod) bool { return strings.Contains(p.Unschedulable, "Too many pods") }
		default:
			continue
		}
		f.weight = share
		// A packed node is thrift until some pod that could use it has to wait.
		if i := slices.IndexFunc(waiting, func(p *snapshot.Pod) bool { return tooBig(p) && e.twin().FitsNew(p, n.node) == forecast.Fits }); i >= 0 {
			f.Effect = model.MayBlock
			f.about(waiting[i].Workload.Ref).adds("Pod %s asks for %s and stays Pending.", waiting[i].Ref().Path(), d.show(d.of(e.demand(waiting[i]).requests)))
		}
	}
}

// waiting returns one pod of each workload that has some with no node.
func (e *exam) waiting() (pods []*snapshot.Pod) {
	for _, w := range e.workloads {
		if p := first(w.Pods, unschedulable); p != nil {
			pods = append(pods, p)
		}
	}
	return pods
}

func unschedulable(p *snapshot.Pod) bool {
	return p.Node == "" && p.Unschedulable != "" && !p.Terminating() && !p.Finished()
}
