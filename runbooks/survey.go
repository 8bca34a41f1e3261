package runbooks

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// survey is all that Sluice does for a cluster between runs: one read of its pools
// now and then, and a forecast ahead of each window.
func (e *engine) survey(ctx context.Context, cluster string) (time.Duration, error) {
	site, err := e.Fleet.Site(cluster)
	if err != nil {
		return 0, err
	}
	if !site.Azure.Spare() {
		return e.poll, nil
	}
	every := e.Config.Azure.Survey.Duration
	pools, _, err := site.Azure.RecentPools(ctx, every/2)
	if err == nil {
		err = e.notice(site, pools)
	}
	if coming := window.Coming(site.Upgrade, time.Now(), 1); len(coming) > 0 {
		last, next := window.Checkpoints(site.Upgrade, coming[0], time.Now())
		if !next.IsZero() {
			every = max(min(every, time.Until(next)), time.Millisecond)
		}
		if err == nil && !last.IsZero() && !next.IsZero() {
			err = e.lookAhead(ctx, site, pools, coming[0], last)
		}
	}
	// Not returned: nobody is waiting, so the next survey is soon enough to try again.
	if err != nil && ctx.Err() == nil {
		e.Log.Warn("survey failed", "cluster", cluster, "error", err)
	}
	return every, nil
}

// openRun returns the cluster's open run, or the zero Run.
func openRun(tx *store.Tx, cluster string) (model.Run, error) {
	open, err := tx.OpenRuns()
	if i := slices.IndexFunc(open, func(r model.Run) bool { return r.Cluster == cluster }); i >= 0 {
		return open[i], err
	}
	return model.Run{}, err
}

// lookAhead forecasts every pool once for each checkpoint, and posts the findings that
// the last forecast did not have. An open run does that for itself.
func (e *engine) lookAhead(ctx context.Context, site *fleet.Site, pools []model.Pool, w model.Window, checkpoint time.Time) error {
	done, due := "ahead/"+site.Name, false
	err := e.Store.View(func(tx *store.Tx) error {
		run, err := openRun(tx, site.Name)
		due = run.ID == "" && tx.Note(done) != checkpoint.String()
		return err
	})
	if !due || err != nil {
		return err
	}
	forecasts, err := Forecasts(ctx, site, pools, pools, "")
	if err != nil {
		return err
	}
	return e.Store.Update(func(tx *store.Tx) error {
		var posts []write
		for i, f := range forecasts {
			note := done + "/" + f.Pool
			known := strings.Split(tx.Note(note), "\n")
			if err := tx.PutNote(note, strings.Join(weighty(f), "\n")); err != nil {
				return err
			}
			f.Findings = slices.DeleteFunc(f.Findings, func(found model.Finding) bool { return slices.Contains(known, found.Name()) })
			if len(weighty(f)) > 0 {
				seen := model.Evidence{Run: "ahead", Label: "ahead", Time: time.Now().UTC(), Pool: pools[i]}
				posts = append(posts, posting(seen, model.Entry{Kind: model.EntryDiagnosis, Cluster: site.Name}, f))
			}
		}
		if len(posts) > 0 {
			posts = slices.Insert(posts, 0, announce(model.Entry{
				Kind: model.EntryStep, Cluster: site.Name, Offers: []model.Offer{{Label: "Check", Command: []string{"check", site.Name}}},
				Text: fmt.Sprintf("The next window of %s opens at %s. The forecast has news for %s.", site.Name, prose.Time(w.Start), prose.Count(len(posts), "pool")),
			}))
		}
		return errors.Join(tx.PutNote(done, checkpoint.String()), together(posts)(tx))
	})
}
