package runbooks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// approve waits for the answer to the latest request.
func (p *pass) approve(ctx context.Context) error {
	request, err := store.Get(p.Store, (*store.Tx).Request, p.run.Request)
	if err != nil {
		return err
	}
	switch request.State {
	case model.RequestPending:
		return p.reconsider(ctx, request)
	case model.RequestDenied:
		return p.close(model.Decision{Outcome: model.GivenUp, By: request.ClosedBy, Reason: fmt.Sprintf("%s was denied: %s", request.ID, prose.Sentence(request.Reason))})
	case model.RequestLapsed, model.RequestWithdrawn:
		return p.giveWay("Nobody answered %s.", request.ID)
	}
	if p.run.ApprovalID = request.ApprovalID; !p.run.Approved {
		p.run.Approved, p.run.Approvers = true, request.Approvers()
	}
	for _, found := range request.Findings {
		if p.run.Accepted = append(p.run.Accepted, found.Name()); found.Effect == model.Outage {
			p.run.Outages = append(p.run.Outages, found.Object)
		}
	}
	done := fmt.Sprintf("%s was approved by %s.", request.ID, prose.List(request.Approvers(), 5))
	if !p.early() && time.Since(p.run.Examined) > p.site.Upgrade.Settle.Duration {
		return p.next(model.StepCapacity, done+" The plan is old enough to be checked again.")
	}
	return p.next(model.StepMakeRoom, done)
}

// reconsider takes back a request once nothing on it has been needed for a while.
// One that is partly needed stands: a card that kept changing could not be answered.
func (p *pass) reconsider(ctx context.Context, request model.Request) error {
	const waiting = "Waiting for an approver to answer %s."
	if p.snap == nil || p.resting() || len(request.Changes)+len(request.Findings) == 0 {
		return p.wait(waiting, request.ID)
	}
	forecasts, err := p.forecasts(ctx)
	if err != nil {
		return err
	}
	w, err := p.wants(forecasts)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(request.Findings, w.has) || slices.ContainsFunc(w.fixes, func(fix model.Fix) bool { return p.planned(fixDigest(fix)).Request == request.ID }) {
		p.needless = nil
	} else if p.needless.Tick(time.Now(), request.ID); time.Since(p.needless[request.ID]) >= p.site.Upgrade.Patience.Duration {
		return p.next(model.StepCapacity, "nothing on "+request.ID+" is needed any more.", p.withdraw("The cluster has changed, and it is no longer needed."))
	}
	return p.pause(waiting, request.ID)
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
