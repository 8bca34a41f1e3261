package model

import (
	"slices"
	"time"
)

// RequestState is where a request for approval stands.
type RequestState string

// The states of a request. Only a pending one can move.
const (
	RequestPending   RequestState = "pending"
	RequestApproved  RequestState = "approved"
	RequestDenied    RequestState = "denied"
	RequestLapsed    RequestState = "lapsed"
	RequestWithdrawn RequestState = "withdrawn"
)

// Request is one approval card: everything on it is approved together or not at all.
type Request struct {
	ID        string `json:"id"`
	Cluster   string `json:"cluster"`
	Run       string `json:"run,omitempty"`
	Requester Person `json:"requester"`
	// Title says what is asked, as an imperative.
	Title string `json:"title"`
	// Upgrade is set when the request covers an upgrade or a new window for one.
	Upgrade *Scope `json:"upgrade,omitempty"`
	// Changes pins each change to the terms that the approver saw.
	Changes []Grant `json:"changes,omitempty"`
	// Amends does the same for changes that exist, and get more time or are kept.
	Amends []Grant `json:"amends,omitempty"`
	// Findings are the blocks and outages that approving accepts, by name.
	Findings []Finding `json:"findings,omitempty"`
	// Accept lists the statements that an approver must confirm.
	Accept []string `json:"accept,omitempty"`
	// Otherwise says what happens if nobody answers.
	Otherwise string    `json:"otherwise"`
	Opened    time.Time `json:"opened"`
	Lapses    time.Time `json:"lapses"`
	Reminded  time.Time `json:"reminded,omitzero"`
	Escalated time.Time `json:"escalated,omitzero"`

	State RequestState `json:"state"`
	// ApprovalID is the change ticket. The requester may fill it in.
	ApprovalID string `json:"approvalId,omitempty"`
	// Ticket is the address of that ticket, if the cluster has one configured.
	Ticket    string     `json:"ticket,omitempty"`
	Needed    int        `json:"needed"`
	Approvals []Approval `json:"approvals,omitempty"`
	// ClosedBy and Reason explain a denial or a withdrawal.
	ClosedBy Person    `json:"closedBy,omitzero"`
	Reason   string    `json:"reason,omitempty"`
	Closed   time.Time `json:"closed,omitzero"`
}

// Grant ties a change to the terms on which it was put to the approvers.
type Grant struct {
	Change  string    `json:"change"`
	Terms   string    `json:"terms"`
	Expires time.Time `json:"expires"`
	// Keep leaves the new values in place for good.
	Keep bool `json:"keep,omitempty"`
}

// Approval is one person's yes.
type Approval struct {
	By Person    `json:"by"`
	At time.Time `json:"at"`
}

// Approvers lists who has said yes.
func (r Request) Approvers() []Person {
	people := make([]Person, len(r.Approvals))
	for i, a := range r.Approvals {
		people[i] = a.By
	}
	return people
}

// ApprovedBy reports whether a user has said yes.
func (r Request) ApprovedBy(user string) bool {
	return slices.ContainsFunc(r.Approvals, func(a Approval) bool { return a.By.ID == user })
}

// Grant returns what the request was approved to give exactly this change, or nil.
func (r Request) Grant(c Change) *Grant {
	for _, g := range slices.Concat(r.Changes, r.Amends) {
		if r.State == RequestApproved && g.Change == c.ID && g.Terms == c.Terms() {
			return &g
		}
	}
	return nil
}
