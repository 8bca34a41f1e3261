package runbooks

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// upgrade has AKS do the nodes, and watches. Sluice never cordons or drains.
func (p *pass) upgrade(ctx context.Context) error {
	if p.run.Operation.Started.IsZero() {
		return p.start(ctx)
	}
	block := p.blockNow()
	switch {
	case block.Node != p.run.Block.Node || !slices.Equal(block.Pods, p.run.Block.Pods):
		p.run.Block = block
		return p.commit()
	case block.Node == "" || p.run.Block.Diagnosed || time.Since(p.run.Block.Since) < p.site.Upgrade.Patience.Duration:
		return p.wait("")
	}
	p.run.Block.Diagnosed, p.run.Diagnosis = true, ""
	e := p.entry(model.EntryBlock, "The drain of %s has not moved for %s. Still on it: %s.",
		block.Node, prose.Duration(time.Since(p.run.Block.Since)), prose.List(block.Pods, 5))
	e.Notify = []string{p.run.Owner.ID}
	return p.next(model.StepCapture, "the drain is blocked.", announce(e))
}

// start sends the PUT at most once for each eTag, whatever crashes in between.
func (p *pass) start(ctx context.Context) (err error) {
	if p.pool, err = p.pools.read(ctx, p.site, p.run.Pool, 0); err != nil {
		return err
	}
	op, onTarget := &p.run.Operation, p.pool.Version == p.run.Scope.Version
	switch {
	case op.ETag != "" && op.ETag != p.pool.ETag && onTarget:
		op.Started = time.Now().UTC()
		return p.commit(announce(p.entry(model.EntryStep, "AKS is upgrading %s to %s.", p.pool.Name, p.run.Scope.Version)))
	case onTarget && !p.pool.Halted() && (p.upgrading() || !p.pool.Busy()):
		op.Started = time.Now().UTC()
		if op.Attached {
			return p.commit()
		}
		return p.commit(p.attach())
	case p.pool.Busy():
		return p.wait("Pool %s is %s. The upgrade starts when that operation ends.", p.pool.Name, p.pool.State)
	case op.ETag != p.pool.ETag:
		*op = model.Operation{ETag: p.pool.ETag}
		e := p.entry(model.EntryStep, "Asking AKS to upgrade %s to %s.", p.pool.Name, p.run.Scope.Version)
		e.Before, e.After = p.pool.Version, p.run.Scope.Version
		if err := p.commit(record(e)); err != nil {
			return err
		}
	}
	defer p.pools.forget(p.site)
	if err = p.site.Azure.Upgrade(ctx, p.pool, p.run.Scope.Version); model.Refused(err) {
		return p.close(model.Decision{Outcome: model.Deferred, Reason: prose.Sentence(err.Error())})
	}
	return err
}

// follow keeps up with an operation under way, whichever step the run is in: AKS
// does not wait for an approval. It reports whether it moved the run.
func (p *pass) follow() (bool, error) {
	op := p.run.Operation
	if p.run.Step > model.StepUpgrade || !op.Attached && op.Started.IsZero() {
		return false, nil
	}
	if progress := p.progressNow(); progress != p.run.Progress {
		var writes []write
		if progress.Done > p.run.Progress.Done {
			writes = append(writes, record(p.entry(model.EntryNode, "%d of %s in %s upgraded.", progress.Done, prose.Count(progress.Total, "node"), p.pool.Name)))
		}
		p.run.Progress = progress
		if err := p.commit(writes...); err != nil {
			return false, err
		}
	}
	switch {
	case p.pool.Busy():
		return false, nil
	case !p.pool.Halted():
		p.run.Block = model.Block{}
		return true, p.next(model.StepValidate, "AKS has done every node.", p.withdraw("The upgrade finished without it."))
	case op.Started.IsZero():
		return false, nil // It halted before the run reached it. Approval will resume it.
	}
	return true, p.close(model.Decision{Outcome: model.Deferred, Reason: prose.Sentence("The AKS operation ended " + p.pool.State + ". " + p.pool.Failure)})
}

func (p *pass) progressNow() model.Progress {
	progress := model.Progress{Total: p.pool.Count, Done: p.pool.Count}
	for _, n := range p.snap.Pool(p.pool.Name) {
		if n.Version() != p.run.Scope.Version {
			progress.Done = max(progress.Done-1, 0)
		}
		if draining(n) {
			progress.Draining = n.Name
		}
	}
	return progress
}

func draining(n *snapshot.Node) bool { return n.Cordoned() && !n.Quarantined() }

// blockNow finds a cordoned node that still has pods to lose. It is a block only
// once those have stayed the same for the configured patience.
func (p *pass) blockNow() model.Block {
	for _, n := range p.snap.Pool(p.pool.Name) {
		block := model.Block{Node: n.Name, Since: time.Now().UTC()}
		for _, pod := range n.Pods {
			if draining(n) && pod.Drainable() {
				block.Pods = append(block.Pods, pod.Ref().Path())
			}
		}
		if len(block.Pods) > 0 {
			return block
		}
	}
	return model.Block{}
}

// withdraw takes back the run's request, if one is pending.
func (p *pass) withdraw(why string) write {
	return func(tx *store.Tx) error {
		if p.run.Request == "" {
			return nil
		}
		return approval.Withdraw(tx, p.run.Request, why)
	}
}
