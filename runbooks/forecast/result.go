package forecast

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Result is all that the replays met. Each event is described as it first happened.
type Result struct {
	// Runs counts the replays, and Stalled those in which a drain stopped.
	Runs, Stalled int

	Stalls      []*Stall
	Losses      []*Loss
	Waits       []*Wait
	Preemptions []*Preemption
	Delays      map[*snapshot.Budget]Delay
	// Steps is the drain of the replay that went worst.
	Steps []Step

	worst int
	seen  map[eventKey]*Frequency
}

// Frequency counts the replays in which something happened.
type Frequency struct {
	Runs int
	last int
}

// Cause is why a pod does not leave its node.
type Cause int

// The causes of a stall.
const (
	// Overlap is a pod under several budgets.
	Overlap Cause = iota
	// Unsynced is a budget that cannot count its pods, because of Culprit.
	Unsynced
	// Tight is a budget that allows nothing even with every pod Ready.
	Tight
	// Broken is a budget spent by Culprit, which is not Ready and will not be.
	Broken
	// Unreplaced is a budget spent by a replacement, held up as Wait says.
	Unreplaced
	// Returns is a pod whose replacement lands on the cordoned node.
	Returns
	// Unanswered is an eviction that needs the webhook named by Hook, which is down.
	Unanswered
)

// Stall is a drain that cannot go on. A budget can stall for several causes at once.
type Stall struct {
	Frequency
	Cause Cause
	// Pod is the one that stays on Node.
	Pod  *snapshot.Pod
	Node string
	// Budget is nil for Returns and Unanswered.
	Budget *snapshot.Budget
	// Healthy and Needed are the budget's counts at the time, out of Pods.
	Healthy, Needed, Pods int

	Culprit *snapshot.Pod
	Wait    *Wait
	Hook    model.Ref
}

// Loss is a workload left with no Ready pod.
type Loss struct {
	Frequency
	// Pod was the last, on Node.
	Pod  *snapshot.Pod
	Node string
	// Preemptor is nil if the pod was evicted.
	Preemptor *snapshot.Pod
}

// Obstacle is what keeps a replacement from running.
type Obstacle int

// The obstacles. Object and Detail are fields of Wait.
const (
	// NoRoom is a pod that fits no node, for the reasons in Misfits.
	NoRoom Obstacle = iota
	// DiskInUse is the claim Object, still attached to another node.
	DiskInUse
	// OutOfTurn is a StatefulSet that first wants the pod Object to be Ready.
	OutOfTurn
	// OverQuota is the quota Object, with too little left of the resource Detail.
	OverQuota
	// Unspecified is the quota Object, which wants each container to set Detail.
	Unspecified
	// OutOfRange is the LimitRange Object, whose bound Detail the pod breaks.
	OutOfRange
	// NoPriorityClass is the class Object, which does not exist.
	NoPriorityClass
	// WebhookDown is the fail-closed webhook Detail of Object, with no Ready backend.
	WebhookDown
	// Insecure is the namespace Object, whose Pod Security level forbids Detail.
	Insecure
	// Rejected is a controller that fails to create pods now, with the message Detail.
	Rejected
)

// Wait is a replacement for Pod that does not come up.
type Wait struct {
	Frequency
	Pod      *snapshot.Pod
	Obstacle Obstacle
	Object   model.Ref
	Detail   string
	// Added marks a replica that Edits asked for, before the upgrade starts.
	// Lasting marks one that is still missing when the upgrade is over.
	Added, Lasting bool

	Misfits []Misfit
	// LostLabels are hand-applied node labels that the pod selects.
	LostLabels []string
	// Ceilings would let the quotas hold every replica and a spare.
	Ceilings map[*corev1.ResourceQuota]corev1.ResourceList
}

// Rule is a reason why a node does not take a pod.
type Rule int

// The rules, after Fits, which is none.
const (
	Fits Rule = iota
	Selector
	Cordon
	Taint
	Volume
	Resources
	HostPort
	Affinity
	AntiAffinity
	Spread
)

// Misfit counts the nodes that a rule excludes. Name is a resource or a topology key.
type Misfit struct {
	Rule  Rule
	Name  string
	Nodes int
}

// Preemption is a Ready pod that the scheduler deletes to make room.
type Preemption struct {
	Frequency
	Victim, By *snapshot.Pod
	Node       string
	// Breaks reports whether the victim's budget would have refused an eviction.
	Breaks bool
	// Added reports whether the preemptor is a replica that Edits asked for.
	Added bool
}

// Delay is the longest that a budget holds up one drain while replacements start.
type Delay struct {
	Node   string
	Rounds int
	Took   time.Duration
}

// Step is the drain of the nodes that go together.
type Step struct {
	Nodes []model.NodeDrain
	// Held is the time spent waiting for replacements to start.
	Held time.Duration
}

// eventKey is what makes two events the same. Subject points to a budget, owner or hook.
type eventKey struct {
	topic   topic
	subject any
	variant int
}

type topic int

const (
	stalled topic = iota
	lost
	waited
	stranded
	notAdded
	preempted
)

func newResult() *Result {
	return &Result{worst: -1, Delays: map[*snapshot.Budget]Delay{}, seen: map[eventKey]*Frequency{}}
}

// note counts an event, once a replay. Only a new one is described, which can be dear.
func (res *Result) note(key eventKey, describe func() *Frequency) {
	if f, run := cached(res.seen, key, describe), res.Runs+1; f.last != run {
		f.Runs, f.last = f.Runs+1, run
	}
}

func (res *Result) finish(r *run) {
	res.Runs++
	if r.stalls > 0 {
		res.Stalled++
	}
	if harm := r.stalls<<20 + r.losses; harm > res.worst {
		res.worst, res.Steps = harm, r.steps
	}
}

// Drain is the replays' verdict.
func (res *Result) Drain() model.Verdict {
	switch res.Stalled {
	case 0:
		return model.Clear
	case res.Runs:
		return model.Blocked
	}
	return model.AtRisk
}
