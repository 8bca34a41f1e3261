package runbooks

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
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
	if !p.abortedAt.IsZero() {
		return true, p.giveWay("A stop condition held while the record could not be written. The log has it.")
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
