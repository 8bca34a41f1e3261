package runbooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/health"
)

// breach is a stop condition that holds just now.
type breach struct {
	text  string
	since time.Time
	grace time.Duration
}

// arm starts the stop conditions. What is already unwell is not the upgrade's doing.
func (p *pass) arm() error {
	guard := &p.run.Guard
	guard.Since = time.Now().UTC()
	for _, c := range p.vigil.Watch.Concerns(p.snap, p.run.Pool, guard.Since, p.site.Upgrade.Floors) {
		guard.Unwell = append(guard.Unwell, c.Subjects...)
	}
	slices.SortFunc(guard.Unwell, model.Ref.Compare)
	guard.Unwell = slices.Compact(guard.Unwell)
	return p.commit(record(p.entry(model.EntryStep, "Watching the stop conditions, with %s. Already unwell, and so exempt: %s.",
		prose.Count(len(p.site.Prometheus.Signals), "signal"), cmp.Or(prose.List(guard.Unwell, 10), "nothing"))))
}

// guard stops the run for a breach that has outlasted its grace. It reports whether it moved the run.
func (p *pass) guard(ctx context.Context) (bool, error) {
	guard := &p.run.Guard
	if guard.Since.IsZero() {
		return false, nil
	}
	before := digest(*guard)
	breaches := slices.Concat(p.clusterBreaches(), p.signalBreaches(ctx))
	guard.Concern = ""
	for _, b := range breaches {
		if lasted := time.Since(b.since); lasted >= b.grace {
			reason := fmt.Sprintf("%s That has lasted %s, which stops the run.", b.text, prose.Duration(lasted))
			return true, p.close(model.Decision{Outcome: model.Deferred, Reason: reason}, announce(p.alarm("Stopping %s. %s", p.run.ID, reason)))
		} else if lasted >= b.grace/4 && guard.Concern == "" {
			guard.Concern = fmt.Sprintf("%s The run stops at %s unless that clears.", b.text, prose.Time(b.since.Add(b.grace)))
		}
	}
	if len(p.blind()) > 0 && (p.run.Step == model.StepMakeRoom || p.run.Step == model.StepUpgrade) {
		return true, p.next(model.StepDiagnose, "a signal cannot be read, so going on needs approval.")
	}
	if digest(*guard) == before {
		return false, p.noteVigil()
	}
	return false, errors.Join(p.noteVigil(), p.commit())
}

func (p *pass) clusterBreaches() (breaches []breach) {
	if p.snap == nil {
		return nil // The clocks run on: only a sound look ends a breach.
	}
	guard, cfg := &p.run.Guard, p.site.Upgrade
	all := p.vigil.Watch.Concerns(p.snap, p.run.Pool, guard.Since, cfg.Floors)
	unwell := map[model.Ref]bool{}
	for _, c := range all {
		for _, subject := range c.Subjects {
			unwell[subject] = true
		}
	}
	guard.Unwell = slices.DeleteFunc(guard.Unwell, func(r model.Ref) bool { return !unwell[r] })
	exempt := slices.Concat(guard.Unwell, p.run.Outages)
	// The accepted outage of a spot pool is that of every workload on it.
	spot := slices.Contains(p.run.Outages, model.Pool{Name: p.run.Pool}.Ref())
	all = slices.DeleteFunc(all, func(c health.Concern) bool { return c.Unrelated || c.Within(exempt) || spot && !c.Starting })
	keys := make([]string, len(all))
	for i, c := range all {
		keys[i] = c.Object.String()
	}
	p.vigil.Concerns.Tick(time.Now(), keys...)
	for i, c := range all {
		b := breach{c.Text, p.vigil.Concerns[keys[i]], cfg.Tolerance.Duration}
		if c.Starting {
			b.grace = cfg.Settle.Duration
		}
		breaches = append(breaches, b)
	}
	return breaches
}
