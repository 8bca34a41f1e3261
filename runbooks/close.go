package runbooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// interruption returns the decision that an order or the clock forces, or nil.
func (p *pass) interruption() (d *model.Decision, err error) {
	err = p.Store.View(func(tx *store.Tx) error {
		for kind, outcome := range map[model.OrderKind]model.Outcome{model.OrderStop: model.GivenUp, model.OrderDefer: model.Deferred} {
			order, err := tx.Order(p.run.ID, kind)
			if err != nil {
				return err
			}
			if order != nil {
				d = &model.Decision{Outcome: outcome, By: order.By, Reason: order.Reason, Abort: true}
			}
		}
		return nil
	})
	if d == nil && p.run.Step <= model.StepUpgrade && !time.Now().Before(p.run.Scope.Window.End) {
		d = &model.Decision{Outcome: model.Deferred, Reason: "The window ended."}
	}
	return d, err
}

// close settles the outcome and, in the same commit, orders every change back.
// Sluice aborts an upgrade that it did not start only when a person says so.
func (p *pass) close(d model.Decision) error {
	d.By, d.At = cmp.Or(d.By, model.Sluice), p.run.Step
	d.Abort = d.Outcome != model.Completed && (p.run.Operation.ETag != "" || d.Abort && p.run.Operation.Attached)
	p.run.Decision = d
	why := "The upgrade is complete."
	if d.Outcome != model.Completed {
		why = d.Reason
	}
	return p.next(model.StepRestore, d.Reason, p.withdraw(why), func(tx *store.Tx) error {
		for _, id := range p.run.Changes {
			if _, err := tx.PutOrder(id, model.Order{Kind: model.OrderRestore, By: d.By, Reason: why, At: time.Now().UTC()}); err != nil {
				return err
			}
		}
		return nil
	})
}

// restore stops the operation if it must, and waits for the changes' own workers.
func (p *pass) restore(ctx context.Context) (err error) {
	if p.run.Decision.Abort {
		if p.pool, err = p.pools.read(ctx, p.site, p.run.Pool, p.Poll); err != nil {
			return err
		}
		if p.pool.Busy() && p.run.Operation.Aborted.IsZero() {
			return p.abort(ctx)
		} else if p.pool.State == "Canceling" {
			return p.wait("AKS is stopping the upgrade.")
		}
	}
	changes, err := store.Get(p.Store, (*store.Tx).ChangesByID, p.run.Changes)
	if err != nil {
		return err
	}
	for _, c := range changes {
		if c.State.Open() {
			return p.wait("Restoring %s. %s", c.ID, c.Waiting)
		}
	}
	return p.next(model.StepDecide, "no temporary change is in force.")
}

// abort hits whichever operation is latest, so it first looks that this is the upgrade.
func (p *pass) abort(ctx context.Context) (err error) {
	if p.pool, err = p.pools.read(ctx, p.site, p.run.Pool, 0); err != nil {
		return err
	}
	p.run.Operation.Aborted = time.Now().UTC()
	if !p.upgrading() {
		return p.commit()
	}
	defer p.pools.forget(p.site)
	if err := p.site.Azure.Abort(ctx, p.pool.Name); errors.Is(err, aks.ErrBusy) {
		return p.commit() // It ended first.
	} else if err != nil {
		return err
	}
	return p.commit(announce(p.entry(model.EntryStep, "Aborted the upgrade of %s. Nodes that are done stay on %s.", p.pool.Name, p.run.Scope.Version)))
}

// decide closes the run. A cluster that cannot be read does not keep it open.
func (p *pass) decide(ctx context.Context) error {
	changes, err := store.Get(p.Store, (*store.Tx).ChangesByID, p.run.Changes)
	if err != nil {
		return err
	}
	d := &p.run.Decision
	for _, c := range changes {
		if c.State == model.ChangeSuperseded {
			d.FollowUps = append(d.FollowUps, c.Ending)
		}
		if !c.Applied.IsZero() && c.Fix.Lasting != "" {
			d.FollowUps = append(d.FollowUps, c.Fix.Lasting)
		}
	}
	var writes []write
	if err := p.look(ctx); err != nil {
		d.FollowUps = append(d.FollowUps, fmt.Sprintf("Look at the pool yourself. Sluice could not: %s", prose.Sentence(err.Error())))
	} else {
		keep, err := p.evidence("after")
		if err != nil {
			return err
		}
		writes = append(writes, keep)
		if p.pool.Busy() {
			d.FollowUps = append(d.FollowUps, fmt.Sprintf("Pool %s is still %s. Sluice did not start that, and left it running.", p.pool.Name, p.pool.State))
		} else {
			d.FollowUps = append(d.FollowUps, p.leftovers()...)
		}
	}
	p.run.Closed, p.run.Waiting = time.Now().UTC(), ""
	e := p.entry(model.EntryDecision, "Run %s closed as %s. %s", p.run.ID, d.Outcome, d.Reason)
	e.Actor, e.Outcome, e.Notify = d.By, string(d.Outcome), []string{p.run.Owner.ID}
	// Before the commit, which lets the next run open and turn the watch on again.
	p.site.Follow(false)
	return p.commit(append(writes, announce(e))...)
}
