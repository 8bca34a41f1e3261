package runbooks

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// makeRoom has the approved changes applied, in the plan's order, and waits until
// each has worked.
func (p *pass) makeRoom(context.Context) error {
	if start := p.run.Scope.Window.Start; time.Now().Before(start) {
		return p.wait("Approved. The window opens at %s.", prose.Time(start))
	}
	changes, err := store.Get(p.Store, (*store.Tx).ChangesByID, p.run.Changes)
	if err != nil {
		return err
	}
	var active []model.Change
	for _, c := range changes {
		switch {
		case c.Request != p.run.Request:
		case c.State == model.ChangeActive:
			active = append(active, c)
		case c.State.Open() && c.State != model.ChangeRestoring:
			return p.have(c)
		default:
			return p.close(model.Decision{Outcome: model.Deferred, Reason: fmt.Sprintf("The plan needs %s, which is not in force. %s", c.ID, c.Ending)})
		}
	}
	for _, c := range active {
		lack := change.Lacking(p.snap, c.Fix)
		if lack != "" && p.overdue(c.Applied) {
			return p.close(model.Decision{Outcome: model.Deferred, Reason: fmt.Sprintf("%s did not work. %s", c.ID, lack)})
		} else if lack != "" {
			return p.wait("%s", lack)
		}
	}
	return p.next(model.StepUpgrade, prose.Count(len(active), "temporary change")+" in force.")
}

// have tells a change's worker that its time has come.
func (p *pass) have(c model.Change) error {
	applying := fmt.Sprintf("Applying %s.", c.ID)
	if p.run.Waiting == applying {
		return nil
	}
	p.run.Waiting = applying
	return p.commit(func(tx *store.Tx) error {
		_, err := tx.PutOrder(c.ID, model.Order{Kind: model.OrderApply, By: model.Sluice, At: time.Now().UTC()})
		return err
	})
}
