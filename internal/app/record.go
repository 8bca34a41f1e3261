package app

import (
	"context"
	"encoding/json"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

// openRecord copies every entry to the log, and records the settings and the lists
// of people in force.
func openRecord(env runbooks.Env) {
	env.Store.OnCommit(func(c store.Commit) {
		for _, e := range c.Entries {
			env.Log.Info("audit", "entry", e)
		}
	})
	settings, _ := json.Marshal(env.Config) // It was decoded from JSON.
	err := env.Store.Update(func(tx *store.Tx) error {
		return tx.Record(model.Entry{Kind: model.EntryConfig, After: string(settings), Text: "Sluice started, for " + prose.List(env.Config.ClusterNames(), 10) + "."})
	})
	// Not fatal: with a full disk there may still be changes to restore.
	if err != nil {
		env.Log.Error("could not record the configuration", "error", err)
	}
}

func keepRecord(context.Context, runbooks.Env, string) error { return nil }
