package change

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// kind is all that differs between kinds of change. The fields to set are in the fix.
type kind struct {
	// safe refuses a fix that must not be applied to this cluster now.
	safe func(*snapshot.Snapshot, model.Fix) error
	// lacking says what is still missing once the fix is applied, or "".
	lacking func(*snapshot.Snapshot, model.Fix) string
	// afterDrain holds the restore back until no drain is under way.
	afterDrain bool
}

var kinds = map[model.FixKind]kind{
	model.Scale:       {safe: safeToScale, lacking: lackingReplicas, afterDrain: true},
	model.RelaxBudget: {safe: safeToRelax, lacking: func(*snapshot.Snapshot, model.Fix) string { return "" }},
}

// Check refuses a fix whose preconditions do not hold. It is asked when the fix
// is proposed, and again when it is applied.
func Check(snap *snapshot.Snapshot, fix model.Fix) error {
	k, known := kinds[fix.Kind]
	if !known {
		return model.Refuse("Sluice cannot make a change of kind %s.", fix.Kind)
	}
	return k.safe(snap, fix)
}

// Lacking says what an applied fix has yet to bring about, or "" once it has worked.
func Lacking(snap *snapshot.Snapshot, fix model.Fix) string {
	if lack := kinds[fix.Kind].lacking(snap, fix); lack != "" {
		return lack
	}
	for _, ref := range fix.Opens {
		if b := snap.Budget(ref); b != nil && !b.Allows() {
			return fmt.Sprintf("Budget %s allows no disruption yet.", ref.Path())
		}
	}
	return ""
}

func safeToScale(snap *snapshot.Snapshot, fix model.Fix) error {
	switch w := snap.Workload(fix.Subject); {
	case w == nil:
		return model.Refuse("%s does not exist.", fix.Subject)
	case w.Autoscaler != nil:
		return model.Refuse("Autoscaler %s sets the replicas of %s, and would undo this. Raise its floor instead.", w.Autoscaler.Name, fix.Subject)
	case snapshot.Operator(&w.Meta) != "":
		return model.Refuse("%s manages %s, and would undo this.", snapshot.Operator(&w.Meta), fix.Subject)
	}
	return nil
}

func lackingReplicas(snap *snapshot.Snapshot, fix model.Fix) string {
	want, _ := fix.Patches[0].Fields[0].New.Int()
	ready := 0
	if w := snap.Workload(fix.Subject); w != nil {
		ready = len(snapshot.Healthy(w.Pods))
	}
	if ready < want {
		return fmt.Sprintf("%s has %d of %d replicas Ready.", fix.Subject.Path(), ready, want)
	}
	return ""
}

// safeToRelax keeps a budget from being relaxed to hide broken pods.
func safeToRelax(snap *snapshot.Snapshot, fix model.Fix) error {
	ref := fix.Patches[0].Object
	b := snap.Budget(ref)
	if b == nil {
		return model.Refuse("%s does not exist.", ref)
	}
	if operator := snapshot.Operator(b); operator != "" {
		return model.Refuse("%s manages budget %s. Sluice never edits such a budget.", operator, ref.Path())
	}
	healthy := snapshot.Healthy(b.Pods)
	running := slices.DeleteFunc(slices.Clone(b.Pods), (*snapshot.Pod).Finished)
	if want := max(len(running), int(b.Status.ExpectedPods)); len(healthy) < want {
		return model.Refuse("Only %d of the %s under budget %s are Ready. Repair the workload first.", len(healthy), prose.Count(want, "pod"), ref.Path())
	}
	if snapshot.NodesOf(healthy) < 2 {
		return model.Refuse("Every pod under budget %s is on one node. Spread them first.", ref.Path())
	}
	return nil
}
