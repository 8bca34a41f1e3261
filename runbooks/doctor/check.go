// Package doctor finds the trouble that lies behind blocked drains: in resources
// and quota, autoscalers and priority. It does no I/O.
package doctor

import (
	"github.com/sluice/sluice/internal/model"
)

// Checks is every check. To add one, write its file, list it here and give its
// causes their rows in docs/checks.md.
var Checks = []Check{
	drainCheck,

	nodeFullCheck, overcommitCheck, bestEffortCheck, pressureCheck, limitRangeCheck,
	quotaHeadroomCheck, quotaFrozenCheck, refusedCheck, throttleCheck, rightSizeCheck,

	hpaConditionsCheck, hpaBehaviourCheck, hpaFloorCheck, terminationCheck, hpaMemoryCheck, hpaSidecarCheck, hpaZeroCheck,

	autoscalerHealthCheck, scaleUpCheck, scaleDownCheck,

	priorityDefaultCheck, preemptCheck, priorityAbuseCheck,
}

// Check asks one question of a cluster.
type Check struct {
	// Name says what is checked, for when it could not be.
	Name string
	// Causes are the answers that it can give.
	Causes []Cause
	// Needs lists what it cannot run without, and Wants what it sees more with.
	Needs, Wants []Source

	run func(*exam)
}

// Cause is one kind of finding. Do and Avoid hold unless a finding has its own.
type Cause struct {
	Code             model.Code
	Title, Do, Avoid string
}

// Source is something that a check reads, and that may not be there.
type Source string

// The sources.
const (
	Nodes            Source = "nodes"
	MetricsAPI       Source = "metrics API"
	Prometheus       Source = "Prometheus"
	History          Source = "Prometheus history"
	AutoscalerStatus Source = "autoscaler status"
	Azure            Source = "Azure"
)

// Finding is a model.Finding with its place in a chain of causes.
type Finding struct {
	model.Finding
	// About lists the other objects that it explains.
	About []model.Ref `json:"about,omitempty"`
	// Change is a temporary change that would help.
	Change *Change `json:"change,omitempty"`

	// weight orders the findings of one cause and effect, heaviest first.
	weight float64
	// latent is set on an HPA's fault that is not what holds it up just now.
	latent bool
}

// Change is the arguments of the change verb.
type Change struct {
	Kind   model.FixKind `json:"kind"`
	Object model.Ref     `json:"object"`
	Value  string        `json:"value"`
}

// Causes lists the causes of every check.
func Causes() []Cause {
	var all []Cause
	for _, c := range Checks {
		all = append(all, c.Causes...)
	}
	return append(all, comesBack)
}
