package runbooks

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/health"
)

// countNodes notes which nodes are to be done. From then on surge nodes, which are
// on the target from birth, cannot pass for progress.
func (p *pass) countNodes() {
	var left []string
	for _, n := range slices.DeleteFunc(p.nodes(), p.target().has) {
		left = append(left, n.Name)
	}
	total := max(p.pool.Count, len(left))
	p.run.Progress = model.Progress{Total: total, Done: total - len(left), Before: total - len(left), Left: left}
}

// track reads progress from the nodes, and records what has become of each.
func (p *pass) track() error {
	before := digest(p.run.Progress.Draining, p.run.Block)
	writes := slices.Concat(p.trackDone(), p.trackDrains(), p.trackBlock())
	if len(writes) == 0 && digest(p.run.Progress.Draining, p.run.Block) == before {
		return nil
	}
	return p.commit(writes...)
}

func (p *pass) trackDone() (writes []write) {
	progress := &p.run.Progress
	progress.Left = slices.DeleteFunc(progress.Left, func(name string) bool {
		if n := p.snap.Node(name); n == nil || !p.target().has(n) || !n.Ready() {
			return false
		}
		progress.Done++
		writes = append(writes, record(p.nodeEntry(model.EntryNode, name, model.OutcomeUpgraded,
			"%s is upgraded: %d of %s in %s.%s", name, progress.Done, prose.Count(progress.Total, "node"), p.pool.Name, p.margin())))
		return true
	})
	if len(writes) > 0 {
		each := time.Since(p.run.Operation.Started) / time.Duration(progress.Done-progress.Before)
		progress.Ends = time.Now().UTC().Add(each * time.Duration(len(progress.Left)))
	}
	return writes
}

func (p *pass) trackDrains() (writes []write) {
	var draining []string
	for _, n := range p.nodes() {
		switch known := slices.Contains(p.run.Progress.Draining, n.Name); {
		case health.Draining(p.snap, n, p.run.Operation.Cordoned):
			if draining = append(draining, n.Name); !known {
				writes = append(writes, record(p.nodeEntry(model.EntryNode, n.Name, "draining", "%s is being drained.", n.Name)))
			}
		case known && n.Quarantined():
			e := p.nodeEntry(model.EntryBlock, n.Name, "quarantined",
				"AKS gave up draining %s and quarantined it. The upgrade goes on while it has surge nodes to spare, and cannot complete.", n.Name)
			e.Notify = []string{p.run.Owner.ID}
			writes = append(writes, announce(e))
		}
	}
	p.run.Progress.Draining = draining
	return writes
}

// trackBlock lets go of a block that is no longer there.
func (p *pass) trackBlock() []write {
	block := p.run.Block
	if block.Node == "" || slices.ContainsFunc(p.stalled(), func(b model.Block) bool { return health.Key(b) == health.Key(block) }) {
		return nil
	}
	p.run.Block, p.rest = model.Block{}, time.Time{}
	// When a drain times out, AKS quarantines the node or uncordons it.
	if n := p.snap.Node(block.Node); n != nil && !p.target().has(n) && (n.Quarantined() || !n.Cordoned()) {
		return nil
	}
	return []write{record(p.nodeEntry(model.EntryBlock, block.Node, model.OutcomeCleared, "%s is no longer blocked.", block.Node))}
}

func (p *pass) nodeEntry(kind model.EntryKind, node, outcome, format string, args ...any) model.Entry {
	e := p.entry(kind, format, args...)
	e.Object, e.Outcome = model.Ref{Kind: model.KindNode, Name: node}, outcome
	return e
}

// margin says how the budgets that the plan opened stand for the next eviction.
func (p *pass) margin() (text string) {
	for _, c := range p.changes {
		for _, ref := range c.Fix.Opens {
			if b := p.snap.Budget(ref); b != nil && c.State == model.ChangeActive {
				ready := snapshot.Healthy(b.Pods)
				text += fmt.Sprintf(" %s has %d Ready on %s, and allows %s.", ref.Path(), len(ready), prose.Count(snapshot.NodesOf(ready), "node"), prose.Count(b.Status.DisruptionsAllowed, "disruption"))
			}
		}
	}
	return text
}
