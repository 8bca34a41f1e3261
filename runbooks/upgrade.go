package runbooks

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/health"
)

// upgrade has AKS do the nodes, and watches for a block. Sluice never cordons or drains.
func (p *pass) upgrade(ctx context.Context) error {
	if !p.run.Operation.Running() {
		return p.start(ctx)
	}
	block := p.stalls.Longest(p.stalled(), time.Now().UTC())
	switch {
	case block.Node == "" || time.Since(block.Since) < p.site.Upgrade.Patience.Duration:
		return p.wait("")
	case health.Key(block) == health.Key(p.run.Block):
		e := p.alarm("%s has stood still since %s, and the forecast does not explain it. Look at its events.", block.Node, prose.Time(p.run.Block.Since))
		e.Shell = "kubectl describe node " + block.Node
		return errors.Join(p.tell("unexplained", block.Node, e), p.next(model.StepCapacity, "the block is still there. Looking again."))
	}
	stood := prose.Duration(time.Since(block.Since))
	e := p.nodeEntry(model.EntryBlock, block.Node, "blocked", "The drain of %s has not moved for %s. Still on it: %s.", block.Node, stood, prose.List(block.Pods, 5))
	if e.Notify = []string{p.run.Owner.ID}; len(block.Pods) == 0 {
		e.Text = fmt.Sprintf("New node %s has not become Ready in %s.", block.Node, stood)
	}
	p.run.Block = block
	delete(p.run.Said, "forecast "+p.run.Pool)
	return p.next(model.StepCapture, "the upgrade is blocked.", announce(e))
}

func (p *pass) stalled() []model.Block {
	return health.Stalls(p.snap, p.run.Pool, p.target().done(p.nodes()), p.run.Operation.Cordoned, time.Now())
}

// inheritBlock notes the block that a run was opened to clear. Its patience has
// already run out, for whoever opened it.
func (p *pass) inheritBlock(f model.Forecast) error {
	if !p.run.Operation.Attached || p.run.Approved || p.run.Block.Node != "" || f.Drain != model.Blocked {
		return nil
	}
	block := p.stalls.Longest(p.stalled(), time.Now().UTC())
	if block.Node == "" {
		return nil
	}
	p.run.Block = block
	return p.commit(record(p.nodeEntry(model.EntryBlock, block.Node, "blocked", "The drain of %s was blocked when the run attached.", block.Node)))
}
