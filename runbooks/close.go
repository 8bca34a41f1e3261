package runbooks

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// giveWay closes the run as deferred, to be resumed in another window.
func (p *pass) giveWay(format string, args ...any) error {
	return p.close(model.Decision{Outcome: model.Deferred, Reason: fmt.Sprintf(format, args...)})
}

// close settles the outcome and, in the same commit, orders every change back.
// Sluice aborts an upgrade that it did not start only when a person says so.
func (p *pass) close(d model.Decision, writes ...write) error {
	op := p.run.Operation
	d.By, d.At = cmp.Or(d.By, model.Sluice), p.run.Step
	d.Abort = p.run.Step <= model.StepUpgrade && (op.Asked || d.Abort && op.Attached)
	p.run.Decision, p.run.Guard.Concern = d, ""
	why := "The upgrade is complete."
	if d.Outcome != model.Completed {
		why = d.Reason
	}
	return p.next(model.StepRestore, d.Reason, append(writes, p.withdraw(why), func(tx *store.Tx) error {
		for _, id := range p.run.Changes {
			if _, err := tx.PutOrder(id, model.Order{Kind: model.OrderRestore, By: d.By, Reason: why, At: time.Now().UTC()}); err != nil {
				return err
			}
		}
		longer, err := extension(tx, p.run.ID)
		if longer.ID == "" {
			return err
		}
		return approval.Withdraw(tx, longer.ID, why)
	})...)
}

// restore stops the operation if it must, and waits for the changes' own workers.
func (p *pass) restore(ctx context.Context) error {
	// Extra replicas wait for the drain, so someone else's upgrade can keep a run open.
	if p.run.Lingering() {
		in, err := store.Get(p.Store, inbox, p.run.ID)
		if err != nil {
			return err
		}
		p.run.Decision.Abort = in.stop != nil
	}
	if p.run.Decision.Abort {
		if stopped, err := p.abort(ctx); model.Refused(err) {
			p.run.Decision.Abort, p.run.Operation.Aborting = false, true
			e := p.alarm("Sluice could not abort the upgrade, so do it by hand. %v", err)
			e.Shell = p.abortCommand()
			return p.commit(announce(e))
		} else if !stopped {
			return err
		}
	}
	for _, c := range p.changes {
		// A parked change waits for the next approved PUT, which only a later run can send.
		if c.State.Open() && !c.Parked {
			return p.wait("Restoring %s. %s", c.ID, c.Waiting)
		}
	}
	return p.next(model.StepDecide, "every change that can go back now has.")
}
