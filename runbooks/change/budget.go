package change

import (
	"context"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// seenReplicas is the key in Fix.Seen of the replicas under a relaxed budget.
const seenReplicas = "replicas"

var budgetValue = regexp.MustCompile(`^(\d{1,9}|"0*(100|\d\d?)%")?$`)

func countOrPercent(f model.Field) error {
	if !budgetValue.MatchString(string(f.Old)) || !budgetValue.MatchString(string(f.New)) {
		return model.Refuse("%s takes a whole number or a percentage up to 100%%, and %q is neither.", f.Name(), prose.Clip(f.New.String(), 40))
	}
	return nil
}

// disruptions is how many of so many pods may go under p's new values.
func disruptions(p model.Patch, pods int) int {
	for _, f := range p.Fields {
		if f.New == model.Absent {
			continue
		}
		n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(f.New.String())), pods, true)
		if f.Name() == diagnose.MinAvailable {
			n = pods - n
		}
		return min(max(n, 0), pods)
	}
	return 0
}

func extraDisruptions(p model.Patch, pods int) int {
	return disruptions(p, pods) - disruptions(p.Reversed(), pods)
}

// podsUnder counts the pods that a budget should have.
func podsUnder(b *snapshot.Budget) int {
	running := slices.DeleteFunc(slices.Clone(b.Pods), (*snapshot.Pod).Finished)
	wanted := 0
	for _, w := range b.Workloads() {
		// A whole-number budget does not count the pods that could not be made.
		if w.Replicas != nil && !slices.ContainsFunc(w.Pods, func(p *snapshot.Pod) bool { return !slices.Contains(p.Budgets, b) }) {
			wanted += int(*w.Replicas)
		}
	}
	return max(len(running), wanted)
}

// safeToRelax keeps a budget from being relaxed to hide broken pods, or to nothing.
func safeToRelax(snap *snapshot.Snapshot, fix model.Fix) error {
	p := fix.Patches[0]
	name, b := p.Object.Path(), snap.Budget(p.Object)
	if b == nil {
		return model.Refuse("%s does not exist.", p.Object)
	}
	if err := unmanaged(p.Object, snapshot.Operator(b)); err != nil {
		return err
	}
	healthy, pods := snapshot.Healthy(b.Pods), podsUnder(b)
	switch extra := extraDisruptions(p, pods); {
	case pods == 0:
		return model.Refuse("Budget %s selects no pods, so it blocks nothing.", name)
	case extra < 0:
		return model.Refuse("%s would tighten budget %s, which has %s. Sluice only relaxes budgets.", p.After(), name, p.Before())
	case extra == 0:
		return model.Refuse("With %s, %s allows no more disruptions than %s does now.", prose.Count(pods, "pod"), p.After(), p.Before())
	case len(healthy) < pods:
		return model.Refuse("Only %d of the %s under budget %s are Ready. Repair the workload first.", len(healthy), prose.Count(pods, "pod"), name)
	// The one fix that costs downtime. Prepare has the approver accept it.
	case pods == 1 && fix.Downtime:
	case snapshot.NodesOf(healthy) < 2:
		return model.Refuse("Every pod under budget %s is on one node. Spread them first.", name)
	case disruptions(p, pods) == pods:
		return model.Refuse("%s would let all %d pods under budget %s go at once. Leave at least one protected.", p.After(), pods, name)
	}
	return replaceable(snap, b, fix)
}

// replaceable refuses if an evicted pod would have nowhere to go. For a plan's fix
// the replay has answered that, with the surge nodes counted in.
func replaceable(snap *snapshot.Snapshot, b *snapshot.Budget, fix model.Fix) error {
	if !fix.ByName {
		return nil
	}
	if found, trouble := diagnose.Replacement(snap, snapshot.Healthy(b.Pods)...); trouble {
		return model.Refuse("An evicted pod under budget %s would not come back cleanly. %s %s", b.Ref().Path(), found.Summary, found.Do)
	}
	return nil
}

func fewDisruptions(snap *snapshot.Snapshot, fix model.Fix, limits config.Changes) error {
	p := fix.Patches[0]
	if extra := extraDisruptions(p, podsUnder(snap.Budget(p.Object))); extra > limits.MaxDisruptions {
		return tooLarge("maxDisruptions", limits.MaxDisruptions, "%s allows %d more disruptions at once", p.After(), extra)
	}
	return nil
}

// explainBudget adds what an approver must know of a relaxed budget.
func explainBudget(snap *snapshot.Snapshot, fix *model.Fix) {
	p := fix.Patches[0]
	b := snap.Budget(p.Object)
	if b == nil {
		return
	}
	pods := podsUnder(b)
	if fix.Downtime = pods == 1 && fix.ByName; fix.Downtime {
		fix.Accept = append(fix.Accept, "Budget "+p.Object.Path()+" covers one pod. Once that is evicted, nothing serves until its replacement is Ready.")
	} else {
		note(fix, "Of its %d pods, %d may then be evicted at a time.", pods, disruptions(p, pods))
	}
	if len(p.Fields) > 1 {
		note(fix, "This swaps one field for the other, so the team's own deploys of this budget fail until it is restored.")
	}
	if w := snap.Workload(fix.Subject); w != nil && w.Replicas != nil && int(*w.Replicas) == pods {
		fix.Seen = map[string]model.Value{seenReplicas: model.Int(pods)}
	}
}

func atBaseline(ctx context.Context, site *fleet.Site, _ model.Fix) error {
	err := site.AtBaseline(ctx)
	if model.Refused(err) {
		return model.Refuse("A budget is relaxed only while the signals are at baseline. %v", err)
	}
	return err
}
