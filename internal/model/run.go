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

// NodeImage stands for a version where the goal is the latest node image.
const NodeImage = "node-image"

// Scope is what a run may do, and when.
type Scope struct {
	// Pools are taken in this order.
	Pools []string `json:"pools"`
	// Version is a Kubernetes version, or NodeImage.
	Version string `json:"version"`
	Window  Window `json:"window"`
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
	// Resumes is the run that this one goes on from.
	Resumes string `json:"resumes,omitempty"`

	Step Step `json:"step"`
	// Since is when the step began.
	Since time.Time `json:"since"`
	// Pool is the one in hand, and Done lists those that are finished.
	Pool string   `json:"pool"`
	Done []string `json:"done,omitempty"`
	// Waiting says what holds the step up.
	Waiting string `json:"waiting,omitempty"`

	// Approved is set once the upgrade itself has been approved, by Approvers.
	Approved  bool     `json:"approved,omitempty"`
	Approvers []Person `json:"approvers,omitempty"`
	// Request is the latest request for approval.
	Request string   `json:"request,omitempty"`
	Changes []string `json:"changes,omitempty"`
	// Planned maps the digest of each fix that has been asked for to its change.
	// Needed lists the digests that the pool in hand needs, in the plan's order.
	Planned map[string]string `json:"planned,omitempty"`
	Needed  []string          `json:"needed,omitempty"`
	// Accepted names the findings that an approver accepted, and Outages the objects
	// of those that cost downtime.
	Accepted []string `json:"accepted,omitempty"`
	Outages  []Ref    `json:"outages,omitempty"`
	// Examined is when the plan was last held against the cluster.
	Examined time.Time `json:"examined,omitzero"`
	// Said holds a digest of what was last announced on each topic, so that only news is.
	Said map[string]string `json:"said,omitempty"`

	Guard     Guard     `json:"guard,omitzero"`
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

// Lingering reports whether the run is restoring beside an upgrade that it leaves
// running, and that a stop can still abort.
func (r Run) Lingering() bool {
	return r.Step == StepRestore && r.Decision.At <= StepUpgrade && r.Operation.Attached && !r.Decision.Abort && !r.Operation.Aborting
}

// Left lists the pools that are not finished, the one in hand first.
func (r Run) Left() []string { return r.Scope.Pools[len(r.Done):] }

// Guard is what the stop conditions are measured against.
type Guard struct {
	// Since is when they began to be watched.
	Since time.Time `json:"since"`
	// Unwell lists what was in trouble then, and has been ever since.
	Unwell    []Ref              `json:"unwell,omitempty"`
	Baselines map[string]float64 `json:"baselines,omitempty"`
	// Concern is what will stop the run if it lasts.
	Concern string `json:"concern,omitempty"`
}

// Operation is what a run knows of the AKS operation on its pool.
type Operation struct {
	// Image is the node image to go to, if that is the goal.
	Image string `json:"image,omitempty"`
	// Minutes is the forecast's estimate.
	Minutes int `json:"minutes,omitempty"`
	// Cleared is set once the control plane is known to allow the upgrade.
	Cleared bool `json:"cleared,omitempty"`
	// Attached means that someone else started it.
	Attached bool `json:"attached,omitempty"`
	// Asked is stored before the call that starts it, with the pool's ETag at the
	// time. After a crash, a changed eTag shows that the call landed.
	Asked bool   `json:"asked,omitempty"`
	ETag  string `json:"eTag,omitempty"`
	// Sent is when the call was last made. One that got no answer may yet land.
	Sent    time.Time `json:"sent,omitzero"`
	Started time.Time `json:"started,omitzero"`
	// Cordoned lists the nodes that someone had cordoned before it started.
	Cordoned []string `json:"cordoned,omitempty"`
	// Aborting is stored before the abort is sent, and Aborted after.
	Aborting bool      `json:"aborting,omitempty"`
	Aborted  time.Time `json:"aborted,omitzero"`
}

// Running reports whether the operation has been seen to start.
func (o Operation) Running() bool { return !o.Started.IsZero() }

// Progress is read from the nodes: ARM reports the target version from the start.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
	// Before is how many were done when the run began to follow them.
	Before int `json:"before,omitempty"`
	// Left names the nodes still to do. They keep their names when reimaged.
	Left []string `json:"left,omitempty"`
	// Draining names the nodes that are cordoned for their drain.
	Draining []string `json:"draining,omitempty"`
	// Ends estimates when the pool will be done.
	Ends time.Time `json:"ends,omitzero"`
}

// Block is a drain that has stood still for the configured patience. With no pods,
// it is a new node that has not become Ready.
type Block struct {
	Node  string    `json:"node"`
	Pods  []string  `json:"pods"`
	Since time.Time `json:"since"`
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
