package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// make applies the change, recording it before the first write and after the last.
func (j *job) make(ctx context.Context) error {
	if j.State == model.ChangeApproved {
		switch err := j.permitted(ctx); {
		case model.Refused(err):
			return j.drop(model.ChangeLapsed, err.Error())
		case err != nil:
			return errors.Join(err, j.wait(model.EntryChange, "It cannot be checked yet: "+prose.Sentence(err.Error())))
		}
		err := j.move(model.ChangeApplying, func(tx *store.Tx) error {
			return tx.Record(j.entry(model.EntryChange, "Applying %s: %s.", j.ID, describe(j.Fix.Patches...)))
		})
		if err != nil {
			return err
		}
	}
	for _, p := range j.Fix.Patches {
		switch err := j.edit(ctx, p.Object, func(live *cluster.Object) (*model.Patch, error) { return j.forward(live, p) }); {
		case model.Refused(err), errors.Is(err, cluster.ErrGone):
			_, err = j.putBack(ctx, "It could not be applied: "+prose.Sentence(err.Error()))
			return err
		case err != nil:
			return err
		}
	}
	return j.move(model.ChangeActive, func(tx *store.Tx) error {
		return tx.Announce(j.entry(model.EntryChange, "Changed %s, under %s, until %s (%s).",
			describe(j.Fix.Patches...), j.ApprovalID, prose.Time(j.Expires), j.ID))
	})
}

// permitted checks the approval, the people and the preconditions as they are now.
// Hours can pass between an approval and its window.
func (j *job) permitted(ctx context.Context) error {
	if j.request.Grant(j.Change) == nil {
		return model.Refuse("Its approval was given for other terms.")
	}
	if _, err := j.Gate.Admit(ctx, j.site.Cluster, j.Requester.ID, access.Requester); err != nil {
		return err
	}
	for _, approver := range j.Approvers {
		if _, err := j.Gate.Admit(ctx, j.site.Cluster, approver.ID, access.Approver); err != nil {
			return err
		}
	}
	snap, err := j.site.Snapshot(ctx)
	if err != nil {
		return err
	}
	return Check(snap, j.Fix)
}

// forward returns the write that applies p to the live object, or nil if our marker
// shows that an earlier attempt landed.
func (j *job) forward(live *cluster.Object, p model.Patch) (*model.Patch, error) {
	switch owner := markedBy(live, p.Object); {
	case string(live.Meta.UID) != p.UID:
		return nil, model.Refuse("%s was deleted and made again after the approval", p.Object)
	case owner == j.mark():
		return nil, nil
	case owner != "":
		return nil, model.Refuse("%s already carries temporary change %s", p.Object, owner)
	case !holds(live, p.Reversed()):
		return nil, model.Refuse("%s no longer has the approved old value, %s", p.Object, p.Before())
	case j.ending() != "":
		return nil, model.Refuse("%s", j.ending())
	}
	p.Fields = slices.Concat(p.Fields, j.marker(p))
	return &p, nil
}

// edit reads an object, asks decide what to write, and writes it only if the object
// has not changed in between. Status updates alone cause conflicts, so it tries again.
func (j *job) edit(ctx context.Context, ref model.Ref, decide func(*cluster.Object) (*model.Patch, error)) error {
	const attempts = 5
	for range attempts {
		live, err := j.site.Kube.Get(ctx, ref)
		if err != nil {
			return err
		}
		p, err := decide(live)
		if p == nil {
			return err
		}
		if _, err := j.site.Kube.Patch(ctx, live, *p); !errors.Is(err, cluster.ErrConflict) {
			return err
		}
	}
	return fmt.Errorf("patch %s: %w", ref, cluster.ErrConflict)
}

// holds reports whether the object has all of p's new values.
func holds(live *cluster.Object, p model.Patch) bool {
	return !slices.ContainsFunc(p.Fields, func(f model.Field) bool { return live.Value(f.Path...) != f.New })
}
