package commands

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

const inputAccept = "accept"

func approvalVerbs() []Verb {
	request := Param{Name: "request", Help: "the request's ID, such as A-3"}
	return []Verb{
		{Name: "approve", Summary: "Approve a request", On: Button, Args: []Param{request, {Name: approval.InputID, Help: "the approval ID", Optional: true}}, run: (*Service).approve},
		{Name: "deny", Summary: "Deny a request", On: Button, Args: []Param{request, reasonParam}, run: (*Service).deny},
	}
}

// findRequest finds a request, and notes that the call is about it.
func (s *Service) findRequest(c *Call, id string) (model.Request, error) {
	r, err := store.Get(s.Store, (*store.Tx).Request, id)
	c.about.Cluster, c.about.Run, c.about.Request = r.Cluster, r.Run, r.ID
	return r, err
}

// approve opens the form on a click, and approves when that is submitted. The
// person is checked both times.
func (s *Service) approve(ctx context.Context, c *Call) (Reply, error) {
	r, err := s.findRequest(c, c.Values["request"])
	if err != nil {
		return Reply{}, err
	}
	statement := acceptance(r)
	if c.Submitted {
		if statement != "" && c.Values[inputAccept] == "" {
			return Reply{}, model.RefuseInput(inputAccept, "Tick this to approve, or deny the request.")
		}
		return Reply{}, s.Desk.Approve(ctx, r, c.By.ID, c.Values[approval.InputID])
	}
	if _, err := s.Desk.Approver(ctx, r, c.By.ID); err != nil {
		return Reply{}, err
	}
	card, err := store.Get(s.Store, requestCard, r.ID)
	form := &view.Form{
		Title: "Approve " + r.ID, Submit: "Approve", Command: c.command(), Intro: view.View{Lead: card.Lead, Blocks: card.Blocks},
		Inputs: []view.Input{{Name: approval.InputID, Label: "Approval ID", Hint: "The change ticket's ID", Initial: cmp.Or(c.Values[approval.InputID], r.ApprovalID)}},
	}
	if statement != "" {
		form.Inputs = append(form.Inputs, view.Input{Name: inputAccept, Label: "Confirm", Check: statement})
	}
	return Reply{Form: form}, err
}

// acceptance is the text of the tick box, or "" if there is nothing to accept.
func acceptance(r model.Request) string {
	if len(r.Accept)+len(r.Findings) > 0 {
		return "I confirm what is listed under “Approving confirms”"
	}
	return ""
}

func (s *Service) deny(ctx context.Context, c *Call) (Reply, error) {
	r, err := s.findRequest(c, c.Values["request"])
	if err != nil {
		return Reply{}, err
	}
	if c.Submitted {
		if c.Values["reason"] == "" {
			return Reply{}, model.RefuseInput("reason", "Say why, so that the requester knows what to do next.")
		}
		return Reply{}, s.Desk.Deny(ctx, r, c.By.ID, c.Values["reason"])
	}
	_, err = s.Desk.Denier(ctx, r, c.By.ID)
	return Reply{Form: &view.Form{
		Title: "Deny " + r.ID, Submit: "Deny", Command: c.command(), Intro: view.Say(view.Plain, "{}.", r.Title),
		Inputs: []view.Input{{Name: "reason", Label: "Reason", Hint: "The requester sees this, and it goes on the record", Initial: c.Values["reason"]}},
	}}, err
}
