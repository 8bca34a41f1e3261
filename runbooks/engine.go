// Package runbooks drives upgrades through the runbook's ten steps. It posts
// nothing: it commits state and audit entries, and the bot delivers those.
package runbooks

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/store"
)

// Env is what the workers of runs and of changes are given.
type Env struct {
	Config *config.Config
	Store  *store.Store
	Fleet  fleet.Fleet
	Gate   *access.Gate
	// Transport carries requests to anything but a cluster.
	Transport http.RoundTripper
	Log       *slog.Logger
}

// engine runs the worker of every run.
type engine struct {
	Env
	// Poll is how often an open run reads its pool from Azure.
	Poll  time.Duration
	pools poolCache
}

// DriveRuns works on runs until ctx ends. Stopping leaves everything as it is: a
// restart picks up each open run from the store.
func DriveRuns(ctx context.Context, env Env) error {
	e := &engine{Env: env, Poll: env.Config.Azure.Poll.Duration}
	queue := work.NewQueue("runs")
	e.Store.OnCommit(func(c store.Commit) {
		for _, id := range c.Runs {
			queue.Add(id)
		}
	})
	open, err := store.Read(e.Store, (*store.Tx).OpenRuns)
	if err != nil {
		return err
	}
	for _, r := range open {
		queue.Add(r.ID)
	}
	queue.Run(ctx, e.Log, e.reconcile)
	for _, site := range e.Fleet {
		site.Follow(false)
	}
	return nil
}
