package runbooks

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// start asks AKS at most once for each eTag, whatever crashes in between. follow
// sees that it has begun.
func (p *pass) start(ctx context.Context) error {
	op, busy := &p.run.Operation, slices.IndexFunc(p.pools, model.Pool.Busy)
	byTerraform := p.pool.Terraform && op.Image == "" && !p.heading()
	switch {
	case p.finished():
		return p.next(model.StepValidate, p.pool.Name+" is already on the target.")
	case p.overdue(p.run.Since) && !byTerraform:
		op.Cleared = false
		return p.next(model.StepCapacity, "AKS has not started yet, and the plan is old enough to be checked again.")
	case busy >= 0:
		return p.wait("Pool %s is %s. The upgrade starts when that operation ends.", p.pools[busy].Name, p.pools[busy].State)
	case p.resting(), p.justSent(): // ARM allows a pool one PUT a minute.
		return nil
	case byTerraform:
		return p.hold("terraform", "Terraform manages %s, and the room is made. Merge and apply orchestrator_version = %q for that pool. Sluice follows the upgrade once it starts.", p.pool.Name, p.run.Scope.Version)
	}
	first := !op.Asked || op.ETag != p.pool.ETag
	var writes []write
	if first {
		e := p.entry(model.EntryStep, "Asking AKS to upgrade %s to %s.", p.pool.Name, destination(p.run))
		if e.Before, e.After = p.pool.Version, p.run.Scope.Version; op.Image != "" {
			e.Before, e.After = p.pool.NodeImage, op.Image
		}
		op.Asked, op.ETag, op.Cordoned = true, p.pool.ETag, nil
		for _, n := range p.nodes() {
			if n.Cordoned() && !p.pool.Halted() {
				op.Cordoned = append(op.Cordoned, n.Name)
			}
		}
		p.countNodes()
		writes = append(writes, record(e))
	}
	op.Sent = time.Now().UTC()
	if err := p.commit(writes...); err != nil {
		return err
	}
	err := p.send(ctx)
	if first && (model.Refused(err) || errors.Is(err, aks.ErrBusy)) {
		op.Asked = false // It did not land, so whatever runs now is not Sluice's to abort.
	}
	switch {
	case model.Refused(err):
		return p.giveWay("%s", prose.Sentence(err.Error()))
	case errors.Is(err, aks.ErrBusy):
		p.run.Waiting = "Another operation got there first. Sluice will try again."
		return p.commit()
	}
	return err
}

// justSent reports whether the last request to start may still be on its way.
func (p *pass) justSent() bool { return time.Since(p.run.Operation.Sent) < restPolls*p.poll }

func (p *pass) send(ctx context.Context) error {
	pool := p.pool
	for _, c := range p.changes {
		// Its own PUT would have resumed the pool before the room was made.
		if pool.Halted() && c.State == model.ChangeActive && c.Fix.Kind == model.SetSurge && c.Fix.Subject == pool.Ref() {
			pool = pool.With(c.Fix.Patches[0])
		}
	}
	switch {
	case p.run.Operation.Image == "":
		return p.site.Azure.Upgrade(ctx, pool, p.run.Scope.Version)
	case pool.MaxSurge != p.pool.MaxSurge || pool.MaxUnavailable != p.pool.MaxUnavailable:
		return p.site.Azure.Upgrade(ctx, pool, pool.Version)
	}
	return p.site.Azure.UpgradeImage(ctx, pool)
}
