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

// abort reports whether there is nothing more to wait for. The call hits whichever
// operation is latest, so it is sent only on a fresh look that this is the upgrade.
func (p *pass) abort(ctx context.Context) (bool, error) {
	op := &p.run.Operation
	if err := p.readPools(ctx, p.poll); err != nil {
		return false, err
	}
	if !op.Aborted.IsZero() {
		if (p.upgrading() || p.pool.State == "Canceling") && !p.overdue(op.Aborted) {
			return false, p.wait("AKS is stopping the upgrade.")
		}
		return true, nil
	}
	if !p.upgrading() && !op.Running() && !op.Aborting && p.justSent() {
		return false, p.wait("Waiting to see whether AKS took the request to start.")
	}
	if err := p.readPools(ctx, 0); err != nil {
		return false, err
	}
	if p.upgrading() {
		if err := p.sendAbort(ctx); err != nil {
			return false, err
		}
	} else if !op.Aborting || !p.pool.Busy() && !p.pool.Halted() {
		op.Aborted = time.Now().UTC() // It ended by itself.
		return false, p.commit()
	}
	op.Aborted = time.Now().UTC()
	return false, p.commit(announce(p.entry(model.EntryStep, "Aborted the upgrade of %s. Nodes that are done stay on %s.", p.pool.Name, destination(p.run))))
}

// sendAbort fails with aks.ErrBusy if the upgrade ended first, which the next look shows.
func (p *pass) sendAbort(ctx context.Context) error {
	if op := &p.run.Operation; !op.Aborting {
		op.Aborting = true
		if err := p.commit(record(p.entry(model.EntryStep, "Asking AKS to abort the upgrade of %s.", p.pool.Name))); err != nil {
			return err
		}
	}
	return p.site.Azure.Abort(ctx, p.pool.Name)
}

func (p *pass) abortCommand() string {
	return fmt.Sprintf("az aks nodepool operation-abort %s --name %s", p.site.Azure.Flags(), p.run.Pool)
}
