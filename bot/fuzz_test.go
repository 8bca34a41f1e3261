package bot

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

type everyone struct{}

func (everyone) Member(_ context.Context, id string) (access.Member, error) {
	return access.Member{Name: id}, nil
}
func (everyone) Group(context.Context, string) ([]string, error) { return nil, nil }

// Whatever is typed gets an answer that Slack takes, and an entry that verifies. The
// service has no fleet, so nothing typed can reach a cluster.
func FuzzSlashText(f *testing.F) {
	for _, verb := range commands.Verbs() {
		f.Add(verb.Name)
		f.Add(verb.Name + ` R-1 "a b" <@U1|x> <!channel> &lt;!here&gt; --x= ` + strings.Repeat("&lt;é", 200))
	}
	for _, text := range []string{
		"", "\xff\x00", "help é", "“", "audit last quarter", "audit 29 feb to 99999y", "audit q1 0000", "audit after=9223372036854775807", "audit before=1 limit=1 kind=,",
		"audit person=" + strings.Repeat("&lt;", 900), "audit export 13/13/2026", "audit verify head=`ab`", strings.Repeat("&lt;", 4000),
	} {
		f.Add(text)
	}
	db, err := store.Create(f.TempDir())
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = db.Close() })
	db.NoSync()
	cfg := &config.Config{Audit: config.Audit{Readers: []string{"U1"}}, Clusters: []config.Cluster{{Name: "aks"}}}
	env := runbooks.Env{Config: cfg, Store: db, Gate: &access.Gate{Config: cfg, Directory: everyone{}}, Log: slog.New(slog.DiscardHandler)}
	service := &commands.Service{Env: env, Desk: runbooks.NewDesk(env)}
	f.Fuzz(func(t *testing.T, text string) {
		before, _ := store.Read(db, func(tx *store.Tx) (store.Head, error) { return tx.Head(), nil })
		reply, err := service.Do(t.Context(), commands.Call{From: commands.Slack, By: model.Person{ID: "U1"}, Words: commands.Split(unescape(text))})
		if bug, panicked := errors.AsType[*work.Panic](err); panicked {
			t.Fatal(bug.LogValue())
		}
		reply = shown(reply, err)
		blocks := blocksOf(reply.View, messageRoom)
		message, _ := json.Marshal(blocks)
		modal, _ := json.Marshal(modalOf(reply, ackRoom))
		if problem := fakeslack.Vet(summary(reply.View), message, modal); problem != "" {
			t.Error(problem)
		}
		var export strings.Builder
		if err := db.ExportEntries(&export, before.Seq+1, before.Seq+1); err != nil {
			t.Fatal(err)
		}
		if _, err := store.VerifyExport(strings.NewReader(export.String()), ""); err != nil {
			t.Error(err)
		}
	})
}

func TestAReplyWithNoViewStillAnswers(t *testing.T) {
	if got := summary(shown(commands.Reply{}, nil).View); got != "Done." {
		t.Errorf("got %q", got)
	}
}
