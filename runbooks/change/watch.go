package change

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// amend takes up more time, or a Keep, that was approved before the change ended.
func (j *job) amend() error {
	if j.amendment == nil || j.amendment.ID == j.Amended || j.restore != nil || !j.Amendable(j.amendment.Closed) {
		return nil
	}
	grant := j.amendment.Grant(j.Change)
	if grant == nil {
		return nil
	}
	before := j.Change
	if j.Amended, j.Keep = j.amendment.ID, grant.Keep; !grant.Keep {
		j.Expires = grant.Expires
		j.announce(model.EntryChange, "%s now lasts until %s, under %s.", j.ID, prose.Time(j.Expires), j.amendment.ApprovalID).ApprovalID = j.amendment.ApprovalID
	}
	err := j.save()
	if err != nil {
		// Only what is on record holds a restore back, and a commit that reports failure may have landed.
		j.Change, j.lines = before, nil
		if stored, unread := store.Get(j.DB, (*store.Tx).Change, j.ID); unread == nil {
			j.Change = stored
		}
	}
	return err
}

// watch looks that a change in force still is, and is still what was approved.
func (j *job) watch(ctx context.Context) (time.Duration, error) {
	unwarned := j.warn()
	found, err := j.lever().inspect(ctx)
	if err != nil {
		return 0, errors.Join(unwarned, err)
	}
	if found != asChanged {
		j.Outside = true
		return j.end(map[standing]string{
			asBefore: "Someone or something else put the old value back, and Sluice will not set it again.",
			edited:   "Someone changed it meanwhile.",
			gone:     "Someone deleted it meanwhile.",
		}[found])
	}
	why, err := j.outgrown(ctx)
	if why != "" {
		return j.end(why)
	}
	return j.Poll, errors.Join(unwarned, err)
}

// warn tells the owner in time to ask for more.
func (j *job) warn() error {
	notice := min(j.site.Changes.Warn.Duration, j.Expires.Sub(j.Applied)/2)
	if j.endsWithWindow() || j.Warned.Equal(j.Expires) || time.Until(j.Expires) > notice {
		return nil
	}
	j.Warned = j.Expires
	l := j.announce(model.EntryChange, "%s expires at %s. Sluice will then put back %s, even if someone has since set the same value on purpose.",
		j.ID, prose.Time(j.Expires), fromTo(j.Patch().Reversed()))
	l.Outcome, l.Notify, l.Offers = model.OutcomeExpiring, []string{j.Owner.ID}, j.offers()
	return j.save()
}

// endsWithWindow reports whether it is for the run to warn of the expiry, and to be
// extended. A window can be longer than one approval lets a change last.
func (j *job) endsWithWindow() bool { return j.Run != "" && !j.Expires.Before(j.run.Scope.Window.End) }

// offers lists what a person can do about a change that is in force.
func (j *job) offers() []model.Offer {
	offers := []model.Offer{{Label: "Restore now", Command: []string{"restore", j.ID}}}
	if !j.endsWithWindow() {
		offers = append(offers, model.Offer{Label: "Extend", Command: []string{"extend", j.ID}})
	}
	return append(offers, model.Offer{Label: "Keep for good", Command: []string{"keep", j.ID}})
}

// outgrown says why a relaxed budget now gives away more than was approved, or "".
// A whole number does not follow scaling as a percentage does.
func (j *job) outgrown(ctx context.Context) (string, error) {
	if j.Fix.Kind != model.RelaxBudget {
		return "", nil
	}
	budget, err := j.site.Kube.Get(ctx, j.Patch().Object)
	if err != nil {
		return "", err
	} else if retargeted(j.Fix, budget) {
		return "Its selector has changed, so it covers other pods than were approved.", nil
	}
	then, bound := j.Fix.Seen[seenReplicas].Int()
	if !bound {
		return "", nil
	}
	live, err := j.site.Kube.Get(ctx, j.Fix.Subject)
	if errors.Is(err, cluster.ErrGone) {
		return "", nil
	}
	p := j.Patch()
	switch now, _ := live.Value("spec", "replicas").Int(); {
	case now > then && extraDisruptions(p, now) > max(extraDisruptions(p, then), j.site.Changes.MaxDisruptions):
		return fmt.Sprintf("%s has grown from %d to %d replicas, so %s would allow more disruptions than were approved.", j.Fix.Subject.Path(), then, now, p.After()), nil
	case now > 0 && now < then && disruptions(p, now) == now:
		return fmt.Sprintf("%s has shrunk from %d replicas to %d, so %s would protect no pod.", j.Fix.Subject.Path(), then, now, p.After()), nil
	}
	return "", err
}
