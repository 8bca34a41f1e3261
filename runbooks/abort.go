package runbooks

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// abort reports whether there is nothing more to wait for. The call hits whichever
// operation is latest, so it is sent only on a fresh look that this is the upgrade.
func (p *pass) abort(ctx context.Context) (bool, error) {
	op := &p.run.Operation
	if op.Aborted.IsZero() && !p.abortedAt.IsZero() {
		op.Aborting, op.Aborted = true, p.abortedAt
		return false, p.commit(announce(p.entry(model.EntryStep, "Aborted the upgrade of %s at %s, when the record could not be written.", p.pool.Name, prose.Time(op.Aborted))))
	}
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

// abortUnrecorded stops the upgrade of a run that should close, and cannot because the
// store takes no write. It does so once: an upgrade after that is someone else's.
func (p *pass) abortUnrecorded(ctx context.Context) error {
	if !p.unrecorded || !p.run.Decision.Abort || !p.run.Operation.Aborted.IsZero() || !p.abortedAt.IsZero() {
		return nil
	}
	if err := p.readPools(ctx, 0); err != nil || !p.upgrading() {
		return err
	}
	if err := p.site.Azure.Abort(ctx, p.pool.Name); err != nil {
		return err
	}
	p.abortedAt = time.Now().UTC()
	p.Log.Error("aborted an upgrade, and cannot record it", "run", p.run.ID, "reason", p.run.Decision.Reason)
	return nil
}

func (p *pass) abortCommand() string {
	return fmt.Sprintf("az aks nodepool operation-abort %s --name %s", p.site.Azure.Flags(), p.run.Pool)
}
