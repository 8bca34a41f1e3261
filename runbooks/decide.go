package runbooks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// lastLook is how much longer than a poll the closing evidence may take to read.
const lastLook = 3 * time.Second

// decide closes the run. A cluster that cannot be read does not keep it open.
func (p *pass) decide(ctx context.Context) error {
	d := &p.run.Decision
	for _, c := range p.changes {
		switch {
		case c.State == model.ChangeSuperseded:
			d.FollowUps = append(d.FollowUps, c.Ending)
		case c.State.Open():
			d.FollowUps = append(d.FollowUps, fmt.Sprintf("%s is not restored yet. %s", c.ID, c.Waiting))
		}
		if !c.Applied.IsZero() && c.Fix.Lasting != "" && c.State != model.ChangeKept {
			d.FollowUps = append(d.FollowUps, c.Fix.Lasting)
		}
	}
	var writes []write
	var unread error
	reading, done := context.WithTimeout(ctx, p.poll+lastLook)
	defer done()
	p.snap, unread = p.site.Snapshot(reading)
	if unread = cmp.Or(unread, p.readPools(reading, p.poll)); ctx.Err() != nil {
		return ctx.Err()
	} else if unread != nil {
		d.FollowUps = append(d.FollowUps, "Look at the pool yourself. Sluice could not: "+prose.Sentence(unread.Error()))
	} else {
		keep, err := p.evidence("after")
		if err != nil {
			return err
		}
		writes, d.FollowUps = append(writes, keep), append(d.FollowUps, p.aftermath()...)
		if p.pool.Halted() {
			writes = append(writes, sighted(p.site, p.pool))
		}
	}
	// Before the commit, which lets the next run open and turn the watch on again.
	p.site.Follow(false)
	return p.end(writes...)
}

// aftermath says what a person must know of the pool as the run leaves it.
func (p *pass) aftermath() (notes []string) {
	d := p.run.Decision
	if why := failure(p.pool, p.nodes()); p.pool.State == "Failed" && !strings.Contains(d.Reason, why) {
		notes = append(notes, fmt.Sprintf("The last operation on %s failed. %s", p.pool.Name, why))
	}
	if p.pool.Upgrading() {
		notes = append(notes, fmt.Sprintf("Pool %s is still upgrading, and Sluice no longer watches it. To stop it: %s", p.pool.Name, p.abortCommand()))
	} else if !p.pool.Busy() {
		notes = append(notes, p.leftovers()...)
	}
	if d.At <= model.StepUpgrade && p.run.Operation.Running() && p.finished() {
		notes = append(notes, fmt.Sprintf("AKS finished %s meanwhile. Resume to have it validated.", p.pool.Name))
	}
	return notes
}

// end records the decision.
func (p *pass) end(writes ...write) error {
	d := p.run.Decision
	p.run.Closed, p.run.Waiting = time.Now().UTC(), ""
	outcome := string(d.Outcome)
	if d.Outcome == model.GivenUp { // The word alone could be taken for a rollback.
		outcome += ": it was given up, and no node is rolled back"
	}
	e := p.entry(model.EntryDecision, "Run %s closed as %s. %s %s", p.run.ID, outcome, d.Reason, p.account())
	e.Actor, e.Outcome, e.Notify = d.By, string(d.Outcome), []string{p.run.Owner.ID}
	if d.Outcome == model.Deferred {
		e.Offers = []model.Offer{{Label: "Resume", Command: []string{"resume", p.run.ID}}}
	}
	return p.commit(append(writes, announce(e))...)
}

// account answers the first question at 02:00: is everything as it was?
func (p *pass) account() string {
	var applied, notBack []string
	for _, c := range p.changes {
		if c.Applied.IsZero() && c.Ended.IsZero() && !c.State.Live() {
			continue
		}
		if applied = append(applied, c.ID); c.State != model.ChangeRestored {
			notBack = append(notBack, fmt.Sprintf("%s (%s)", c.ID, c.State))
		}
	}
	switch {
	case len(applied) == 0:
		return "It made no temporary change."
	case len(notBack) == 0:
		return "Every temporary change is back."
	}
	return "Not put back: " + prose.List(notBack, 5) + "."
}

// orphan closes a run whose cluster was taken out of the configuration. Its changes'
// own workers keep raising the alarm.
func (p *pass) orphan() error {
	if !p.run.Closing() {
		return p.giveWay("%s is no longer in Sluice's configuration.", p.run.Cluster)
	}
	p.run.Step = model.StepDecide
	p.run.Decision.FollowUps = append(p.run.Decision.FollowUps, "Sluice cannot reach the cluster, so it has aborted and restored nothing. Configure it again, or run sluice restore --all.")
	return p.end()
}
