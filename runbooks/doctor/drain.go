package doctor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// The forecast words these findings itself.
var drainCheck = Check{Name: "drains", Needs: []Source{Nodes}, Wants: []Source{Azure}, run: (*exam).drains, Causes: []Cause{
	{Code: model.PodsNotReady, Title: "Unready replicas have used up a budget"},
	{Code: model.NoRoom, Title: "A replacement would have nowhere to go"},
	{Code: model.TooFewReplicas, Title: "A budget needs every replica"},
	{Code: model.BudgetTooStrict, Title: "A budget allows no disruption at any replica count"},
	{Code: model.BudgetsOverlap, Title: "Pods are under more than one budget"},
	{Code: model.BudgetCannotSync, Title: "A budget cannot count its pods"},
	{Code: model.ReplacementRefused, Title: "A replacement would be refused"},
	{Code: model.OperatorManaged, Title: "An operator holds a budget shut"},
	{Code: model.PodNeverLeaves, Title: "An evicted pod would not leave"},
	{Code: model.ReplicasOnOneNode, Title: "Every replica is on one node"},
	{Code: model.BudgetSelectsNothing, Title: "A budget selects no pod"},
	{Code: model.Unprotected, Title: "A drain would take a workload down"},
	{Code: model.UnmanagedPod, Title: "Pods have no controller to bring them back"},
	{Code: model.Preemption, Title: "A displaced pod would push others out"},
	{Code: model.SlowDrain, Title: "A budget makes a drain slow"},
	{Code: model.UnsatisfiableBudget, Title: "AKS may refuse to start an upgrade because of a budget"},
	{Code: model.MissingData, Title: "Something that the forecast needs was not read"},
	{Code: model.NotModelled, Title: "Pods depend on something that the forecast does not replay"},
}}

// drains forecasts an upgrade of each pool that runs a workload under examination.
func (e *exam) drains() {
	hosts := map[string]bool{}
	for _, w := range e.workloads {
		for _, p := range w.Pods {
			hosts[p.Node] = true
		}
	}
	pools := where(e.scaling.pools, func(p *pool) bool {
		return slices.ContainsFunc(p.nodes, func(n *NodeLoad) bool { return n.node == e.node || e.node == nil && hosts[n.Name] })
	})
	var upgrades []diagnose.Upgrade
	for _, p := range pools {
		if p.name == "" { // Nodes of no pool have no upgrade to replay.
			for _, o := range diagnose.Standing(e.census(), p.pods()...) {
				e.adopt(o.Finding, o.Fix)
			}
			continue
		}
		settings := first(e.Pools, func(known model.Pool) bool { return known.Name == p.name })
		settings.Name = p.name
		upgrades = append(upgrades, diagnose.Upgrade{Pool: settings})
	}
	diagnoses := diagnose.ReplayEach(e.census(), upgrades)
	forecasts := make([]model.Forecast, len(diagnoses))
	for i, d := range diagnoses {
		forecasts[i].Findings = d.Findings()
	}
	if i := e.poolToPlan(forecasts); i >= 0 {
		forecasts[i] = diagnoses[i].Forecast()
	}
	explained := map[model.Ref]bool{}
	for _, forecast := range forecasts {
		for _, found := range forecast.Findings {
			explained[found.Object] = explained[found.Object] || found.Effect == model.Blocks
		}
	}
	for _, forecast := range forecasts {
		for _, found := range forecast.Findings {
			// AKS's own check objects to a blocked budget once more for every other pool.
			if found.Code != model.UnsatisfiableBudget || !explained[found.Object] {
				e.adopt(found, forecast.Plan...)
			}
		}
	}
}

// poolToPlan is the first with the worst block of a workload under examination, or -1.
func (e *exam) poolToPlan(forecasts []model.Forecast) int {
	if !e.plans {
		return -1
	}
	for _, effect := range []model.Effect{model.Blocks, model.MayBlock} {
		if i := slices.IndexFunc(forecasts, func(f model.Forecast) bool {
			return slices.ContainsFunc(f.Findings, func(found model.Finding) bool {
				return found.Effect == effect && found.Code != model.UnsatisfiableBudget &&
					slices.ContainsFunc(e.workloadsOf(found.Object), func(w *snapshot.Workload) bool { return slices.Contains(e.workloads, w) })
			})
		}); i >= 0 {
			return i
		}
	}
	return -1
}

// adopt records a finding of the forecast's, with the fix that the plan has for it.
// Of two with the same name, the worse stays.
func (e *exam) adopt(found model.Finding, plan ...model.Fix) *Finding {
	f := e.adopted[found.Name()]
	if f == nil {
		f = &Finding{Finding: found}
		e.findings, e.adopted[found.Name()] = append(e.findings, f), f
		for _, w := range e.workloadsOf(found.Object) {
			f.about(w.Ref)
		}
	} else if found.Effect.Rank() < f.Effect.Rank() {
		f.Finding = found
	}
	if f.Change == nil && stops(found) {
		if fix := first(plan, func(fix model.Fix) bool {
			return len(fix.Patches) > 0 && (slices.Contains(fix.Opens, found.Object) || fix.Subject == found.Object)
		}); fix.Kind != "" {
			f.Change = changeFor(fix)
		}
	}
	return f
}

// stops reports whether a finding blocks a drain, or may.
func stops(f model.Finding) bool { return f.Effect == model.Blocks || f.Effect == model.MayBlock }

func changeFor(fix model.Fix) *Change {
	patch := fix.Patches[0]
	if fix.Kind == model.Scale || fix.Kind == model.RaiseFloor {
		return &Change{fix.Kind, fix.Subject, patch.Fields[0].New.String()}
	}
	var values []string
	for _, field := range patch.Fields {
		if field.New != model.Absent {
			values = append(values, fmt.Sprintf("%s=%s", field.Name(), field.New))
		}
	}
	return &Change{fix.Kind, patch.Object, strings.Join(values, ",")}
}

// workloadsOf returns the workloads that a finding's object is, covers or belongs to.
func (e *exam) workloadsOf(object model.Ref) []*snapshot.Workload {
	if b := e.Snap.Budget(object); b != nil {
		return b.Workloads()
	}
	if w := e.Snap.Workload(object); w != nil {
		return []*snapshot.Workload{w}
	}
	if i, found := slices.BinarySearchFunc(e.Snap.Pods, object, func(p *snapshot.Pod, ref model.Ref) int { return p.Ref().Compare(ref) }); found {
		return []*snapshot.Workload{e.Snap.Pods[i].Workload}
	}
	return nil
}
