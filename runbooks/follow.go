package runbooks

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/health"
)

// follow keeps up with AKS, whichever step the run is in: AKS does not wait for an
// approval. It reports whether it moved the run.
func (p *pass) follow() (bool, error) {
	op := &p.run.Operation
	switch {
	case p.run.Step == model.StepScope:
		return false, nil
	case op.Running():
	// AKS may accept a request, and fail it before the pool shows the new version.
	case op.Asked && (op.ETag != p.pool.ETag || p.pool.Upgrading()) && (p.heading() || p.pool.Halted()):
		return true, p.begin(p.entry(model.EntryStep, "AKS is upgrading %s to %s.", p.pool.Name, destination(p.run)))
	case !op.Asked && p.upgrading():
		e := p.entry(model.EntryStep, "Attached to the upgrade of %s that was started outside Sluice.", p.pool.Name)
		op.Attached, e.Outside = true, true
		p.countNodes()
		return true, p.begin(e)
	default:
		return false, nil
	}
	if err := p.track(); err != nil || p.run.Step > model.StepUpgrade {
		return false, err
	}
	switch {
	case p.pool.Busy():
		return false, p.reportRestart()
	case !p.pool.Halted():
		p.run.Block = model.Block{}
		return true, p.next(model.StepValidate, "AKS has done every node.", p.withdraw("The upgrade finished without it."))
	}
	ended := fmt.Sprintf("The upgrade of %s ended %s. %s", p.pool.Name, p.pool.State, failure(p.pool, p.nodes()))
	if p.pool.State == "Failed" && !p.run.Approved {
		// A drain can time out while its fix waits for approval, and that approval covers a resume.
		e := p.entry(model.EntryStep, "%s Once the run is approved, Sluice resumes it.", ended)
		*op, p.run.Block, p.run.Progress.Draining, e.Outside = model.Operation{Image: op.Image, Minutes: op.Minutes}, model.Block{}, nil, true
		p.run.Examined = time.Time{} // The failure may have left a node quarantined.
		return true, p.commit(announce(e))
	}
	op.Asked = false // There is nothing to abort, and the next operation will be someone else's.
	return true, p.giveWay("%s", ended)
}

// failure says why a pool has halted.
func failure(pool model.Pool, nodes []*snapshot.Node) string {
	switch {
	case pool.Failure != "":
		return aks.Diagnose(pool.Failure)
	case slices.ContainsFunc(nodes, (*snapshot.Node).Quarantined):
		return "AKS quarantined the nodes that would not drain."
	}
	return "Azure gives no reason. The activity log shows whether someone aborted it."
}

func (p *pass) begin(e model.Entry) error {
	op := &p.run.Operation
	if op.Started, p.run.Waiting = time.Now().UTC(), ""; op.Minutes > 0 {
		p.run.Progress.Ends = op.Started.Add(time.Duration(op.Minutes) * time.Minute)
	}
	return p.commit(announce(e))
}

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

// track reads progress from the nodes, and records each one as it comes back.
func (p *pass) track() error {
	progress, op := &p.run.Progress, p.run.Operation
	var writes []write
	progress.Left = slices.DeleteFunc(progress.Left, func(name string) bool {
		if n := p.snap.Node(name); n == nil || !p.target().has(n) || !n.Ready() {
			return false
		}
		progress.Done++
		writes = append(writes, record(p.nodeEntry(model.EntryNode, name, "upgraded",
			"%s is upgraded: %d of %s in %s.%s", name, progress.Done, prose.Count(progress.Total, "node"), p.pool.Name, p.margin())))
		return true
	})
	if len(writes) > 0 {
		each := time.Since(op.Started) / time.Duration(progress.Done-progress.Before)
		progress.Ends = time.Now().UTC().Add(each * time.Duration(len(progress.Left)))
	}
	var draining []string
	for _, n := range p.nodes() {
		if !health.Draining(p.snap, n, op.Cordoned) {
			continue
		}
		if draining = append(draining, n.Name); !slices.Contains(progress.Draining, n.Name) {
			writes = append(writes, record(p.nodeEntry(model.EntryNode, n.Name, "draining", "%s is being drained.", n.Name)))
		}
	}
	if block := p.run.Block; block.Node != "" && !slices.ContainsFunc(p.stalled(), func(b model.Block) bool { return health.Key(b) == health.Key(block) }) {
		p.run.Block, p.rest = model.Block{}, time.Time{}
		writes = append(writes, record(p.nodeEntry(model.EntryBlock, block.Node, "cleared", "%s is no longer blocked.", block.Node)))
	}
	if len(writes) == 0 && slices.Equal(draining, progress.Draining) {
		return nil
	}
	progress.Draining = draining
	return p.commit(writes...)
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

// reportRestart explains a silence, and shows that it is over.
func (p *pass) reportRestart() error {
	if p.run.Operation.Started.After(p.started) {
		return nil
	}
	return p.tell("restart", p.started.String(), p.entry(model.EntryStep, "Sluice restarted, and is following the upgrade of %s again.", p.pool.Name))
}

// reportEviction speaks before the upgrade starts, since there may be no time after.
func (p *pass) reportEviction() error {
	pod := own(p.site, p.nodes())
	if pod == nil {
		return nil
	}
	return p.tell("eviction", p.run.Pool, p.entry(model.EntryStep, "Sluice's own pod is on %s and will be evicted. Changes stay in force, and it says so here when it is back. "+
		"If it stays away, sluice restore --all puts them back from any terminal.", pod.Node))
}
