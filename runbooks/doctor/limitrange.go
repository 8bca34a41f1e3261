package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var limitRangeCheck = Check{Name: "LimitRanges", Causes: []Cause{olderThanDefaults, noDefaults}, run: (*exam).limitRanges}

var (
	olderThanDefaults = Cause{
		Code: "pods-predate-limit-range", Title: "Pods are older than their LimitRange, and will come back larger",
		Do: "Restart them one workload at a time before the upgrade does, and watch the nodes' requests.",
	}
	noDefaults = Cause{
		Code: "no-limit-range", Title: "Namespaces have no LimitRange to fill in what pods leave out",
		Do:    "Add one with default requests and a memory limit. It applies only to pods admitted afterwards.",
		Avoid: "Do not add one to kube-system.",
	}
)

// usualDefault is the memory request with which the effect of a new LimitRange is shown.
const usualDefault = 64 * mebibyte

func (e *exam) limitRanges() {
	byNamespace := map[string][]*snapshot.Workload{}
	for _, w := range e.workloads {
		byNamespace[w.Ref.Namespace] = append(byNamespace[w.Ref.Namespace], w)
	}
	for namespace, workloads := range byNamespace {
		if ranges := e.ranges[namespace]; len(ranges) > 0 {
			e.predating(ranges[0], workloads)
		} else if !strings.HasPrefix(namespace, "kube-") { // These have none on purpose.
			e.undefaulted(namespace, workloads)
		}
	}
}

func (e *exam) undefaulted(namespace string, workloads []*snapshot.Workload) {
	g := e.grow(workloads, func(p *snapshot.Pod) (added model.Amount, affected bool) {
		for _, c := range running(&p.Shape.Spec) {
			if c.Resources.Requests.Memory().IsZero() {
				added.Memory += usualDefault
			}
		}
		return added, e.demand(p).unbounded
	})
	if g.pods > 0 {
		f := e.find(noDefaults, model.Advice, model.Ref{Kind: "Namespace", Name: namespace}, "It has %s with no memory request or no limit.", prose.Count(g.pods, "pod"))
		e.tell(f, g, "A default request of "+memory.show(usualDefault))
	}
}

func (e *exam) predating(r *corev1.LimitRange, workloads []*snapshot.Workload) {
	g := e.grow(workloads, func(p *snapshot.Pod) (model.Amount, bool) {
		next := e.census().Defaults(p.Namespace, p.Shape.Spec)
		was, will := e.demand(p).requests, amountOf(next.Requests)
		return model.Amount{CPU: will.CPU - was.CPU, Memory: will.Memory - was.Memory},
			!slices.EqualFunc(next.Spec.Containers, p.Shape.Spec.Containers, func(a, b corev1.Container) bool {
				return len(a.Resources.Limits) == len(b.Resources.Limits) && len(a.Resources.Requests) == len(b.Resources.Requests)
			})
	})
	if g.pods > 0 {
		f := e.find(olderThanDefaults, model.Advice, snapshot.RefOf("LimitRange", r), "Defaults apply only at admission, and it has not reached %s.", prose.Count(g.pods, "pod"))
		if e.tell(f, g, "Replacing them") {
			f.Effect, f.Do = model.MayBlock, "Add capacity or lower the defaults before anything restarts these pods."
		}
	}
}

// growth is what defaults would add to the requests on each node.
type growth struct {
	pods      int
	workloads []model.Ref
	nodes     map[string]model.Amount
}

// grow sums a change over pods. It asks once for each size.
func (e *exam) grow(workloads []*snapshot.Workload, change func(*snapshot.Pod) (added model.Amount, affected bool)) growth {
	g := growth{nodes: map[string]model.Amount{}}
	type answer struct {
		added    model.Amount
		affected bool
	}
	answers := map[*snapshot.Size]answer{}
	for _, w := range workloads {
		before := g.pods
		for _, p := range w.Pods {
			a, asked := answers[p.Shape.Size]
			if !asked {
				a.added, a.affected = change(p)
				answers[p.Shape.Size] = a
			}
			if a.affected && !p.Finished() && !p.Terminating() {
				g.pods, g.nodes[p.Node] = g.pods+1, g.nodes[p.Node].Plus(a.added)
			}
		}
		if g.pods > before {
			g.workloads = append(g.workloads, w.Ref)
		}
	}
	return g
}

// tell adds the node that the growth would fill most, and reports whether it overflows.
func (e *exam) tell(f *Finding, g growth, what string) bool {
	var worst *NodeLoad
	var by dimension
	overflowing := 0
	for _, n := range e.nodes {
		added, grows := g.nodes[n.Name]
		if !grows {
			continue
		}
		over := false
		for _, d := range []dimension{memory, cpu} {
			share := Share(d.of(n.Requests.Plus(added)), d.of(n.Allocatable))
			if over = over || d.of(added) > 0 && share > 1; d.of(added) > 0 && share > f.weight {
				worst, by, f.weight = n, d, share
			}
		}
		if over {
			overflowing++
		}
	}
	if f.about(g.workloads...); worst != nil {
		f.adds("%s would add %s of %s on %s, and take its requests from %s to %s.", what, by.show(by.of(g.nodes[worst.Name])), by.name, worst.Name,
			Percent(Share(by.of(worst.Requests), by.of(worst.Allocatable))), Percent(f.weight))
	}
	if overflowing > 0 {
		f.adds("That overfills %s.", prose.Count(overflowing, "node"))
	}
	return overflowing > 0
}
