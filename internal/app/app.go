// Package app wires Sluice together, starts it and stops it.
package app

import (
	"context"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bot"
	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

// Options is what Serve needs.
type Options struct {
	Config  *config.Config
	DataDir string
	Log     *slog.Logger
	// Transport carries requests to Slack and Azure.
	Transport http.RoundTripper
	// Health, if set, is where /healthz, /readyz and /metrics are served.
	Health net.Listener
}

// Serve runs the bot until ctx ends. That is no stop: an upgrade evicts Sluice too, so
// runs and changes stay as they are for the next start to carry on.
func Serve(ctx context.Context, o Options) error {
	slack, err := bot.New(o.Config.Slack, o.Transport, o.Log)
	if err != nil {
		return err
	}
	sites, err := fleet.Connect(o.Config, o.Transport)
	if err != nil {
		return err
	}
	db, err := store.Create(o.DataDir)
	if err != nil {
		return err
	}
	defer db.Close()

	gate := &access.Gate{Config: o.Config, Directory: slack.Directory()}
	env := runbooks.Env{Config: o.Config, Store: db, Fleet: sites, Gate: gate, Transport: o.Transport, Log: o.Log}
	service := &commands.Service{Env: env, Desk: runbooks.NewDesk(env)}
	openRecord(env)

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return runbooks.KeepChanges(ctx, env) })
	group.Go(func() error { return runbooks.DriveRuns(ctx, env) })
	group.Go(func() error { keepRecord(ctx, env); return nil })
	group.Go(func() error { return serveAdmin(ctx, o.DataDir, service) })
	group.Go(func() error { slack.Run(ctx, service); return nil })
	if o.Health != nil {
		h := health{db: db, clusters: o.Config.ClusterNames(), connected: slack.Connected}
		group.Go(func() error { return serveHTTP(ctx, o.Health, h.routes()) })
	}
	o.Log.Info("started", "version", Version())
	defer o.Log.Info("stopped")
	return group.Wait()
}
