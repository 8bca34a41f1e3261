package approval

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// Ask stores a request and its changes, and announces the card. It fills in the
// IDs of both, and pins each change to the terms that the card will show.
func Ask(tx *store.Tx, cluster *config.Cluster, r *model.Request, changes []model.Change) (err error) {
	if r.ID, err = tx.NextRequestID(); err != nil {
		return err
	}
	r.Cluster, r.State, r.Needed, r.Opened = cluster.Name, model.RequestPending, 1, time.Now().UTC()
	for i := range changes {
		c := &changes[i]
		c.Cluster, c.Run, c.Request, c.Requester = r.Cluster, r.Run, r.ID, r.Requester
		c.State, c.Proposed = model.ChangeProposed, r.Opened
		if err := tx.AddChange(c); err != nil {
			return err
		}
		r.Changes = append(r.Changes, model.Grant{Change: c.ID, Terms: c.Terms()})
		for _, statement := range c.Fix.Accept {
			if !slices.Contains(r.Accept, statement) {
				r.Accept = append(r.Accept, statement)
			}
		}
	}
	e := entry(*r, model.EntryRequest, r.Requester, fmt.Sprintf("%s asked for approval %s: %s", r.Requester, r.ID, prose.Sentence(r.Title)))
	e.Notify = cluster.Approvals.Approvers
	return errors.Join(tx.PutRequest(*r), tx.Announce(e))
}

// Withdraw closes a request that is no longer wanted. It leaves an answered one alone.
func Withdraw(tx *store.Tx, id, reason string) error {
	r, err := tx.Request(id)
	if err != nil || r.State != model.RequestPending {
		return err
	}
	r.Reason = reason
	return conclude(tx, r, model.RequestWithdrawn, model.Sluice, fmt.Sprintf("%s was withdrawn. %s", r.ID, reason))
}

func conclude(tx *store.Tx, r model.Request, state model.RequestState, by model.Person, text string) error {
	r.State, r.ClosedBy, r.Closed = state, by, time.Now().UTC()
	return save(tx, r, model.EntryApproval, by, text)
}

func save(tx *store.Tx, r model.Request, kind model.EntryKind, by model.Person, text string) error {
	return errors.Join(tx.PutRequest(r), tx.Announce(entry(r, kind, by, text)))
}

func entry(r model.Request, kind model.EntryKind, by model.Person, text string) model.Entry {
	return model.Entry{
		Kind: kind, Actor: by, Text: text,
		Cluster: r.Cluster, Run: r.Run, Request: r.ID, ApprovalID: r.ApprovalID, Outcome: string(r.State),
	}
}
