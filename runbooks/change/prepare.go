package change

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Preparer makes fixes ready to be put to an approver. It changes nothing.
type Preparer struct {
	Site *fleet.Site
	// Transport carries requests to Git hosts.
	Transport http.RoundTripper
}

// Prepare checks a fix, binds it to the live object, chooses how it gets past a
// reconciler, and tries it and its undo against admission. A refusal says what a
// person can do in its place.
func (p Preparer) Prepare(ctx context.Context, snap *snapshot.Snapshot, fix model.Fix) (model.Fix, error) {
	if err := wellFormed(fix); err != nil {
		return fix, err
	}
	fix.Accept, fix.Notes = slices.Clone(fix.Accept), slices.Clone(fix.Notes)
	if fix.Kind == model.SetSurge {
		return p.prepareSurge(ctx, snap, fix)
	}
	// The size comes first: it bounds the work of the other checks.
	if kinds[fix.Kind].turn == afterDrain {
		if err := fewReplicas(snap, fix, p.Site.Changes); err != nil {
			return fix, err
		}
	}
	if fix.Kind == model.RelaxBudget {
		explainBudget(snap, &fix)
	}
	if err := allowed(ctx, p.Site, snap, fix); err != nil {
		return fix, err
	}
	ref := fix.Patches[0].Object
	live, err := p.Site.Kube.Get(ctx, ref)
	if cluster.Missing(err) {
		return fix, model.Refuse("%s does not exist.", ref)
	} else if err != nil {
		return fix, err
	}
	if err := bind(snap, &fix, live); err != nil {
		return fix, err
	}
	if err := p.route(ctx, &fix, live); err != nil {
		return fix, err
	}
	return fix, p.rehearse(ctx, fix, live)
}

// bind ties a fix to the object as it is now.
func bind(snap *snapshot.Snapshot, fix *model.Fix, live *cluster.Object) error {
	patch := fix.Patches[0]
	if patch.Object.Kind == model.KindScaledObject {
		for key, value := range live.Meta.Annotations {
			if key == "autoscaling.keda.sh/paused-replicas" || key == "autoscaling.keda.sh/paused" && value != "false" {
				return model.Refuse("%s is paused (%s), so its floor has no effect. Unpause it first.", patch.Object, key)
			}
		}
		// The snapshot has only KEDA's HPA, which shows a floor of 0 as 1.
		patch.UID, patch.Fields = string(live.Meta.UID), slices.Clone(patch.Fields)
		for i, f := range patch.Fields {
			patch.Fields[i].Old = live.Value(f.Path...)
		}
	}
	fix.Patches, fix.Selector = []model.Patch{patch}, selectorOf(live)
	if err := unmanaged(patch.Object, snapshot.Operator(&live.Meta)); err != nil {
		return err
	}
	if mark := live.Meta.Labels[keyChange]; mark != "" {
		id, _, _ := strings.Cut(mark, ".")
		return model.Refuse("%s already has change %s. Restore that one first.", patch.Object, id)
	}
	if string(live.Meta.UID) != patch.UID || !patch.Reversed().In(live.Value) {
		return fmt.Errorf("prepare %s: %w", patch.Object, cluster.ErrConflict)
	}
	switch fix.Kind {
	case model.Scale, model.RaiseFloor:
		explainReplicas(snap, fix)
	case model.RaiseQuota:
		explainQuota(live, fix)
	}
	return wellFormed(*fix)
}

// rehearse sends the change and its undo as dry runs. Admission may allow the one and
// refuse the other.
func (p Preparer) rehearse(ctx context.Context, fix model.Fix, live *cluster.Object) error {
	c := &model.Change{Fix: fix, Mark: "dry-run", Expires: time.Now(), FieldOwners: live.Owners(fix.Patches[0].Fields)}
	trace := slices.Concat(marker(c), (&object{Change: c}).fluxHold())
	for i, patch := range []model.Patch{fix.Patches[0], fix.Patches[0].Reversed()} {
		what := []string{"make this change", "put this back afterwards"}[i]
		result, err := p.Site.Kube.DryRun(ctx, model.Patch{Object: patch.Object, Fields: slices.Concat(patch.Fields, trace)})
		switch {
		case model.Refused(err):
			return model.Refuse("Sluice could not %s, so it does not ask. %v", what, err)
		case err != nil:
			return err
		case !patch.In(result.Value):
			return model.Refuse("Sluice could not %s, so it does not ask. Admission rewrites %s on %s.", what, patch.After(), patch.Object)
		}
	}
	return nil
}

func note(fix *model.Fix, format string, args ...any) {
	fix.Notes = append(fix.Notes, fmt.Sprintf(format, args...))
}
