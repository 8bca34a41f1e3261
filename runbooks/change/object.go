package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
)

// object is the lever that patches Kubernetes. The marker goes on with the first
// write and comes off with the last, so it covers everything in between.
type object struct {
	kube *cluster.Client
	*model.Change
	// markedOnly distrusts the stored change, which has come from a backup.
	markedOnly bool
}

// ready also notes who owns the fields: after the write, Sluice does.
func (o *object) ready(ctx context.Context) error {
	live, err := o.kube.Get(ctx, o.Patch().Object)
	if err != nil {
		return err
	}
	o.FieldOwners = live.Owners(o.Patch().Fields)
	return asApproved(o.Change, live)
}

func (o *object) apply(ctx context.Context, permit func() error) error {
	staged := o.application() != nil
	if staged {
		if err := o.claim(ctx, permit); err != nil {
			return err
		}
		// Argo CD heals within seconds, so it is held off first.
		if err := o.holdArgo(ctx, permit); err != nil {
			return err
		}
	}
	return o.edit(ctx, func(live *cluster.Object) ([]model.Field, error) {
		switch marked := o.marks(live); {
		case marked && o.standing(live) == asChanged:
			return nil, nil // An earlier attempt landed.
		case marked && !staged:
			return nil, model.Refuse("someone changed %s straight afterwards", o.Patch().Object)
		}
		if err := asApproved(o.Change, live); err != nil {
			return nil, err
		}
		return slices.Concat(o.Patch().Fields, o.fluxHold(), marker(o.Change)), permit()
	})
}

// claim puts the marker on ahead of the values.
func (o *object) claim(ctx context.Context, permit func() error) error {
	return o.edit(ctx, func(live *cluster.Object) ([]model.Field, error) {
		if o.marks(live) {
			return nil, nil
		}
		if err := asApproved(o.Change, live); err != nil {
			return nil, err
		}
		return marker(o.Change), permit()
	})
}

// asApproved refuses an object that is not as the approver saw it.
func asApproved(c *model.Change, live *cluster.Object) error {
	p := c.Patch()
	switch mark := live.Meta.Labels[keyChange]; {
	case string(live.Meta.UID) != p.UID:
		return model.Refuse("%s was deleted and made again after the approval", p.Object)
	case mark != "" && mark != c.Mark:
		return model.Refuse("%s already carries temporary change %s", p.Object, mark)
	case !p.Reversed().In(live.Value):
		return model.Refuse("%s no longer has the approved old value, %s", p.Object, p.Before())
	case retargeted(c.Fix, live):
		return model.Refuse("%s no longer applies to the same pods as when it was approved", p.Object)
	case c.Fix.Hold != nil && c.Fix.Hold.Key != "" && fluxKey(live, c.Fix.Hold.Key) != "":
		return model.Refuse("someone has set %s on %s since the approval", c.Fix.Hold.Key, p.Object)
	}
	return nil
}

func retargeted(fix model.Fix, live *cluster.Object) bool {
	return fix.Selector != model.Absent && selectorOf(live) != fix.Selector
}

// selectorOf returns what an object acts on.
func selectorOf(live *cluster.Object) model.Value {
	for _, field := range []string{"selector", "scaleTargetRef", "scopeSelector", "scopes"} {
		if value := live.Value("spec", field); value != model.Absent {
			return value
		}
	}
	return model.Absent
}

func (o *object) marks(live *cluster.Object) bool { return live.Meta.Labels[keyChange] == o.Mark }

// ours reports whether new values or a hold on the object are of this change's making. A marker
// can be stripped, so the record and the server's note of who set them count too.
func (o *object) ours(live *cluster.Object) bool {
	if live.Meta.Labels[keyChange] != "" || o.markedOnly {
		return o.marks(live)
	}
	return !o.Applied.IsZero() || slices.ContainsFunc(live.Owners(slices.Concat(o.Patch().Fields, o.fluxHold())), func(owner model.FieldOwner) bool {
		return owner.Manager == cluster.FieldManager
	})
}

func (o *object) standing(live *cluster.Object) standing {
	found := standingOf(o.Patch(), live.Value)
	switch {
	// One that was made again with the old values is all that a restore could wish.
	case string(live.Meta.UID) != o.Patch().UID && found != asBefore:
		return gone
	case found == asChanged && !o.ours(live):
		return edited
	}
	return found
}

// look is edit for a decision that turns on how the values stand.
func (o *object) look(ctx context.Context, ifChanged func(*cluster.Object) []model.Field) (found standing, err error) {
	err = o.edit(ctx, func(live *cluster.Object) ([]model.Field, error) {
		if found = o.standing(live); found != asChanged {
			return nil, nil
		}
		return ifChanged(live), nil
	})
	if errors.Is(err, cluster.ErrGone) {
		return gone, nil
	}
	return found, err
}

func (o *object) peek(ctx context.Context) (standing, error) {
	return o.look(ctx, func(*cluster.Object) []model.Field { return nil })
}

func (o *object) inspect(ctx context.Context) (standing, error) {
	return o.look(ctx, func(live *cluster.Object) []model.Field {
		if stamp := marker(o.Change); !(model.Patch{Fields: stamp}).In(live.Value) {
			return stamp
		}
		return nil
	})
}

func (o *object) undo(ctx context.Context) (standing, error) {
	found, err := o.setBack(ctx)
	if err != nil || !unconfirmed(o.Change) {
		return found, err
	}
	return found, outlast(o.Change, cluster.RequestTimeout)
}

// setBack sets the old values if the new ones are there and are ours.
func (o *object) setBack(ctx context.Context) (standing, error) {
	sent := false
	found, err := o.look(ctx, func(*cluster.Object) []model.Field {
		sent = true
		return slices.Concat(o.Patch().Reversed().Fields, marker(o.Change))
	})
	if err != nil || !sent {
		return found, err
	}
	// Admission can accept a patch and still change what it sets.
	if found, err = o.peek(ctx); found == asChanged && err == nil {
		err = fmt.Errorf("%s has %s again straight after it was put back", o.Patch().Object, o.Patch().After())
	}
	return found, err
}

func (o *object) release(ctx context.Context) error {
	if err := o.liftArgo(ctx); err != nil {
		return err
	}
	err := o.edit(ctx, func(live *cluster.Object) ([]model.Field, error) {
		if !o.marks(live) && (!o.ours(live) || string(live.Meta.UID) != o.Patch().UID) {
			return nil, nil
		}
		fields := slices.Concat(unmark(live), live.HandBack(o.FieldOwners))
		if hold := (model.Patch{Fields: o.fluxHold()}); hold.In(live.Value) {
			fields = append(fields, hold.Reversed().Fields...)
		}
		return fields, nil
	})
	if errors.Is(err, cluster.ErrGone) {
		return nil
	}
	return err
}

func (o *object) edit(ctx context.Context, decide func(*cluster.Object) ([]model.Field, error)) error {
	return edit(ctx, o.kube, o.Patch().Object, decide)
}

// edit reads an object, asks decide what to write, and writes it only if the object
// has not changed in between. Status updates alone cause conflicts, so it tries again.
func edit(ctx context.Context, kube *cluster.Client, ref model.Ref, decide func(*cluster.Object) ([]model.Field, error)) error {
	const attempts = 5
	for range attempts {
		live, err := kube.Get(ctx, ref)
		if err != nil {
			return err
		}
		fields, err := decide(live)
		if err != nil || len(fields) == 0 {
			return err
		}
		if _, err := kube.Patch(ctx, live, model.Patch{Object: ref, Fields: fields}); !errors.Is(err, cluster.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("patch %s: %w", ref, cluster.ErrConflict)
}
