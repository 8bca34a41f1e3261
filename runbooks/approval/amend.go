package approval

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

// AskLonger is Ask for a request that moves the expiry of changes to until. It passes
// over those that have ended or already last as long.
func AskLonger(tx *store.Tx, cluster *config.Cluster, r *model.Request, changes []model.Change, until time.Time) error {
	for _, c := range changes {
		if !c.Amendable(time.Now()) || !until.After(c.Expires) {
			continue
		}
		if err := withinLimit(tx, cluster, *r, until); err != nil {
			return err
		}
		r.Amends = append(r.Amends, model.Grant{Change: c.ID, Terms: c.Terms(), Expires: until.UTC()})
	}
	return askAmends(tx, cluster, r)
}

// AskToKeep is Ask for a request that leaves a change's values in place for good.
func AskToKeep(tx *store.Tx, cluster *config.Cluster, r *model.Request, c model.Change) error {
	r.Amends = []model.Grant{{Change: c.ID, Terms: c.Terms(), Expires: c.Expires, Keep: true}}
	return askAmends(tx, cluster, r)
}

// askAmends allows a change one such request at a time, so that no two can cross.
func askAmends(tx *store.Tx, cluster *config.Cluster, r *model.Request) error {
	waiting, err := tx.PendingRequests()
	if err != nil {
		return err
	}
	for _, other := range waiting {
		for _, g := range other.Amends {
			if slices.ContainsFunc(r.Amends, func(mine model.Grant) bool { return mine.Change == g.Change }) {
				return model.Refuse("%s about %s is still waiting. Have it approved or denied first.", other.ID, g.Change)
			}
		}
	}
	return Ask(tx, cluster, r, nil)
}

// amend tells the changes of a request that has just been approved. It refuses one
// that comes too late for all that it asks.
func amend(tx *store.Tx, r model.Request, by model.Person) error {
	for _, g := range r.Amends {
		c, err := tx.Change(g.Change)
		if err != nil {
			return err
		}
		if r.Upgrade == nil && !c.Amendable(time.Now()) {
			return model.Refuse("%s has already ended, so there is nothing to approve. Ask for a new change.", c.ID)
		}
		if err := tx.ReplaceOrder(c.ID, model.Order{Kind: model.OrderAmend, By: by, Request: r.ID, At: time.Now().UTC()}); err != nil {
			return err
		}
	}
	return nil
}
