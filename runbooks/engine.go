// Package runbooks drives upgrades through the runbook's ten steps. It posts
// nothing: it commits state and audit entries, and the bot delivers those.
package runbooks

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// Engine runs the workers of every run and change, and the clock that wakes them.
type Engine struct {
	Store   *store.Store
	Fleet   fleet.Fleet
	Desk    *approval.Desk
	Changes *change.Worker
	// Poll is how often an open run reads its pool from Azure.
	Poll time.Duration
	Log  *slog.Logger

	// Separate queues, so that a restore never waits behind a forecast.
	runs, changes *work.Queue
	pools         poolCache
}

// Run works until ctx ends. Stopping leaves everything as it is: a restart picks
// up each open run and change from the store.
func (e *Engine) Run(ctx context.Context) error {
	e.runs, e.changes = work.NewQueue("runs"), work.NewQueue("changes")
	e.Store.OnCommit(func(c store.Commit) { e.wake(c.Touched...) })
	var workers sync.WaitGroup
	workers.Go(func() { e.changes.Run(ctx, e.Log, e.Changes.Reconcile) })
	workers.Go(func() { e.runs.Run(ctx, e.Log, e.reconcile) })
	if err := e.Store.View(e.resume); err != nil {
		return err
	}

	// Deadlines live in the store and cron only sweeps them, so a missed tick or a
	// jump of the clock loses nothing.
	clock := cron.New(cron.WithChain(cron.SkipIfStillRunning(cron.DiscardLogger)))
	clock.Schedule(cron.Every(time.Second), cron.FuncJob(func() {
		if err := work.Safely(e.sweep); err != nil {
			e.Log.Warn("sweep failed", "error", err)
		}
	}))
	clock.Start()

	workers.Wait()
	<-clock.Stop().Done()
	for _, site := range e.Fleet {
		site.Follow(false)
	}
	return nil
}

func (e *Engine) wake(ids ...string) {
	for _, id := range ids {
		if store.IsRun(id) {
			e.runs.Add(id)
		} else {
			e.changes.Add(id)
		}
	}
}

func (e *Engine) resume(tx *store.Tx) error {
	changes, err := tx.OpenChanges()
	if err != nil {
		return err
	}
	for _, c := range changes {
		e.wake(c.ID)
	}
	runs, err := tx.OpenRuns()
	for _, r := range runs {
		e.wake(r.ID)
	}
	return err
}

func (e *Engine) sweep() error {
	changes, err := store.Read(e.Store, (*store.Tx).OpenChanges)
	for _, c := range changes {
		// One that is restoring keeps its own time.
		if c.Expired(time.Now()) && c.State != model.ChangeRestoring {
			e.wake(c.ID)
		}
	}
	return errors.Join(err, e.Desk.Sweep())
}
