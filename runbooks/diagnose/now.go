package diagnose

import (
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// Obstruction is a finding with the fix that a plan would try first, which has no kind
// if there is none.
type Obstruction struct {
	Finding model.Finding
	Fix     model.Fix
}

// Standing says what would keep these pods from being evicted now, with no upgrade in
// mind. It needs no nodes.
func Standing(census *forecast.Census, pods ...*snapshot.Pod) (found []Obstruction) {
	e := newExam(census, Upgrade{})
	e.pods = slices.DeleteFunc(slices.Clone(pods), func(p *snapshot.Pod) bool { return !p.Drainable() })
	e.samples = firstOfEach(e.pods)
	for _, s := range e.cluster.Refusals(e.pods...) {
		o := Obstruction{Finding: e.stall(s, 1)}
		if s.Cause == forecast.Tight && s.Healthy == s.Pods {
			if options := e.optionsFor(s); len(options) > 0 {
				o.Fix = options[0]
			}
		}
		found = append(found, o)
	}
	for _, f := range merge(e.lingering()) {
		found = append(found, Obstruction{Finding: f})
	}
	return found
}

// Replacement says what would go wrong, if anything, were one of these pods evicted now
// and its node cordoned. A pod that has no node is only scheduled.
func Replacement(snap *snapshot.Snapshot, pods ...*snapshot.Pod) (f model.Finding, trouble bool) {
	e := newExam(forecast.Take(snap), Upgrade{})
	for _, p := range firstOfEach(pods) {
		if f, trouble = e.replacement(p); trouble {
			break
		}
	}
	return f, trouble
}

func (e *exam) replacement(p *snapshot.Pod) (f model.Finding, trouble bool) {
	if p.Controller == nil && p.Node != "" {
		return unmanaged(p, model.Outage), true
	}
	switch wait, victims := e.cluster.Replace(p); {
	case wait != nil:
		f = e.waiting(wait)
	case len(victims) > 0:
		f = preempted(victims[0].Victim, p, victims[0].Node)
	default:
		return f, false
	}
	f.Effect = model.Outage
	return f, true
}
