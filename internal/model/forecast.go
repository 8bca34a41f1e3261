package model

import (
	"cmp"
	"slices"
)

// Verdict says whether a drain will finish.
type Verdict string

// The verdicts, best first.
const (
	Clear   Verdict = "clear"
	AtRisk  Verdict = "at-risk"
	Unknown Verdict = "unknown"
	Blocked Verdict = "blocked"
)

// Rank is 0 for the best verdict.
func (v Verdict) Rank() int { return slices.Index([]Verdict{Clear, AtRisk, Unknown, Blocked}, v) }

// Worse returns the worse of two verdicts.
func (v Verdict) Worse(o Verdict) Verdict {
	if o.Rank() > v.Rank() {
		return o
	}
	return cmp.Or(v, Clear)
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

	// PossibleOutages happen in no more than half of the drain orders and surge zones.
	PossibleOutages []Ref `json:"possibleOutages,omitempty"`
	// Stranded lists workloads with a replica that may not be back when the upgrade
	// ends, with the plan applied.
	Stranded []Ref `json:"stranded,omitempty"`
	// Replays counts the drain orders and surge zones tried, and Stalled those that stopped.
	Replays int `json:"replays,omitempty"`
	Stalled int `json:"stalled,omitempty"`
	// Nodes is the drain that went worst, without the plan.
	Nodes []NodeDrain `json:"nodes,omitempty"`
	// Assumptions are sentences on what was taken for granted.
	Assumptions []string `json:"assumptions,omitempty"`
}

// NodeDrain is one node's part in a replay.
type NodeDrain struct {
	Name string `json:"name"`
	Zone string `json:"zone,omitempty"`
	// Step is the same for nodes that are drained together.
	Step    int  `json:"step"`
	Surge   bool `json:"surge,omitempty"`
	Evicted int  `json:"evicted"`
	// Stalled names what stops the drain, and Down the workloads that it takes down.
	Stalled []Ref `json:"stalled,omitempty"`
	Down    []Ref `json:"down,omitempty"`
}

// Changes returns the part of the plan that Sluice can apply itself.
func (f Forecast) Changes() []Fix {
	return slices.DeleteFunc(slices.Clone(f.Plan), func(fix Fix) bool { return fix.Kind == Manual })
}
