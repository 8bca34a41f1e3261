package change

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

func (j *job) awaitApproval() error {
	if j.request.Grant(j.Change) == nil {
		return nil
	}
	j.ApprovalID, j.Approvers = j.request.ApprovalID, j.request.Approvers()
	j.move(model.ChangeApproved)
	return j.save()
}

// drop closes a change that was never applied.
func (j *job) drop(state model.ChangeState, why string) error {
	approved := j.State == model.ChangeApproved
	j.Ending = why
	j.move(state)
	// The request speaks for itself until it is approved.
	j.record(model.EntryChange, "%s was not applied. %s", j.ID, why).announce = approved
	return j.save()
}

// make applies the change, recording it before the first write and after the last.
func (j *job) make(ctx context.Context) (time.Duration, error) {
	permit := sync.OnceValue(func() error { return j.permitted(ctx) })
	first := j.State == model.ChangeApproved
	if first {
		switch err := j.begin(ctx, permit); {
		case refused(err):
			return 0, j.drop(model.ChangeLapsed, prose.Sentence(err.Error()))
		case err != nil:
			return j.holdUp(err)
		}
		j.move(model.ChangeApplying)
		j.record(model.EntryChange, "Applying %s: %s.", j.ID, fromTo(j.Patch()))
		if err := j.save(); err != nil {
			return 0, err
		}
	} else if err := j.writable(); err != nil {
		return 0, err
	}
	switch err := j.lever().apply(ctx, permit); {
	case refused(err):
		j.Declined = first && j.Pushed.IsZero()
		return j.end("It could not be applied: " + prose.Sentence(err.Error()))
	case err != nil:
		return j.holdUp(err)
	}
	j.move(model.ChangeActive)
	j.announce(model.EntryChange, "Changed %s, under %s, until %s (%s).",
		fromTo(j.Patch()), j.ApprovalID, prose.Time(j.Expires), j.ID).Offers = j.offers()
	return j.Poll, j.save()
}

func refused(err error) bool { return model.Refused(err) || errors.Is(err, cluster.ErrGone) }

// begin checks all that can be checked before a write.
func (j *job) begin(ctx context.Context, permit func() error) error {
	j.Mark = j.ID + "." + j.Install
	if err := j.caughtUp(); err != nil {
		return err
	}
	if err := permit(); err != nil {
		return err
	}
	return j.lever().ready(ctx)
}

// caughtUp waits until every restore that is due on the cluster has begun, as after a start.
func (j *job) caughtUp() error {
	open, err := store.Read(j.DB, (*store.Tx).OpenChanges)
	for _, other := range open {
		if other.Cluster == j.Cluster && other.State.Live() && other.Ended.IsZero() && other.Expired(time.Now()) {
			return waitFor("%s has expired, and goes back first.", other.ID)
		}
	}
	return err
}

// permitted checks the approval, the people and the preconditions as they are now.
// Hours can pass between an approval and its window.
func (j *job) permitted(ctx context.Context) error {
	switch grant := j.request.Grant(j.Change); {
	case grant == nil:
		return model.Refuse("Its approval was given for other terms.")
	case j.Amended == "" && j.Expires.After(grant.Expires):
		return model.Refuse("Its approval was given for an earlier expiry.")
	}
	if err := j.Gate.Stands(ctx, j.site.Cluster, j.Requester, j.Approvers); err != nil {
		return err
	}
	snap, err := j.site.Snapshot(ctx)
	if err != nil {
		return err
	}
	if err := allowed(ctx, j.site, snap, j.Fix); err != nil {
		return err
	}
	// All that takes time, in which someone may have said stop.
	return j.stillWanted()
}

// holdUp shows why an apply is not done yet. An error is retried; a wait is not one.
func (j *job) holdUp(err error) (time.Duration, error) {
	why := fmt.Sprintf("It is being tried again: %s", prose.Sentence(err.Error()))
	w, waiting := errors.AsType[*wait](err)
	if waiting {
		why, err = w.why, nil
	}
	if j.Waiting == "" || j.Failing == waiting {
		j.Waiting, j.Failing = why, !waiting
		j.announce(model.EntryChange, "%s is not in force yet. %s", j.ID, why)
		err = errors.Join(err, j.save())
	}
	return j.soon(), err
}

// soon is how often a short wait is looked at.
func (j *job) soon() time.Duration { return min(j.Poll, 2*time.Second) }

// stillWanted reads the orders and the clock again.
func (j *job) stillWanted() error {
	now := &job{Worker: j.Worker}
	if err := j.DB.View(func(tx *store.Tx) error { return now.load(tx, j.ID) }); err != nil {
		return err
	}
	if why := now.ending(); why != "" {
		return model.Refuse("%s", why)
	}
	return nil
}
