package approval

import (
	"cmp"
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
	r.Cluster, r.State, r.Needed, r.Opened = cluster.Name, model.RequestPending, cluster.Approvals.Needed, time.Now().UTC()
	if r.ApprovalID != "" {
		r.Ticket = config.WithID(cluster.Approvals.TicketURL, r.ApprovalID)
	}
	for i := range changes {
		c := &changes[i]
		c.Cluster, c.Run, c.Request, c.Requester = r.Cluster, r.Run, r.ID, r.Requester
		c.State, c.Proposed = model.ChangeProposed, r.Opened
		if err := withinLimit(tx, cluster, *r, c.Expires); err != nil {
			return err
		}
		if err := tx.AddChange(c); err != nil {
			return err
		}
		r.Changes = append(r.Changes, model.Grant{Change: c.ID, Terms: c.Terms(), Expires: c.Expires})
		for _, statement := range c.Fix.Accept {
			if !slices.Contains(r.Accept, statement) {
				r.Accept = append(r.Accept, statement)
			}
		}
	}
	e := entry(*r, model.EntryRequest, r.Requester, fmt.Sprintf("%s asked for approval %s: %s", r.Requester, r.ID, prose.Sentence(r.Title)))
	e.Notify = waitedFor(*r, cluster.Approvals.Approvers)
	return errors.Join(tx.PutRequest(*r), tx.Announce(e))
}

// withinLimit refuses an expiry too far from now or, if that is later, from the
// start of the run's window.
func withinLimit(tx *store.Tx, cluster *config.Cluster, r model.Request, expires time.Time) error {
	length := time.Until(expires)
	if r.Run != "" {
		run, err := tx.Run(r.Run)
		if err != nil {
			return err
		}
		length = min(length, expires.Sub(cmp.Or(r.Upgrade, &run.Scope).Window.Start))
	}
	if limit := cluster.Changes.MaxDuration.Duration; length > limit {
		return model.Refuse("That would keep a change in force for %s, and %s allows %s (changes.maxDuration). Ask for less, and extend it if need be.",
			prose.Duration(length), cluster.Name, prose.Duration(limit))
	}
	return nil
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
	return save(tx, r, by, text)
}

func save(tx *store.Tx, r model.Request, by model.Person, text string) error {
	return errors.Join(tx.PutRequest(r), tx.Announce(entry(r, model.EntryApproval, by, text)))
}

func entry(r model.Request, kind model.EntryKind, by model.Person, text string) model.Entry {
	return model.Entry{
		Kind: kind, Actor: by, Text: text,
		Cluster: r.Cluster, Run: r.Run, Request: r.ID, ApprovalID: r.ApprovalID, Outcome: string(r.State),
	}
}
