// Package diagnose turns a snapshot into findings and a plan. It does no I/O.
package diagnose

import (
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Upgrade is the upgrade to be diagnosed.
type Upgrade struct {
	Pool model.Pool
	// Done names the nodes already on the target. The pool's count tells how many
	// of them are surge nodes, which are still to be drained.
	Done map[string]bool
}

// Check says what will stop the upgrade's drain, and how to clear it.
func Check(snap *snapshot.Snapshot, upgrade Upgrade) model.Forecast {
	f := model.Forecast{Pool: upgrade.Pool.Name, Drain: model.Clear, DrainAfterPlan: model.Clear}
	for _, b := range budgetsOn(snap.Pool(upgrade.Pool.Name)) {
		finding, fix, blocks := examine(b)
		if !blocks {
			continue
		}
		f.Drain, f.Findings, f.Plan = model.Blocked, append(f.Findings, finding), append(f.Plan, fix)
		if fix.Kind == model.Manual {
			f.DrainAfterPlan, f.Remaining = model.Blocked, append(f.Remaining, finding)
		}
	}
	f.Verdict = f.Drain
	return f
}

// budgetsOn lists the budgets that a drain of the nodes would consult.
func budgetsOn(nodes []*snapshot.Node) []*snapshot.Budget {
	var budgets []*snapshot.Budget
	for _, n := range nodes {
		for _, p := range n.Pods {
			if p.Drainable() && !p.Finished() {
				budgets = append(budgets, p.Budgets...)
			}
		}
	}
	slices.SortFunc(budgets, func(a, b *snapshot.Budget) int { return a.Ref().Compare(b.Ref()) })
	return slices.Compact(budgets)
}
