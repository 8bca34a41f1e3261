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

// Sweep reminds, escalates and at last closes the requests that nobody answers.
func (d *Desk) Sweep() error {
	all, err := store.Read(d.DB, (*store.Tx).PendingRequests)
	for _, r := range all {
		if d.due(r) == nil {
			continue
		}
		// Read again, since an answer may have come in between.
		err = errors.Join(err, d.DB.Update(func(tx *store.Tx) error {
			r, err := tx.Request(r.ID)
			if step := d.due(r); err == nil && step != nil {
				return step(tx)
			}
			return err
		}))
	}
	return err
}

// due returns what the clock asks for now, or nil.
func (d *Desk) due(r model.Request) func(*store.Tx) error {
	now := time.Now().UTC()
	if r.State != model.RequestPending {
		return nil
	}
	if !now.Before(r.Lapses) {
		return func(tx *store.Tx) error {
			return conclude(tx, r, model.RequestLapsed, model.Sluice, fmt.Sprintf("%s lapsed unanswered. %s", r.ID, r.Otherwise))
		}
	}
	cluster, err := d.Gate.Config.Cluster(r.Cluster)
	if err != nil {
		return nil // It can only lapse.
	}
	remind, escalate := nudges(r, cluster.Approvals)
	e := entry(r, model.EntryApproval, model.Sluice, fmt.Sprintf("%s still needs %s: %s It lapses at %s. %s",
		r.ID, prose.Count(r.Needed-len(r.Approvals), "approval"), prose.Sentence(r.Title), prose.Time(r.Lapses), r.Otherwise))
	e.Notify = waitedFor(r, cluster.Approvals.Approvers)
	switch {
	case r.Escalated.IsZero() && !now.Before(escalate):
		r.Escalated, e.Kind, e.Text = now, model.EntryAlarm, "Escalating. "+e.Text
		e.Notify = slices.Concat(cluster.Approvals.EscalateTo, e.Notify, []string{r.Requester.ID})
	case r.Escalated.IsZero() && r.Reminded.IsZero() && !now.Before(remind):
		r.Reminded = now
	default:
		return nil
	}
	return func(tx *store.Tx) error { return errors.Join(tx.PutRequest(r), tx.Announce(e)) }
}

// nudges times the reminder and the escalation. A request for next week's window is
// left alone until that is near, and one with little time gets both before it lapses.
func nudges(r model.Request, a config.Approvals) (remind, escalate time.Time) {
	life := min(r.Lapses.Sub(r.Opened), 2*a.Lapse.Duration)
	from := r.Lapses.Add(-life)
	return from.Add(min(a.Remind.Duration, life/3)), from.Add(min(a.Escalate.Duration, life*2/3))
}

// waitedFor leaves out of a list those who cannot give the next approval.
func waitedFor(r model.Request, approvers []string) []string {
	return slices.DeleteFunc(slices.Clone(approvers), func(id string) bool { return id == r.Requester.ID || r.ApprovedBy(id) })
}
