package runbooks

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/runbooks/window"
)

// makeRoom waits for the window, has the changes that the pool needs applied in the
// plan's order, and waits until each has worked.
func (p *pass) makeRoom(ctx context.Context) error {
	w := p.run.Scope.Window
	checkpoint, _ := window.Checkpoints(p.site.Upgrade, w, p.began)
	switch {
	case !p.early() && !p.run.Operation.Cleared:
		return p.clear(ctx)
	case p.run.Examined.Before(checkpoint) && p.early():
		return p.next(model.StepCapacity, "checking the plan again, ahead of the window.")
	case p.early():
		return p.wait("Approved. The window opens at %s.", prose.Time(w.Start))
	case p.run.Examined.Before(checkpoint):
		return p.next(model.StepCapture, "the window is open. Checking the plan again.")
	case p.run.Guard.Since.IsZero():
		return p.arm()
	}
	if unsound := p.unsoundSignal(); unsound != "" {
		return p.wait("%s", unsound)
	}
	var active []model.Change
	for _, digest := range p.run.Needed {
		switch c := p.planned(digest); {
		case c.State == model.ChangeActive, c.State == model.ChangeKept:
			active = append(active, c)
		case c.State.Open() && c.State != model.ChangeRestoring:
			return p.order(c, model.OrderApply, "", "Applying %s.")
		default:
			return p.giveWay("The plan needs %s, which is not in force. %s", c.ID, c.Ending)
		}
	}
	for _, c := range active {
		lack := change.Lacking(p.snap, c.Fix)
		if lack != "" && p.overdue(slices.MaxFunc([]time.Time{c.Applied, p.run.Since}, time.Time.Compare)) {
			return p.giveWay("%s did not work. %s", c.ID, lack)
		} else if lack != "" {
			return p.wait("%s", lack)
		}
	}
	if err := p.reportEviction(); err != nil {
		return err
	}
	inForce := slices.DeleteFunc(slices.Clone(p.changes), func(c model.Change) bool { return !c.State.Live() })
	return p.next(model.StepUpgrade, prose.Count(len(inForce), "temporary change")+" in force.")
}
