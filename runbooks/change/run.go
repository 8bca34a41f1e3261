package change

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/store"
)

// adoptEvery is how often each cluster is searched for markers.
const adoptEvery = 5 * time.Minute

// Serve works on changes until ctx ends. It has a queue of its own, so that a restore
// never waits behind a forecast. onCommit is the store's.
func (w *Worker) Serve(ctx context.Context, log *slog.Logger, onCommit func(func(store.Commit))) error {
	changes, clusters := work.NewQueue("changes"), work.NewQueue("markers")
	onCommit(func(c store.Commit) {
		for _, id := range c.Changes {
			changes.Add(id)
		}
	})
	watched, err := store.Read(w.DB, (*store.Tx).WatchedChanges)
	if err != nil {
		return err
	}
	for _, c := range watched {
		changes.Add(c.ID)
	}
	for _, name := range w.Fleet.Names() {
		clusters.Add(name)
	}
	var all sync.WaitGroup
	all.Go(func() { changes.Run(ctx, log, w.Reconcile) })
	all.Go(func() {
		clusters.Run(ctx, log, func(ctx context.Context, name string) (time.Duration, error) {
			site, _ := w.Fleet.Site(name) // The name is the fleet's own.
			if err := w.Adopt(ctx, site); err != nil && ctx.Err() == nil {
				log.Warn("could not search for markers", "cluster", name, "error", err)
			}
			return adoptEvery, nil
		})
	})
	work.Every(ctx, log, "expiry", time.Second, func(context.Context) error { return w.due(changes.Add) })
	all.Wait()
	return nil
}

// due wakes the changes whose time is up. One that is restoring keeps its own time.
func (w *Worker) due(wake func(id string)) error {
	return w.DB.View(func(tx *store.Tx) error {
		open, err := tx.OpenChanges()
		for _, c := range open {
			over := c.Expired(time.Now())
			if c.During != "" {
				run, runErr := tx.Run(c.During)
				over, err = over || run.Closing(), errors.Join(err, runErr)
			}
			if _, begun := w.recall(c.ID); over && !begun && c.State != model.ChangeRestoring {
				wake(c.ID)
			}
		}
		return err
	})
}
