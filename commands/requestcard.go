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
	confirms := view.List(each(r.Accept, plainItem))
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

// ticket is a request's approval ID, as a link if the change system has one.
func ticket(r model.Request) view.Span {
	if r.Ticket != "" {
		return view.Link(r.ApprovalID, r.Ticket)
	}
	return view.Code(r.ApprovalID)
}

func requestFacts(r model.Request, reason string) view.Facts {
	all := []view.Fact{fact("Asked by", r.Requester), fact("Reason", reason)}
	if len(r.Approvals) > 0 {
		all = append(all, fact("Approved by", view.T("{}, under {}", prose.List(r.Approvers(), 5), ticket(r))))
	} else {
		all = append(all, fact("Ticket", ticket(r)))
	}
	switch r.State {
	case model.RequestPending:
		if r.Needed > 1 {
			all = append(all, fact("Approvals", view.T("{} of {}", len(r.Approvals), r.Needed)))
		}
		all = append(all, fact("If nobody answers", view.T("It lapses {}. {}", view.Time(r.Lapses), r.Otherwise)))
	case model.RequestDenied:
		all = append(all, fact("Denied by", view.T("{}: {}", r.ClosedBy, r.Reason)))
	case model.RequestWithdrawn:
		all = append(all, fact("Withdrawn", r.Reason))
	}
	return facts(all...)
}

// requestItem is a pending request in a list of them.
func requestItem(r model.Request) view.Item {
	detail := view.T("Asked by {}. It lapses {}.", r.Requester, view.Time(r.Lapses))
	if n := len(r.Changes); n > 0 {
		detail = view.T("With {}. {}", prose.Count(n, "temporary change"), detail)
	}
	return view.Item{Tone: view.Warn, Text: view.T("{} {}", view.Strong(r.ID), prose.Sentence(r.Title)), Detail: []view.Text{detail}}
}
