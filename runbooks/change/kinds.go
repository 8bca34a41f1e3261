package change

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// turn is a kind's place in the order of restoring. All but the first wait until no
// drain is under way.
type turn int

const (
	atOnce turn = iota
	afterDrain
	afterReplicas
	last
)

// kind is all that differs between kinds of change. The values to set are in the fix.
type kind struct {
	// fields lists what may be set under spec, by kind of object.
	fields map[string][]string
	// sound refuses a value that the kind never sets.
	sound func(model.Field) error
	// safe refuses a fix that must not be applied to this cluster now.
	safe func(*snapshot.Snapshot, model.Fix) error
	// within refuses a fix that is larger than the configuration allows.
	within func(*snapshot.Snapshot, model.Fix, config.Changes) error
	// outside, if set, refuses on what a snapshot does not show.
	outside func(context.Context, *fleet.Site, model.Fix) error
	turn    turn
}

// Kinds lists the kinds of change, in the order in which they are restored.
var Kinds = []model.FixKind{model.RelaxBudget, model.Scale, model.RaiseFloor, model.RaiseQuota, model.SetSurge}

var kinds = map[model.FixKind]kind{
	model.RelaxBudget: {
		fields: map[string][]string{model.KindBudget: {"minAvailable", "maxUnavailable"}},
		sound:  countOrPercent, safe: safeToRelax, within: fewDisruptions, outside: atBaseline, turn: atOnce,
	},
	model.Scale: {
		fields: map[string][]string{model.KindDeployment: {"replicas"}, model.KindStatefulSet: {"replicas"}},
		sound:  moreReplicas, safe: safeToAdd, within: fewReplicas, turn: afterDrain,
	},
	model.RaiseFloor: {
		fields: map[string][]string{model.KindAutoscaler: {"minReplicas", "maxReplicas"}, model.KindScaledObject: {"minReplicaCount", "maxReplicaCount"}},
		sound:  moreReplicas, safe: safeToAdd, within: fewReplicas, turn: afterDrain,
	},
	model.RaiseQuota: {
		fields: map[string][]string{model.KindQuota: {"hard"}},
		sound:  moreQuota, safe: safeToRaiseQuota, within: littleQuota, turn: afterReplicas,
	},
	model.SetSurge: {
		fields: map[string][]string{model.KindAgentPool: {model.SettingSurge, model.SettingUnavailable}},
		sound:  func(model.Field) error { return nil }, safe: safeToSurge, within: littleSurge, outside: roomToSurge, turn: last,
	},
}

// kindFor returns the one kind of change that patches such an object.
func kindFor(ref model.Ref) model.FixKind {
	for name, k := range kinds {
		if k.fields[ref.Kind] != nil {
			return name
		}
	}
	return ""
}

// wellFormed refuses a fix that sets anything but its kind's own fields.
func wellFormed(fix model.Fix) error {
	k, known := kinds[fix.Kind]
	switch {
	case !known:
		return model.Refuse("Sluice cannot make a change of kind %s.", fix.Kind)
	case fix.Kind == model.SetSurge && len(fix.Patches) == 0:
		return nil // Prepare adds the patch.
	case len(fix.Patches) != 1 || len(fix.Patches[0].Fields) == 0:
		return model.Refuse("A change sets fields of exactly one object.")
	}
	p, depth := fix.Patches[0], 2
	if fix.Kind == model.RaiseQuota {
		depth = 3
	}
	for _, f := range p.Fields {
		if len(f.Path) != depth || f.Path[0] != "spec" || !slices.Contains(k.fields[p.Object.Kind], f.Path[1]) {
			return model.Refuse("%s does not apply to that field of a %s.", fix.Kind, p.Object.Kind)
		}
		if err := k.sound(f); err != nil {
			return err
		}
	}
	return nil
}

// allowed refuses a fix that the cluster's state, limits or signals rule out. It is asked
// when the fix is proposed, and again when it is applied.
func allowed(ctx context.Context, site *fleet.Site, snap *snapshot.Snapshot, fix model.Fix) error {
	if err := wellFormed(fix); err != nil {
		return err
	}
	k := kinds[fix.Kind]
	if err := k.safe(snap, fix); err != nil {
		return err
	}
	if err := k.within(snap, fix, site.Changes); err != nil || k.outside == nil {
		return err
	}
	return k.outside(ctx, site, fix)
}

// Lacking says what an applied fix has yet to bring about, or "" once it has worked.
func Lacking(snap *snapshot.Snapshot, fix model.Fix) string {
	if w := snap.Workload(fix.Subject); w != nil && kinds[fix.Kind].turn == afterDrain {
		if ready, want := len(snapshot.Healthy(w.Pods)), replicasOf(fix); ready < want {
			return fmt.Sprintf("%s has %d of %d replicas Ready.", fix.Subject.Path(), ready, want)
		}
	}
	if lack := quotaStale(snap, fix); lack != "" {
		return lack
	}
	for _, ref := range fix.Opens {
		if b := snap.Budget(ref); b != nil && !b.Allows() {
			return fmt.Sprintf("Budget %s allows no disruption yet.", ref.Path())
		}
	}
	return ""
}

// unmanaged refuses an object that a controller would put back, or that is not ours to edit.
func unmanaged(ref model.Ref, operator string) error {
	if operator == "" {
		return nil
	}
	return model.Refuse("%s manages %s, and Sluice never edits such an object. Change it through its manager.", operator, ref)
}

func tooLarge(key string, limit int, format string, args ...any) error {
	return model.Refuse("%s, and this cluster allows %d (changes.%s). Ask for less.", fmt.Sprintf(format, args...), limit, key)
}
