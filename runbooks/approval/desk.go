// Package approval puts requests to approvers and takes their answers. It is the
// only writer of requests; runs and changes read them and move themselves.
package approval

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// Desk takes approvers' answers.
type Desk struct {
	DB   store.DB
	Gate *access.Gate
	// Transport carries requests to the change system.
	Transport http.RoundTripper
}

// Approver returns the person if they may approve the request as it stands.
func (d *Desk) Approver(ctx context.Context, r model.Request, user string) (model.Person, error) {
	person, err := d.admit(ctx, r, user, access.Approver)
	return person, cmp.Or(secondPerson(r, user), err)
}

func secondPerson(r model.Request, user string) error {
	switch {
	case user == r.Requester.ID:
		return model.Refuse("You asked for %s, so someone else must approve it.", r.ID)
	case r.State == model.RequestPending && r.ApprovedBy(user):
		return model.Refuse("You have already approved %s. It needs another person.", r.ID)
	}
	return nil
}

// Denier returns the person if they may deny the request. A requester may: saying
// no is always safe.
func (d *Desk) Denier(ctx context.Context, r model.Request, user string) (model.Person, error) {
	return d.admit(ctx, r, user, access.Operator)
}

func (d *Desk) admit(ctx context.Context, r model.Request, user string, role access.Role) (model.Person, error) {
	cluster, err := d.Gate.Config.Cluster(r.Cluster)
	if err != nil {
		return model.Person{}, err
	}
	person, err := d.Gate.Admit(ctx, cluster, user, role)
	if err != nil {
		return person, err
	}
	return person, pending(r)
}

// pending refuses a request that can no longer be answered. The clock decides,
// not the sweep, which may be late.
func pending(r model.Request) error {
	switch {
	case r.State != model.RequestPending:
		return model.Refuse("%s is already %s. Nothing more was done.", r.ID, r.State)
	case !time.Now().Before(r.Lapses):
		return model.Refuse("%s lapsed at %s. Ask for it again.", r.ID, prose.Time(r.Lapses))
	}
	return nil
}

// Approve adds a person's yes, under the ID of a change ticket.
func (d *Desk) Approve(ctx context.Context, r model.Request, user, typedID string) error {
	by, err := d.Approver(ctx, r, user)
	if err != nil {
		return err
	}
	cluster, err := d.Gate.Config.Cluster(r.Cluster)
	if err != nil {
		return err
	}
	id, err := CheckID(cluster, typedID)
	if err != nil {
		return err
	}
	if err := d.verify(ctx, cluster.Approvals.Verify, id); err != nil {
		return err
	}
	// More time and a Keep take effect with the last yes, so this is their check at apply.
	if approvers := append(r.Approvers(), by); len(r.Amends) > 0 && len(approvers) >= r.Needed {
		if err := d.Gate.Stands(ctx, cluster, r.Requester, approvers); model.Refused(err) {
			return model.Refuse("%s can no longer be approved: deny it, and ask again. %v", r.ID, err)
		} else if err != nil {
			return err
		}
	}
	return d.answer(r.ID, func(tx *store.Tx, r model.Request) error { return addYes(tx, cluster, r, by, id) })
}

func addYes(tx *store.Tx, cluster *config.Cluster, r model.Request, by model.Person, id string) error {
	if err := secondPerson(r, by.ID); err != nil {
		return err
	}
	if len(r.Approvals) > 0 && id != r.ApprovalID {
		return model.RefuseInput(InputID, "%s approved under %s. Give the same ID, or deny the request.", r.Approvals[0].By, r.ApprovalID)
	}
	r.ApprovalID, r.Ticket = id, config.WithID(cluster.Approvals.TicketURL, id)
	r.Approvals = append(r.Approvals, model.Approval{By: by, At: time.Now().UTC()})
	text := fmt.Sprintf("%s approved %s under %s: %s", by, r.ID, id, prose.Sentence(r.Title))
	if len(r.Approvals) < r.Needed {
		return save(tx, r, by, fmt.Sprintf("%s It needs %d more.", text, r.Needed-len(r.Approvals)))
	}
	if err := amend(tx, r, by); err != nil {
		return err
	}
	return conclude(tx, r, model.RequestApproved, by, text)
}

// Deny closes the request with a reason.
func (d *Desk) Deny(ctx context.Context, r model.Request, user, reason string) error {
	by, err := d.Denier(ctx, r, user)
	if err != nil {
		return err
	}
	return d.answer(r.ID, func(tx *store.Tx, r model.Request) error {
		r.Reason = reason
		return conclude(tx, r, model.RequestDenied, by, fmt.Sprintf("%s denied %s: %s", by, r.ID, prose.Sentence(reason)))
	})
}

// answer reads the request again inside the transaction, so that of two answers
// at once only one counts.
func (d *Desk) answer(id string, give func(*store.Tx, model.Request) error) error {
	return d.DB.Update(func(tx *store.Tx) error {
		r, err := tx.Request(id)
		if err != nil {
			return err
		}
		if err := pending(r); err != nil {
			return err
		}
		return give(tx, r)
	})
}
