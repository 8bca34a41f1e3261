package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

// headEvery is how often the chain's head is posted, if it has moved.
const headEvery = 24 * time.Hour

// openRecord copies every entry to the log, and records the settings and the lists
// of people in force.
func openRecord(env runbooks.Env) {
	env.Store.OnCommit(func(c store.Commit) {
		for _, e := range c.Entries {
			line, _ := json.Marshal(e) // It has just been stored as JSON.
			env.Log.Info("audit", "entry", json.RawMessage(view.PrintableJSON(line)))
		}
	})
	settings, _ := json.Marshal(env.Config) // It was decoded from JSON.
	clusters := prose.List(env.Config.ClusterNames(), 10)
	err := env.Store.Update(func(tx *store.Tx) error {
		e := model.Entry{Kind: model.EntryConfig, After: string(settings), Text: "Sluice started, for " + clusters + "."}
		last, err := tx.Latest(store.ByKind.Is(string(model.EntryConfig)))
		if last.Seq > 0 && last.After != e.After {
			e.Outcome, e.Before, e.Text = model.OutcomeChanged, last.After, "Sluice started with a changed configuration, for "+clusters+"."
		}
		return errors.Join(err, tx.Record(e))
	})
	// Not fatal: with a full disk there may still be changes to restore.
	if err != nil {
		env.Log.Error("could not record the configuration", "error", err)
	}
}

// keepRecord posts the daily head and takes the scheduled backups. What is due is read
// from the record and the disk, so restarts neither skip nor repeat either.
func keepRecord(ctx context.Context, env runbooks.Env) {
	plan := env.Config.Audit.Backup
	work.Every(ctx, env.Log, "record", min(plan.Every.Duration, time.Minute), func(context.Context) error {
		return errors.Join(postHead(env.Store, time.Now()), backUp(env.Store, plan, time.Now()))
	})
}

func postHead(db *store.Store, now time.Time) error {
	fresh, err := store.Read(db, func(tx *store.Tx) (uint64, error) {
		last, err := tx.Latest(store.ByKind.Is(string(model.EntryHead)))
		since := last
		if err == nil && last.Seq == 0 && tx.Head().Seq > 0 {
			since, err = tx.Entry(1)
		}
		if now.Sub(since.Time).Abs() < headEvery {
			return 0, err
		}
		return tx.Head().Seq - last.Seq, err
	})
	if fresh == 0 || err != nil {
		return err
	}
	text := fmt.Sprintf("The audit trail has grown by %s. With the hash below, audit verify can later prove that none was rewritten.", prose.Count(fresh, "entry"))
	return db.Update(func(tx *store.Tx) error { return tx.Announce(model.Entry{Kind: model.EntryHead, Text: text}) })
}
