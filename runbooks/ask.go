package runbooks

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

func digest(parts ...any) string {
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendln(nil, parts...)))
}

// fixDigest is the same for two fixes that do the same to the same objects.
func fixDigest(fix model.Fix) string { return digest(fix.Kind, fix.Subject, fix.Patches, fix.MaxSurge) }

// wants is what the forecasts call for that nobody has approved.
type wants struct {
	fixes    []model.Fix
	findings []model.Finding
}

func (p *pass) wants(forecasts []model.Forecast) (w wants, err error) {
	var taken []model.Fix
	for _, f := range forecasts {
		earlier := taken
		for _, fix := range f.Changes() {
			// An object has one change at a time. The earlier pool's usually serves both.
			if slices.ContainsFunc(earlier, func(other model.Fix) bool { return overlap(fix, other) }) {
				continue
			}
			taken = append(taken, fix)
			if approved, err := p.approved(fix); err != nil {
				return w, err
			} else if !approved {
				w.fixes = append(w.fixes, fix)
			}
		}
		for _, found := range f.Remaining {
			if !slices.Contains(p.run.Accepted, found.Name()) && !w.has(found) {
				w.findings = append(w.findings, found)
			}
		}
	}
	return w, nil
}

func (w wants) has(found model.Finding) bool {
	return slices.ContainsFunc(w.findings, func(other model.Finding) bool { return other.Name() == found.Name() })
}

func overlap(a, b model.Fix) bool {
	return slices.ContainsFunc(a.Touches(), func(ref model.Ref) bool { return slices.Contains(b.Touches(), ref) })
}

// planned returns the change that was last made of the fix with that digest, or the zero Change.
func (p *pass) planned(digest string) model.Change {
	if i := slices.Index(p.run.Changes, p.run.Planned[digest]); i >= 0 {
		return p.changes[i]
	}
	return model.Change{}
}

// approved asks the request, since the change's own worker may be a moment behind.
func (p *pass) approved(fix model.Fix) (bool, error) {
	c := p.planned(fixDigest(fix))
	if !c.Amendable(time.Now()) {
		return false, nil
	}
	request, err := store.Get(p.Store, (*store.Tx).Request, c.Request)
	return request.State == model.RequestApproved, err
}

// ask puts the upgrade, the plan and what the plan cannot fix on one card.
func (p *pass) ask(ctx context.Context, w wants) error {
	changes := make([]model.Change, len(w.fixes))
	for i, fix := range w.fixes {
		if j := slices.IndexFunc(p.changes, func(c model.Change) bool { return c.State.Open() && overlap(c.Fix, fix) }); j >= 0 {
			return p.displace(p.changes[j])
		}
		prepared, err := p.Prepare(ctx, p.site, p.snap, fix)
		if model.Refused(err) {
			return p.hold(fixDigest(fix), "The plan has a step that Sluice cannot take. %s %v", prose.Sentence(fix.Summary), err)
		} else if err != nil {
			return err
		}
		changes[i] = model.Change{Fix: prepared, Owner: p.run.Owner, Expires: p.within(p.site.Changes.MaxDuration.Duration), Reason: "To upgrade " + goal(p.run) + "."}
	}
	request, before := p.request(w.findings), p.run
	err := p.next(model.StepApprove, "the plan has "+prose.Count(len(changes), "temporary change")+".", func(tx *store.Tx) error {
		err := approval.Ask(tx, p.site.Cluster, &request, changes)
		p.run.Request, p.run.Planned = request.ID, map[string]string{}
		maps.Copy(p.run.Planned, before.Planned)
		for i, c := range changes {
			p.run.Changes, p.run.Planned[fixDigest(w.fixes[i])] = append(p.run.Changes, c.ID), c.ID
		}
		return err
	})
	if model.Refused(err) {
		p.run = before
		return p.hold("refused", "The plan cannot be put to the approvers. %v", err)
	}
	return err
}

// displace deals with a change that is in the way of a new one for the same object.
func (p *pass) displace(c model.Change) error {
	if c.State == model.ChangeActive {
		return p.hold(c.ID, "The margin has fallen to zero again, although %s is in force. A second change would eat further into it, so it is safer to defer.", c.ID)
	}
	return p.order(c, model.OrderRestore, "The cluster has changed, and the plan with it.", "Dropping %s, which no longer fits the cluster.")
}

// order leaves a change's worker an order, and waits for it. waiting takes the change's ID.
func (p *pass) order(c model.Change, kind model.OrderKind, reason, waiting string) error {
	if waiting = fmt.Sprintf(waiting, c.ID); p.run.Waiting == waiting {
		return nil
	}
	p.run.Waiting = waiting
	return p.commit(func(tx *store.Tx) error {
		_, err := tx.PutOrder(c.ID, model.Order{Kind: kind, By: model.Sluice, Reason: reason, At: time.Now().UTC()})
		return err
	})
}

// within is when a length of time ends that counts from now or from the window's
// opening, whichever is later. It is never past the window's end.
func (p *pass) within(length time.Duration) time.Time {
	w := p.run.Scope.Window
	from := slices.MaxFunc([]time.Time{time.Now().UTC(), w.Start}, time.Time.Compare)
	return slices.MinFunc([]time.Time{from.Add(length), w.End}, time.Time.Compare)
}

func (p *pass) request(findings []model.Finding) model.Request {
	request := model.Request{
		Run: p.run.ID, Requester: p.run.Requester, ApprovalID: p.run.ApprovalID, Findings: findings,
		Title:     fmt.Sprintf("Unblock the upgrade of %s in %s", p.run.Pool, p.run.Cluster),
		Otherwise: "Nothing is changed, and the run is deferred.",
		Lapses:    p.within(p.site.Approvals.Lapse.Duration),
	}
	switch {
	case !p.run.Approved:
		request.Upgrade, request.Title = new(p.run.Scope), "Upgrade "+goal(p.run)
	case p.run.Operation.Asked:
		request.Otherwise = "The upgrade is aborted, every change is restored, and the run is deferred."
	}
	return request
}
