// Package change applies, verifies and restores one temporary change.
package change

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// Worker is the only writer of changes.
type Worker struct {
	DB    store.DB
	Fleet fleet.Fleet
	Gate  *access.Gate
	// Install tells this Sluice's markers from another's.
	Install string
	// Poll is how often a restore that waits for a drain asks Azure.
	Poll time.Duration
}

// job is one look at one change.
type job struct {
	*Worker
	model.Change
	site    *fleet.Site
	request model.Request
	// apply and restore are the orders given, or nil.
	apply, restore *model.Order
}

// Reconcile reads the stored change and the cluster, and takes the next step. It is
// safe to repeat, and to interrupt anywhere. It returns how soon to look again, or
// zero if only a commit or the expiry can bring news.
func (w *Worker) Reconcile(ctx context.Context, id string) (time.Duration, error) {
	j := &job{Worker: w}
	err := w.DB.View(func(tx *store.Tx) error { return j.load(tx, id) })
	if err != nil || !j.State.Open() {
		return 0, err
	}
	if j.site, err = w.Fleet.Site(j.Cluster); err != nil {
		return 0, fmt.Errorf("change %s is on a cluster that is no longer configured: %w", id, err)
	}
	ending := j.ending()
	switch {
	case j.State == model.ChangeRestoring, j.State.Live() && ending != "":
		return j.putBack(ctx, ending)
	case j.request.State == model.RequestDenied:
		return 0, j.drop(model.ChangeDenied, "Its request was denied.")
	case ending != "":
		return 0, j.drop(model.ChangeLapsed, ending)
	case j.State == model.ChangeProposed:
		return 0, j.awaitApproval()
	// A run says when; a change on its own goes ahead at once.
	case j.State == model.ChangeApproved && (j.Run == "" || j.apply != nil), j.State == model.ChangeApplying:
		return 0, j.make(ctx)
	}
	return 0, nil
}

func (j *job) load(tx *store.Tx, id string) (err error) {
	if j.Change, err = tx.Change(id); err != nil {
		return err
	}
	if j.request, err = tx.Request(j.Request); err != nil {
		return err
	}
	if j.apply, err = tx.Order(id, model.OrderApply); err != nil {
		return err
	}
	j.restore, err = tx.Order(id, model.OrderRestore)
	return err
}

// ending says why the change must not be in force, or "" if it may be.
func (j *job) ending() string {
	switch {
	case j.Expired(time.Now()):
		return "It expired."
	case j.restore != nil:
		return j.restore.Reason
	case j.request.State == model.RequestLapsed, j.request.State == model.RequestWithdrawn:
		return fmt.Sprintf("Its request was %s.", j.request.State)
	}
	return ""
}

func (j *job) awaitApproval() error {
	if j.request.Grant(j.Change) == nil {
		return nil
	}
	j.ApprovalID, j.Approvers = j.request.ApprovalID, j.request.Approvers()
	return j.move(model.ChangeApproved, nil)
}

// drop closes a change that was never applied.
func (j *job) drop(state model.ChangeState, why string) error {
	j.Ending = why
	return j.move(state, func(tx *store.Tx) error {
		return tx.Record(j.entry(model.EntryChange, "%s was not applied. %s", j.ID, why))
	})
}

// move commits the next state together with its entry. If the commit fails the job
// is still in that state, which lets a restore go on without the store.
func (j *job) move(to model.ChangeState, record func(*store.Tx) error) error {
	if err := j.Move(to, time.Now()); err != nil {
		return err
	}
	return j.save(record)
}

func (j *job) save(record func(*store.Tx) error) error {
	return j.DB.Update(func(tx *store.Tx) error {
		if record == nil {
			return tx.PutChange(j.Change)
		}
		return errors.Join(tx.PutChange(j.Change), record(tx))
	})
}

func (j *job) entry(kind model.EntryKind, format string, args ...any) model.Entry {
	var before, after []string
	for _, p := range j.Fix.Patches {
		before, after = append(before, p.Before()), append(after, p.After())
	}
	if kind == model.EntryRestore {
		before, after = after, before
	}
	return model.Entry{
		Kind: kind, Text: fmt.Sprintf(format, args...), Outcome: string(j.State),
		Cluster: j.Cluster, Run: j.Run, Request: j.Request, Change: j.ID, ApprovalID: j.ApprovalID,
		Object: j.Fix.Patches[0].Object, Before: strings.Join(before, "; "), After: strings.Join(after, "; "),
	}
}

// describe writes what patches do, as in "Deployment shop/cart from replicas: 3 to replicas: 4".
func describe(patches ...model.Patch) string {
	parts := make([]string, len(patches))
	for i, p := range patches {
		parts[i] = fmt.Sprintf("%s %s from %s to %s", p.Object.Kind, p.Object.Path(), p.Before(), p.After())
	}
	return prose.List(parts, len(parts))
}
