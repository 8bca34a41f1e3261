package runbooks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/store"
)

// Open stores a new run and announces its card. Its worker does the rest.
func Open(db store.DB, run *model.Run) error {
	run.Step, run.Pool, run.Opened = model.StepScope, run.Scope.Pools[0], time.Now().UTC()
	run.Since = run.Opened
	return db.Update(func(tx *store.Tx) error {
		if err := tx.AddRun(run); err != nil {
			return err
		}
		e := (&pass{run: *run}).entry(model.EntryRun, "%s opened run %s to upgrade %s, from %s to %s.",
			run.Requester, run.ID, goal(*run), prose.Time(run.Scope.Window.Start), prose.Time(run.Scope.Window.End))
		if e.Actor, e.After = run.Requester, run.Scope.Version; run.Resumes != "" {
			e.Text += " It resumes " + run.Resumes + "."
		}
		return tx.Announce(e)
	})
}

// goal is what follows the word "upgrade".
func goal(r model.Run) string {
	return fmt.Sprintf("%s in %s to %s", prose.List(r.Scope.Pools, 5), r.Cluster, destination(r))
}

func destination(r model.Run) string {
	if r.Scope.Version == model.NodeImage {
		return "the latest node image"
	}
	return r.Scope.Version
}

// scope fixes the target of the pool in hand, and says what must come before it.
func (p *pass) scope(ctx context.Context) error {
	if p.resting() {
		return nil
	}
	nodes := p.nodes()
	if len(nodes) == 0 && p.pool.Count > 0 && !p.pool.Busy() {
		return p.hold("nodes", "The cluster shows no node of pool %s. Check that Sluice's kubeconfig points at %s, and that the cluster is running.", p.pool.Name, p.run.Cluster)
	}
	to, err := targetOf(ctx, p.site, p.pool, p.run.Scope.Version)
	if err != nil {
		return err
	}
	p.run.Operation.Image = to.image
	switch {
	case p.finished():
		return p.next(model.StepValidate, p.pool.Name+" is already on the target.")
	case !p.upgrading() && len(p.run.Done) == 0:
		if err := p.announceControlPlane(ctx); err != nil {
			return err
		}
	}
	return p.next(model.StepCapture, fmt.Sprintf("%s to %s, with %s as rollback owner.", p.pool.Name, destination(p.run), p.run.Owner))
}

// overtaken ends a run whose pool someone else has taken elsewhere while it waited.
func (p *pass) overtaken() (model.Decision, bool) {
	op, image := p.run.Operation, p.run.Scope.Version == model.NodeImage
	switch {
	case op.Asked, op.Running(), p.pool.Busy(), p.run.Step > model.StepUpgrade:
	case image && slices.ContainsFunc(p.nodes(), func(n *snapshot.Node) bool { return n.Version() != p.pool.Version }):
		reason := fmt.Sprintf("Pool %s has an unfinished upgrade to %s, which a new image would resume. Finish that first.", p.pool.Name, p.pool.Version)
		return model.Decision{Outcome: model.Deferred, Reason: reason}, true
	case !image && model.CompareVersions(p.pool.Version, p.run.Scope.Version) > 0:
		return model.Decision{Outcome: model.GivenUp, Reason: fmt.Sprintf("Pool %s has since gone on to %s.", p.pool.Name, p.pool.Version)}, true
	}
	return model.Decision{}, false
}
