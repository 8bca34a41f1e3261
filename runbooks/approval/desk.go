// Package approval puts requests to approvers and takes their answers. It is the
// only writer of requests; runs and changes read them and move themselves.
package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// InputID is the form field that holds the approval ID.
const InputID = "id"

// Desk takes approvers' answers.
type Desk struct {
	DB   store.DB
	Gate *access.Gate
}

// Approver returns the person if they may approve the request as it stands.
func (d *Desk) Approver(ctx context.Context, r model.Request, user string) (model.Person, error) {
	if user == r.Requester.ID {
		return model.Person{}, model.Refuse("You asked for %s, so someone else must approve it.", r.ID)
	}
	return d.admit(ctx, r, user, access.Approver)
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

// CheckID returns the approval ID in the spelling that the cluster's pattern wants.
func CheckID(cluster *config.Cluster, typed string) (string, error) {
	typed = strings.TrimSpace(typed)
	for _, id := range []string{typed, strings.ToUpper(typed), strings.ToLower(typed)} {
		if cluster.Approvals.ValidID(id) {
			return id, nil
		}
	}
	return "", model.RefuseInput(InputID, "%q is not an approval ID. Give the change ticket's number, which must match %s.", prose.Clip(typed, 60), cluster.Approvals.IDPattern)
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
	return d.answer(r.ID, func(tx *store.Tx, r model.Request) error {
		if slices.ContainsFunc(r.Approvals, func(a model.Approval) bool { return a.By.ID == by.ID }) {
			return model.Refuse("You have already approved %s. It needs another person.", r.ID)
		}
		r.ApprovalID = id
		r.Approvals = append(r.Approvals, model.Approval{By: by, At: time.Now().UTC()})
		text := fmt.Sprintf("%s approved %s under %s: %s", by, r.ID, id, prose.Sentence(r.Title))
		if len(r.Approvals) < r.Needed {
			return save(tx, r, model.EntryApproval, by, text)
		}
		return conclude(tx, r, model.RequestApproved, by, text)
	})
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

// Sweep closes the requests that nobody answered in time.
func (d *Desk) Sweep() error {
	all, err := store.Read(d.DB, (*store.Tx).PendingRequests)
	if err != nil {
		return err
	}
	for _, due := range all {
		if time.Now().Before(due.Lapses) {
			continue
		}
		err := d.DB.Update(func(tx *store.Tx) error {
			r, err := tx.Request(due.ID)
			if err != nil || r.State != model.RequestPending {
				return err
			}
			return conclude(tx, r, model.RequestLapsed, model.Sluice, fmt.Sprintf("%s lapsed unanswered. %s", r.ID, r.Otherwise))
		})
		if err != nil {
			return err
		}
	}
	return nil
}
