package commands

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// requestCard answers an approver's questions in the order they ask them: what
// changes, for how long, at what cost, who asked, and what if nobody answers.
func requestCard(tx *store.Tx, id string) (view.View, error) {
	r, err := tx.Request(id)
	if err != nil {
		return view.View{}, err
	}
	v := view.View{Lead: view.T("{}.", r.Title)}
	v.Tone, v.Title = requestHeading(r)
	if r.Upgrade != nil {
		v.Add(view.Facts{{Label: "Window", Value: windowText(r.Upgrade.Window)}})
	}
	var reason string
	var downtime []string
	for _, f := range r.Findings {
		if f.Effect == model.Outage {
			downtime = append(downtime, f.Object.Path())
		}
	}
	for i, grant := range slices.Concat(r.Changes, r.Amends) {
		c, err := tx.Change(grant.Change)
		if err != nil {
			return v, err
		}
		line := changeItem(c).Text
		if strings.HasPrefix(r.Title, c.Fix.Summary) {
			line = view.T("{} · {}", view.Strong(c.ID), changeState(c))
		}
		v.Add(view.Paragraph(line))
		if i >= len(r.Changes) && r.State == model.RequestPending && !grant.Keep {
			v.Add(view.Facts{{Label: "New expiry", Value: view.T("{}", view.Time(grant.Expires))}})
		}
		v.Add(diffs(c.Fix)...)
		if !grant.Keep {
			v.Add(route(c.Fix)...)
		}
		if c.Fix.Downtime {
			downtime = append(downtime, c.Fix.Subject.Path())
		}
		if r.Run == "" {
			reason = c.Reason
		}
	}
	if len(downtime) > 0 {
		v.Add(view.Facts{{Label: "Downtime", Value: view.T("{}, for {}", view.Strong("Yes"), prose.List(downtime, 5))}})
	} else if len(r.Amends) == 0 {
		v.Add(view.Facts{{Label: "Downtime", Value: view.T("None expected")}})
	}
	var confirms view.List
	for _, statement := range r.Accept {
		confirms = append(confirms, view.Item{Text: view.T("{}", statement)})
	}
	for _, f := range r.Findings {
		confirms = append(confirms, view.Item{Tone: effectTone(f.Effect), Text: view.T("Going ahead despite {}: {}", view.Code(f.Name()), f.Summary)})
	}
	if len(confirms) > 0 && r.State == model.RequestApproved {
		v.Add(view.Heading("The approval confirmed"), confirms)
	} else if len(confirms) > 0 {
		v.Add(view.Heading("Approving confirms"), confirms)
	}
	v.Add(requestFacts(r, reason))
	if r.State == model.RequestPending {
		v.Actions = []view.Action{
			{Label: "Approve", Command: []string{"approve", r.ID}, Tone: view.Good},
			{Label: "Deny", Command: []string{"deny", r.ID}, Tone: view.Bad},
		}
	}
	return v, nil
}

func requestHeading(r model.Request) (view.Tone, string) {
	switch r.State {
	case model.RequestPending:
		return view.Warn, "Approval needed · " + r.ID
	case model.RequestApproved:
		return view.Good, "Approved · " + r.ID
	case model.RequestDenied:
		return view.Bad, "Denied · " + r.ID
	}
	return view.Pending, capital(string(r.State)) + " · " + r.ID
}

func requestFacts(r model.Request, reason string) view.Facts {
	facts := view.Facts{{Label: "Asked by", Value: view.T("{}", r.Requester)}}
	if reason != "" {
		facts = append(facts, view.Fact{Label: "Reason", Value: view.T("{}", reason)})
	}
	ticket := view.Code(r.ApprovalID)
	if r.Ticket != "" {
		ticket = view.Link(r.ApprovalID, r.Ticket)
	}
	if len(r.Approvals) > 0 {
		facts = append(facts, view.Fact{Label: "Approved by", Value: view.T("{}, under {}", prose.List(r.Approvers(), 5), ticket)})
	} else if r.ApprovalID != "" {
		facts = append(facts, view.Fact{Label: "Ticket", Value: view.T("{}", ticket)})
	}
	switch r.State {
	case model.RequestPending:
		if r.Needed > 1 {
			facts = append(facts, view.Fact{Label: "Approvals", Value: view.T("{} of {}", len(r.Approvals), r.Needed)})
		}
		facts = append(facts, view.Fact{Label: "If nobody answers", Value: view.T("It lapses {}. {}", view.Time(r.Lapses), r.Otherwise)})
	case model.RequestDenied:
		facts = append(facts, view.Fact{Label: "Denied by", Value: view.T("{}: {}", r.ClosedBy, r.Reason)})
	case model.RequestWithdrawn:
		facts = append(facts, view.Fact{Label: "Withdrawn", Value: view.T("{}", r.Reason)})
	}
	return facts
}

// requestItem is a pending request in a list of them.
func requestItem(r model.Request) view.Item {
	detail := view.T("Asked by {}. It lapses {}.", r.Requester, view.Time(r.Lapses))
	if n := len(r.Changes); n > 0 {
		detail = view.T("With {}. {}", prose.Count(n, "temporary change"), detail)
	}
	return view.Item{Tone: view.Warn, Text: view.T("{} {}", view.Strong(r.ID), prose.Sentence(r.Title)), Detail: []view.Text{detail}}
}
