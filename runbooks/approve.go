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

// ask puts the upgrade, the plan and what the plan cannot fix on one card.
func (p *pass) ask(fixes []model.Fix, unaccepted []model.Finding) error {
	window := p.run.Scope.Window
	lapses := slices.MaxFunc([]time.Time{time.Now().UTC(), window.Start}, time.Time.Compare).Add(p.site.Approvals.Lapse.Duration)
	request := model.Request{
		Run: p.run.ID, Requester: p.run.Requester, ApprovalID: p.run.ApprovalID, Findings: unaccepted,
		Title:     fmt.Sprintf("Unblock the upgrade of %s in %s", p.run.Pool, p.run.Cluster),
		Otherwise: "Nothing is changed, and the run is deferred.",
		Lapses:    slices.MinFunc([]time.Time{lapses, window.End}, time.Time.Compare),
	}
	if !p.run.Approved {
		request.Upgrade = &p.run.Scope
		request.Title = "Upgrade " + goal(p.run)
	}
	changes := make([]model.Change, len(fixes))
	for i, fix := range fixes {
		changes[i] = model.Change{Fix: fix, Owner: p.run.Owner, Expires: window.End, Reason: "To upgrade " + goal(p.run) + "."}
	}
	before := p.run
	err := p.next(model.StepApprove, "the plan has "+prose.Count(len(fixes), "temporary change")+".", func(tx *store.Tx) error {
		err := approval.Ask(tx, p.site.Cluster, &request, changes)
		p.run.Request = request.ID
		for _, c := range changes {
			p.run.Changes = append(p.run.Changes, c.ID)
		}
		return err
	})
	if model.Refused(err) {
		p.run = before
		return p.wait("The drain needs a second change where one is already in force, so it is safer to defer. %v", err)
	}
	return err
}

// approve waits for the answer to the latest request.
func (p *pass) approve(context.Context) error {
	request, err := store.Get(p.Store, (*store.Tx).Request, p.run.Request)
	if err != nil {
		return err
	}
	switch request.State {
	case model.RequestPending:
		return p.wait("Waiting for an approver to answer %s.", request.ID)
	case model.RequestDenied:
		return p.close(model.Decision{Outcome: model.GivenUp, By: request.ClosedBy, Reason: fmt.Sprintf("%s was denied: %s", request.ID, prose.Sentence(request.Reason))})
	case model.RequestLapsed, model.RequestWithdrawn:
		return p.close(model.Decision{Outcome: model.Deferred, Reason: fmt.Sprintf("Nobody answered %s.", request.ID)})
	}
	p.run.Approved, p.run.Block = true, model.Block{}
	p.run.ApprovalID = request.ApprovalID
	for _, found := range request.Findings {
		p.run.Accepted = append(p.run.Accepted, found.Name())
	}
	return p.next(model.StepMakeRoom, fmt.Sprintf("%s was approved by %s.", request.ID, prose.List(request.Approvers(), 5)))
}
