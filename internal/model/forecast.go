package model

import "slices"

// Verdict says whether a drain will finish.
type Verdict string

// The verdicts, best first.
const (
	Clear   Verdict = "clear"
	AtRisk  Verdict = "at-risk"
	Unknown Verdict = "unknown"
	Blocked Verdict = "blocked"
)

// Worse returns the worse of two verdicts.
func (v Verdict) Worse(o Verdict) Verdict {
	order := []Verdict{Clear, AtRisk, Unknown, Blocked}
	return order[max(slices.Index(order, v), slices.Index(order, o), 0)]
}

// Forecast is what Sluice expects of one pool's upgrade, and what to do about it.
type Forecast struct {
	Pool string `json:"pool"`
	// Verdict is the worse of Drain and what Azure may refuse.
	Verdict Verdict `json:"verdict"`
	Drain   Verdict `json:"drain"`
	// Outages lists workloads that lose their last Ready pod.
	Outages  []Ref     `json:"outages"`
	Findings []Finding `json:"findings"`
	Plan     []Fix     `json:"plan"`
	// DrainAfterPlan counts no manual step.
	DrainAfterPlan Verdict `json:"drainAfterPlan"`
	// Remaining holds the blocks and outages that the plan does not remove.
	Remaining []Finding `json:"remaining,omitempty"`
	// Minutes estimates the upgrade's duration with the plan applied; 0 is no estimate.
	Minutes int `json:"minutes,omitempty"`
}

// Changes returns the part of the plan that Sluice can apply itself.
func (f Forecast) Changes() []Fix {
	return slices.DeleteFunc(slices.Clone(f.Plan), func(fix Fix) bool { return fix.Kind == Manual })
}
