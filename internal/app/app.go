// Package app wires Sluice together, starts it and stops it.
package app

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/bot"
	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// Options is what Serve needs.
type Options struct {
	Config  *config.Config
	DataDir string
	Log     *slog.Logger
	// Transport carries requests to Slack and Azure.
	Transport http.RoundTripper
}

// Serve runs the bot until ctx ends.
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
	db.OnCommit(func(c store.Commit) {
		for _, e := range c.Entries {
			o.Log.Info("audit", "entry", e)
		}
	})
	// Not fatal: with a full disk there may still be changes to restore.
	if err := recordConfig(db, o.Config); err != nil {
		o.Log.Error("could not record the configuration", "error", err)
	}

	gate := &access.Gate{Config: o.Config, Directory: slack.Directory()}
	desk := &approval.Desk{DB: db, Gate: gate}
	service := &commands.Service{Store: db, Log: o.Log, Config: o.Config, Fleet: sites, Gate: gate, Desk: desk}
	poll := o.Config.Azure.Poll.Duration
	engine := &runbooks.Engine{
		Store: db, Fleet: sites, Desk: desk, Poll: poll, Log: o.Log,
		Changes: &change.Worker{DB: db, Fleet: sites, Gate: gate, Install: db.Install(), Poll: poll},
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return engine.Run(ctx) })
	group.Go(func() error { return serveAdmin(ctx, o.DataDir, service) })
	group.Go(func() error { slack.Run(ctx, service); return nil })
	return group.Wait()
}

// recordConfig puts the settings and the lists of people in force on the record.
func recordConfig(db *store.Store, cfg *config.Config) error {
	settings, err := json.Marshal(cfg)
	if err != nil {
		return err
	}
	return db.Update(func(tx *store.Tx) error {
		return tx.Record(model.Entry{Kind: model.EntryConfig, After: string(settings), Text: "Sluice started, for " + prose.List(cfg.ClusterNames(), 10) + "."})
	})
}
