package runbooks

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

// notice announces each upgrade, under way or halted, that no run has followed.
func (e *engine) notice(site *fleet.Site, pools []model.Pool) error {
	// Just after a start, whoever restarted Sluice may be about to attach.
	if time.Since(e.started) < e.Config.Azure.Survey.Duration {
		return nil
	}
	var writes []write
	err := e.Store.View(func(tx *store.Tx) error {
		run, err := openRun(tx, site.Name)
		for _, pool := range pools {
			last, now := tx.Note(sightingNote(site, pool)), sighting(pool)
			if last == now || pool.Busy() && !pool.Upgrading() {
				continue
			}
			writes = append(writes, sighted(site, pool))
			if followed := run.Pool == pool.Name && (run.Operation.Running() || !time.Now().Before(run.Scope.Window.Start)); now != "" && !followed {
				writes = append(writes, announce(unfollowed(site, pool, last, run)))
			}
		}
		return err
	})
	if err != nil || len(writes) == 0 {
		return err
	}
	return e.Store.Update(together(writes))
}

// sighting is the same for as long as a pool is in one upgrade or one halt, and otherwise "".
func sighting(pool model.Pool) string {
	switch {
	case pool.Upgrading():
		return Heading(pool)
	case pool.Halted():
		return digest(pool.State, pool.Version, pool.Failure)
	}
	return ""
}

func sightingNote(site *fleet.Site, pool model.Pool) string {
	return "upgrading/" + site.Name + "/" + pool.Name
}

// sighted notes that the pool's state is no longer news.
func sighted(site *fleet.Site, pool model.Pool) write {
	return func(tx *store.Tx) error { return tx.PutNote(sightingNote(site, pool), sighting(pool)) }
}

// unfollowed offers to take the upgrade over. last is the sighting before this one.
func unfollowed(site *fleet.Site, pool model.Pool, last string, open model.Run) model.Entry {
	e := model.Entry{
		Kind: model.EntryStep, Cluster: site.Name, Object: pool.Ref(), After: Heading(pool), Outside: true,
		Text: fmt.Sprintf("Pool %s in %s is upgrading to %s, and no run is following it.", pool.Name, site.Name, Heading(pool)),
	}
	label := "Attach"
	if pool.Halted() {
		// ARM does not say what kind of operation a halted pool had.
		if label = "Resume"; last == model.NodeImage {
			e.After = last
		}
		e.Text = fmt.Sprintf("The last operation on pool %s in %s ended %s, and no run is following it. %s Any write to the pool resumes it.",
			pool.Name, site.Name, pool.State, failure(pool, nil))
	}
	switch {
	case open.ID != "":
		e.Text += fmt.Sprintf(" To take it over, stop %s first.", open.ID)
	case !site.Approvals.ReadOnly():
		e.Offers = []model.Offer{{Label: label, Command: []string{"upgrade", site.Name, pool.Name, e.After}}}
	}
	return e
}
