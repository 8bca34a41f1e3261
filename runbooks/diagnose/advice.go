package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// budgetAdvice is what is worth knowing of budgets that may well let the drain pass.
func (e *exam) budgetAdvice() (findings []model.Finding) {
	for _, b := range e.budgets {
		add := func(code model.Code, effect model.Effect, do, format string, args ...any) {
			findings = append(findings, model.Finding{Code: code, Effect: effect, Object: b.Ref(), Summary: fmt.Sprintf(format, args...), Do: do})
		}
		owners := slices.DeleteFunc(b.Workloads(), func(w *snapshot.Workload) bool { return w.Replicas == nil })
		switch {
		case forecast.GivesWay(b):
			add(model.OperatorManaged, model.Slows, "Wait, and leave the budget alone. Tell its owner if it stays shut.",
				"%s opens the budget by itself once the node is cordoned, with a switchover or a new replica.", snapshot.Operator(b))
		case len(b.OwnerReferences) > 0:
			add(model.OperatorManaged, model.Advice, "Allow for that in the drain timeout or the soak time.",
				"%s manages the budget, and may tighten it while data recovers after an eviction.", snapshot.Operator(b))
		}
		if healthy := snapshot.Healthy(b.Pods); len(healthy) > 1 && snapshot.NodesOf(healthy) == 1 {
			add(model.ReplicasOnOneNode, model.Slows, "Spread them first.", "All %d replicas are on %s, so its drain waits for each replacement in turn.", len(healthy), healthy[0].Node)
		}
		switch {
		case len(owners) > 1:
			refs := make([]string, len(owners))
			for i, w := range owners {
				refs[i] = w.Ref.Name
			}
			add(model.BudgetsOverlap, model.Advice, "Give each workload a budget of its own.",
				"One selector (%s) covers %s, so the pods of one can stand in for those of another.", selectorOf(b), prose.List(refs, 4))
		case len(owners) == 1 && owners[0].Autoscaler != nil:
			if floor := int(*cmp.Or(owners[0].Autoscaler.Spec.MinReplicas, new(int32(1)))); floor < int(*owners[0].Replicas) && b.Spec.MinAvailable != nil && forecast.Needed(&b.Spec, floor) >= floor {
				add(model.TooFewReplicas, model.Advice, "Raise the autoscaler's floor.",
					"Autoscaler %s may come down to %s by the window, and the budget would then allow no eviction.", owners[0].Autoscaler.Name, prose.Count(floor, "replica"))
			}
		}
	}
	return findings
}

// precheck is AKS's own look at the budgets, which has been seen to cover the whole
// cluster. A budget that stalls the drain has been reported already.
func (e *exam) precheck(edits forecast.Edits, r *forecast.Result) (findings []model.Finding) {
	if e.upgrade.Running() || len(r.Steps) == 0 {
		return nil
	}
	stalled := stalledBudgets(r)
	for _, b := range e.snap.Budgets {
		spec, edited := edits.Budgets[b]
		if !edited {
			spec = b.Spec
		}
		pods := max(int(b.Status.ExpectedPods), len(b.Pods))
		if stalled[b] || pods == 0 || spec.MinAvailable == nil && spec.MaxUnavailable == nil || forecast.Needed(&spec, pods) < pods ||
			slices.ContainsFunc(b.Pods, func(p *snapshot.Pod) bool { return edits.Replicas[p.Workload] > 0 }) {
			continue
		}
		field, value := limit(b)
		findings = append(findings, model.Finding{
			Code: model.UnsatisfiableBudget, Effect: model.MayBlock, Object: b.Ref(),
			Summary: fmt.Sprintf("%s: %s allows no disruption of its %s. That does not stop this drain, but AKS may refuse the upgrade with UnsatisfiablePDB.", field, value, prose.Count(pods, "pod")),
			Do:      "If AKS refuses, have its owner allow one disruption.", Avoid: "Do not force the upgrade: that bypasses every budget.",
			Command: kubectl("describe", b.Ref()),
		})
	}
	return findings
}

func stalledBudgets(r *forecast.Result) map[*snapshot.Budget]bool {
	stalled := map[*snapshot.Budget]bool{}
	for _, s := range r.Stalls {
		stalled[s.Budget] = true
	}
	return stalled
}
