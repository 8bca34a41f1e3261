// Package runbooks drives upgrades through the runbook's ten steps. It posts
// nothing: it commits state and audit entries, and the bot delivers those.
package runbooks

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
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
	// poll is how often an open run reads Azure and Prometheus.
	poll    time.Duration
	started time.Time
	// memories maps an open run's ID to its *memory.
	memories sync.Map
}

// DriveRuns works on runs, and looks out for clusters that have none, until ctx ends.
// Stopping leaves everything as it is: a restart picks up each open run from the store.
func DriveRuns(ctx context.Context, env Env) error {
	e := &engine{Env: env, poll: env.Config.Azure.Poll.Duration, started: time.Now()}
	runs, clusters := work.NewQueue("runs"), work.NewQueue("clusters")
	e.Store.OnCommit(func(c store.Commit) {
		for _, id := range c.Runs {
			runs.Add(id)
		}
	})
	open, err := store.Read(e.Store, (*store.Tx).OpenRuns)
	if err != nil {
		return err
	}
	for _, r := range open {
		runs.Add(r.ID)
	}
	for _, site := range e.Fleet {
		clusters.Add(site.Name)
	}
	var lookout sync.WaitGroup
	lookout.Go(func() { clusters.Run(ctx, e.Log, e.survey) })
	runs.Run(ctx, e.Log, e.reconcile)
	lookout.Wait()
	for _, site := range e.Fleet {
		site.Follow(false)
	}
	return nil
}
