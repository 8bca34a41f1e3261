package commands

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/store"
)

const benchEntries, entriesPerRun, benchClusters = 1_000_000, 40, 20

// largeRecord has a change for each run. Each person keeps to half of the clusters,
// so two common filters can have nothing in common: an index's hardest case.
func largeRecord(b *testing.B, dir string) {
	db, err := store.Create(dir)
	if err != nil {
		b.Fatal(err)
	}
	db.NoSync()
	random := rand.New(rand.NewPCG(1, 1))
	for run := 0; run < benchEntries/entriesPerRun && err == nil; {
		err = db.Update(func(tx *store.Tx) (err error) {
			for end := run + 100; run < end; run++ {
				site := random.IntN(benchClusters)
				by := model.Person{ID: fmt.Sprint("U", site%2), Name: fmt.Sprint("Person ", site%2)}
				object := model.Ref{Kind: model.KindBudget, Namespace: fmt.Sprint("team-", random.IntN(50)), Name: fmt.Sprint("app-", random.IntN(500))}
				c := model.Change{
					Cluster: fmt.Sprint("aks-", site), Run: fmt.Sprint("R-", run+1), State: model.ChangeRestored, Requester: by, Approvers: []model.Person{by},
					ApprovalID: fmt.Sprint("CHG-", run), Proposed: time.Now(), Applied: time.Now(), Closed: time.Now(), Expires: time.Now(),
					Fix: model.Fix{Kind: model.RelaxBudget, Subject: object, Patches: []model.Patch{{
						Object: object, Fields: []model.Field{{Path: []string{"spec", "minAvailable"}, Old: model.Text("100%"), New: model.Int(2)}},
					}}},
				}
				err = errors.Join(err, tx.AddChange(&c))
				for i := range entriesPerRun {
					e := model.Entry{
						Kind: model.EntryKinds[i%len(model.EntryKinds)], Actor: by, Cluster: c.Cluster, Run: c.Run, Object: object, ApprovalID: c.ApprovalID,
						Text: fmt.Sprintf("Changed %s from minAvailable: 100%% to minAvailable: 2, until the window ends.", object),
					}
					if i == entriesPerRun-1 {
						e.Kind, e.Change, e.Outcome = model.EntryRestore, c.ID, string(c.State)
					}
					err = errors.Join(err, tx.Record(e))
				}
			}
			return err
		})
	}
	if err := errors.Join(err, db.Close()); err != nil {
		b.Fatal(err)
	}
}

// BenchmarkRecord runs the verbs whole, from the typed words to the printed reply, on
// a trail of a million entries.
func BenchmarkRecord(b *testing.B) {
	dir := b.TempDir()
	largeRecord(b, dir)
	b.Run("open", func(b *testing.B) {
		for b.Loop() {
			if db, err := store.Open(dir); err != nil || db.Close() != nil {
				b.Fatal(err)
			}
		}
	})
	db, err := store.Open(dir)
	if err != nil {
		b.Fatal(err)
	}
	defer db.Close()
	// The first real commit waits for all that was written without waiting.
	if err := db.Update(func(*store.Tx) error { return nil }); err != nil {
		b.Fatal(err)
	}
	service := &Service{Env: runbooks.Env{Store: db, Log: slog.New(slog.DiscardHandler)}}
	do := func(b *testing.B, out io.Writer, line string) {
		reply, err := service.Do(b.Context(), Call{From: Terminal, Words: strings.Fields(line)})
		if err := errors.Join(err, Output{}.Print(out, reply)); err != nil || reply.Status != 0 {
			b.Error(line, err, reply.View.Lead)
		}
	}
	at := func(seq uint64) string {
		e, _ := store.Get(db, (*store.Tx).Entry, seq)
		return e.Time.Format(time.RFC3339)
	}
	for _, filter := range [][2]string{
		{"none", ""}, {"main", "kind=main"}, {"cluster", "cluster=aks-3"}, {"oldest-run", "run=R-1"}, {"object", "object=app-7"},
		{"approval", "id=CHG-77"}, {"disjoint", "cluster=aks-2 person=U1"}, {"last-page", "before=100"},
		{"dates", "since=" + at(300_000) + " until=" + at(600_000)},
		{"loose-words", "aks-3 team-7 U1 this year"},
		{"all-at-once", "cluster=aks-3 person=U1 object=team-7 kind=approval,change since=" + at(300_000) + " until=" + at(900_000)},
	} {
		b.Run("page/"+filter[0], func(b *testing.B) {
			for b.Loop() {
				do(b, io.Discard, "audit "+filter[1])
			}
		})
	}
	b.Run("verify", func(b *testing.B) {
		for b.Loop() {
			do(b, io.Discard, "audit verify")
		}
		b.ReportMetric(float64(b.N)*benchEntries/b.Elapsed().Seconds(), "entries/s")
	})
	b.Run("verify-export", func(b *testing.B) {
		for b.Loop() {
			r, w := io.Pipe()
			go func() { do(b, w, "audit export format=jsonl"); _ = w.Close() }()
			if reply, err := VerifyExport(r, ""); err != nil || reply.Status != 0 {
				b.Fatal(err, reply.View.Lead)
			}
		}
		b.ReportMetric(float64(b.N)*benchEntries/b.Elapsed().Seconds(), "entries/s")
	})
	for _, format := range []string{"csv", "jsonl"} {
		b.Run("export/"+format, func(b *testing.B) {
			var peak uint64
			var slowest time.Duration
			runtime.GC()
			for b.Loop() {
				done := make(chan struct{})
				go func() { defer close(done); do(b, io.Discard, "audit export format="+format) }()
				// An approval is one commit, with two waits for the disk.
				for exporting := true; exporting; {
					began := time.Now()
					if err := db.Update(func(tx *store.Tx) error { return tx.Record(model.Entry{Kind: model.EntryApproval}) }); err != nil {
						b.Fatal(err)
					}
					var memory runtime.MemStats
					slowest = max(slowest, time.Since(began))
					runtime.ReadMemStats(&memory)
					peak = max(peak, memory.HeapAlloc)
					select {
					case <-done:
						exporting = false
					case <-time.After(10 * time.Millisecond):
					}
				}
			}
			b.ReportMetric(float64(peak)/(1<<20), "peak-heap-MiB")
			b.ReportMetric(slowest.Seconds()*1000, "slowest-commit-ms")
		})
	}
}
