package model

import (
	"fmt"
	"time"
)

// Step is a step of the runbook.
type Step int

// The ten steps, in order.
const (
	StepScope Step = iota + 1
	StepCapture
	StepCapacity
	StepDiagnose
	StepApprove
	StepMakeRoom
	StepUpgrade
	StepValidate
	StepRestore
	StepDecide
)

func (s Step) String() string {
	names := [...]string{"Scope", "Capture", "Capacity", "Diagnose", "Approve", "Make room", "Upgrade", "Validate", "Restore", "Decide"}
	if s < StepScope || s > StepDecide {
		return fmt.Sprintf("step %d", int(s))
	}
	return names[s-1]
}

// Outcome is how a run ends.
type Outcome string

// The outcomes of a run.
const (
	Completed Outcome = "completed"
	// Deferred means to go on in a new window.
	Deferred Outcome = "deferred"
	// GivenUp means that the upgrade was abandoned and everything put back.
	GivenUp Outcome = "restored"
)

// Window is a maintenance window.
type Window struct {
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
}

// Scope is what a run may do, and when.
type Scope struct {
	Pools   []string `json:"pools"`
	Version string   `json:"version"`
	Window  Window   `json:"window"`
}

// Run takes a cluster's pools through one upgrade.
type Run struct {
	ID        string `json:"id"`
	Cluster   string `json:"cluster"`
	Scope     Scope  `json:"scope"`
	Requester Person `json:"requester"`
	// Owner answers for the rollback.
	Owner      Person `json:"owner"`
	ApprovalID string `json:"approvalId,omitempty"`

	Step Step `json:"step"`
	// Since is when the step began.
	Since time.Time `json:"since"`
	// Pool is the one in hand.
	Pool string `json:"pool"`
	// Waiting says what holds the step up.
	Waiting string `json:"waiting,omitempty"`

	// Approved is set once the upgrade itself has been approved.
	Approved bool `json:"approved,omitempty"`
	// Request is the latest request for approval.
	Request string   `json:"request,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Accepted names the findings that an approver accepted.
	Accepted []string `json:"accepted,omitempty"`
	// Diagnosis is a digest of the last diagnosis posted, so that only news is.
	Diagnosis string `json:"diagnosis,omitempty"`

	Operation Operation `json:"operation,omitzero"`
	Progress  Progress  `json:"progress,omitzero"`
	Block     Block     `json:"block,omitzero"`
	// Decision is set when the run starts to close.
	Decision Decision `json:"decision,omitzero"`

	Opened time.Time `json:"opened"`
	Closed time.Time `json:"closed,omitzero"`
}

// Open reports whether the run is still going.
func (r Run) Open() bool { return r.Closed.IsZero() }

// Closing reports whether the run's outcome is settled.
func (r Run) Closing() bool { return r.Decision.Outcome != "" }

// Operation is what a run knows of the AKS operation on its pool.
type Operation struct {
	// Attached means that someone else started it.
	Attached bool `json:"attached,omitempty"`
	// ETag is the pool's version when Sluice set out to start the operation. It is
	// stored first, so that after a crash a changed eTag shows that the call landed.
	ETag    string    `json:"eTag,omitempty"`
	Started time.Time `json:"started,omitzero"`
	Aborted time.Time `json:"aborted,omitzero"`
}

// Progress is read from the nodes: ARM reports the target version from the start.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// Draining is the cordoned node.
	Draining string `json:"draining,omitempty"`
}

// Block is a drain that is not moving.
type Block struct {
	Node  string    `json:"node"`
	Pods  []string  `json:"pods"`
	Since time.Time `json:"since"`
	// Diagnosed is set once patience has run out and the block has been looked into.
	Diagnosed bool `json:"diagnosed,omitempty"`
}

// Decision is how and why a run ends.
type Decision struct {
	Outcome Outcome `json:"outcome"`
	Reason  string  `json:"reason"`
	By      Person  `json:"by"`
	// At is the step that the run had reached.
	At Step `json:"at"`
	// Abort says to stop the AKS operation if it is still going.
	Abort bool `json:"abort,omitempty"`
	// FollowUps are the lasting fixes, and whatever was left for a person to clear.
	FollowUps []string `json:"followUps,omitempty"`
}
