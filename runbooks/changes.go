package runbooks

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// NewDesk returns the desk that takes approvers' answers.
func NewDesk(env Env) *approval.Desk {
	return &approval.Desk{DB: env.Store, Gate: env.Gate, Transport: env.Transport}
}

// Prepare makes a fix of the plan ready to be approved. A refusal says why Sluice
// cannot make it, so that a person must.
func (env Env) Prepare(_ context.Context, _ *fleet.Site, snap *snapshot.Snapshot, fix model.Fix) (model.Fix, error) {
	return fix, change.Check(snap, fix)
}

// KeepChanges works on changes and requests until ctx ends. It has a queue of its
// own, so that a restore never waits behind a forecast.
func KeepChanges(ctx context.Context, env Env) error {
	worker := &change.Worker{DB: env.Store, Fleet: env.Fleet, Gate: env.Gate, Install: env.Store.Install(), Poll: env.Config.Azure.Poll.Duration}
	desk, queue := NewDesk(env), work.NewQueue("changes")
	env.Store.OnCommit(func(c store.Commit) {
		for _, id := range c.Changes {
			queue.Add(id)
		}
	})
	wake := func(due func(model.Change) bool) error {
		open, err := store.Read(env.Store, (*store.Tx).OpenChanges)
		for _, c := range open {
			if due(c) {
				queue.Add(c.ID)
			}
		}
		return err
	}
	if err := wake(func(model.Change) bool { return true }); err != nil {
		return err
	}
	var both sync.WaitGroup
	both.Go(func() { queue.Run(ctx, env.Log, worker.Reconcile) })
	work.Every(ctx, env.Log, "expiry", time.Second, func(context.Context) error {
		// One that is restoring keeps its own time.
		return errors.Join(wake(func(c model.Change) bool { return c.Expired(time.Now()) && c.State != model.ChangeRestoring }), desk.Sweep())
	})
	both.Wait()
	return nil
}
