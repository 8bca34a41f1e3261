package diagnose

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// examine finds why a budget admits no eviction, if it does not, and the fix.
func examine(b *snapshot.Budget) (model.Finding, model.Fix, bool) {
	f := model.Finding{Effect: model.Blocks, Object: b.Ref(), Command: fmt.Sprintf("kubectl -n %s describe pdb %s", b.Namespace, b.Name)}
	manual := func() (model.Finding, model.Fix, bool) {
		return f, model.Fix{Kind: model.Manual, Subject: b.Ref(), Summary: f.Do}, true
	}
	healthy, scale := len(snapshot.Healthy(b.Pods)), int(b.Status.ExpectedPods)
	if i := slices.IndexFunc(b.Pods, func(p *snapshot.Pod) bool { return len(p.Budgets) > 1 }); i >= 0 {
		f.Code, f.Do, f.Avoid = model.BudgetsOverlap, "Narrow the selectors so that each pod has one budget.", "Loosening either budget changes nothing."
		f.Summary = fmt.Sprintf("Pod %s is under %d budgets, and the API evicts no such pod.", b.Pods[i].Name, len(b.Pods[i].Budgets))
		return manual()
	}
	if needs(b, scale) < scale {
		i := slices.IndexFunc(b.Pods, func(p *snapshot.Pod) bool {
			return !p.Ready && !p.Finished() && (p.Unschedulable != "" || len(p.Troubled) > 0)
		})
		if healthy > needs(b, scale) || i < 0 {
			return f, model.Fix{}, false
		}
	}
	if i := slices.IndexFunc(b.Pods, func(p *snapshot.Pod) bool { return !p.Ready && !p.Finished() }); i >= 0 {
		f.Code, f.Do, f.Avoid = model.PodsNotReady, "Repair the workload.", "Do not relax the budget: it is protecting the pods that still work."
		if b.Pods[i].Unschedulable != "" {
			f.Code, f.Do, f.Avoid = model.NoRoom, "Restore capacity first.", "Do not add replicas: a Pending one buys nothing."
		}
		f.Summary = fmt.Sprintf("%d of %s are Ready and the budget needs %d. %s: %s", healthy, prose.Count(scale, "pod"), needs(b, scale), b.Pods[i].Name, prose.Sentence(b.Pods[i].Trouble()))
		return manual()
	}
	w := b.Workloads()[0]
	field, value := limit(b)
	f.Summary = fmt.Sprintf("%s: %s needs all %s, so no pod may be evicted.", field, value, prose.Count(scale, "replica"))
	for n := scale + 1; n <= scale+100; n++ {
		if needs(b, n) >= n {
			continue
		}
		f.Code, f.Do = model.TooFewReplicas, fmt.Sprintf("Run %d replicas.", n)
		if w.Ref.Kind != model.KindDeployment || w.Autoscaler != nil {
			return manual()
		}
		return f, model.Fix{
			Kind: model.Scale, Subject: w.Ref, Opens: []model.Ref{b.Ref()},
			Summary: fmt.Sprintf("Scale %s from %d to %d replicas", w.Ref.Path(), *w.Replicas, int(*w.Replicas)+n-scale),
			Patches: []model.Patch{{Object: w.Ref, UID: string(w.Meta.UID), Fields: []model.Field{
				{Path: []string{"spec", "replicas"}, Old: model.Int(*w.Replicas), New: model.Int(int(*w.Replicas) + n - scale)},
			}}},
			Accept:  []string{fmt.Sprintf("What lies downstream of %s can take %d replicas.", w.Ref.Path(), n)},
			Lasting: fmt.Sprintf("Run %s with %d replicas, or give its budget maxUnavailable: 1.", w.Ref.Path(), n),
		}, true
	}
	f.Code, f.Do, f.Avoid = model.BudgetTooStrict, "Relax the budget to allow one disruption.", "No replica count helps."
	if snapshot.Operator(b) != "" || snapshot.NodesOf(b.Pods) < 2 {
		return manual()
	}
	relaxed := model.Int(1)
	if field == "minAvailable" {
		relaxed = model.Int(scale - 1)
	}
	return f, model.Fix{
		Kind: model.RelaxBudget, Subject: w.Ref, Opens: []model.Ref{b.Ref()},
		Summary: fmt.Sprintf("Relax budget %s to allow one disruption", b.Ref().Path()),
		Patches: []model.Patch{{Object: b.Ref(), UID: string(b.UID), Fields: []model.Field{{Path: []string{"spec", field}, Old: value, New: relaxed}}}},
		Lasting: fmt.Sprintf("Give budget %s maxUnavailable: 1.", b.Ref().Path()),
	}, true
}

// needs is how many healthy pods the budget wants at a scale. Percentages round up.
func needs(b *snapshot.Budget, scale int) int {
	if b.Spec.MinAvailable != nil {
		n, _ := intstr.GetScaledValueFromIntOrPercent(b.Spec.MinAvailable, scale, true)
		return n
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(b.Spec.MaxUnavailable, scale, true)
	return max(scale-n, 0)
}
