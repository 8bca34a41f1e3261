package doctor

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/doctor/autoscaler"
	"github.com/sluice/sluice/runbooks/forecast"
)

var scaleUpCheck = Check{
	Name: "Pending pods", Causes: []Cause{tooLarge, noPoolMatches, diskElsewhere, atMaximum, poolFixed, awaitsBackoff, nodeComing, noScaleUp},
	Needs: []Source{Nodes}, Wants: []Source{AutoscalerStatus, Azure}, run: (*exam).pendingPods,
}

var (
	tooLarge = Cause{
		Code: "pod-too-large", Title: "A Pending pod is larger than any pool's node",
		Do: "Add a pool of larger nodes, or lower the request if it is not real.", Avoid: "A higher maximum changes nothing.",
	}
	noPoolMatches = Cause{
		Code: "no-pool-matches", Title: "A Pending pod's selectors or tolerations fit no pool",
		Do: "Correct the selector or the toleration, or set the label on the pool itself.", Avoid: "A label put on a node by hand is not on the next node.",
	}
	diskElsewhere = Cause{
		Code: "disk-in-another-zone", Title: "A Pending pod's disk is in a zone where no pool has nodes for it",
		Do: "Run one pool per zone, with balance-similar-node-groups in the autoscaler profile.",
	}
	atMaximum = Cause{
		Code: "pool-at-maximum", Title: "Pods are Pending and their pool is at its maximum",
		Do: "Raise the pool's maximum, after a look at the vCPU quota and the subnet.",
	}
	poolFixed = Cause{
		Code: "pool-does-not-autoscale", Title: "Pods are Pending and their pool has a fixed size",
		Do: "Scale the pool, or turn its autoscaler on.",
	}
	awaitsBackoff = Cause{Code: "pending-on-backoff", Title: "Pods are Pending and their pool failed to grow", Do: backingOff.Do}
	nodeComing    = Cause{
		Code: "node-on-its-way", Title: "Pods are Pending and a node is on its way",
		Do: "Wait: a node takes a few minutes, and the autoscaler gives up after 15.",
	}
	noScaleUp = Cause{
		Code: "pod-pending", Title: "Pods are Pending for another reason",
		Do: "Start from the scheduler's reason. " + autoscalerLogs,
	}
)

const (
	// provisionTime is how long the autoscaler waits for a node.
	provisionTime = 15 * time.Minute
	// expendable is the priority below which a pod gets no new node.
	expendable = -10
)

// notForRoom matches what the scheduler says of a pod that it has tried on no node.
var notForRoom = regexp.MustCompile(`(?i)persistentvolumeclaim|resourceclaim|scheduling gates`)

func (e *exam) pendingPods() {
	for _, p := range e.waiting() {
		f := e.whyNoNode(p)
		count := len(where(p.Workload.Pods, unschedulable))
		f.weight, f.Command = float64(count), cmp.Or(f.Command, "kubectl -n "+p.Namespace+" describe pod "+p.Name)
		f.Summary = "It has " + prose.Count(count, "Pending pod") + ". " + f.Summary
	}
}

func (e *exam) whyNoNode(p *snapshot.Pod) *Finding {
	say := func(c Cause, format string, args ...any) *Finding {
		return e.find(c, model.MayBlock, p.Workload.Ref, format, args...)
	}
	event, told := e.latest(p.Ref(), "TriggeredScaleUp", "NotTriggerScaleUp"), ""
	switch {
	case event == nil:
	case event.Reason == "NotTriggerScaleUp":
		told = event.Message
	case e.Now.Sub(when(event)) < provisionTime && !slices.ContainsFunc(e.scaling.pools, func(pl *pool) bool {
		return pl.group.ScaleUp == autoscaler.Backoff && strings.Contains(event.Message, pl.group.Name)
	}):
		return e.find(nodeComing, model.Slows, p.Workload.Ref, "%s ago the autoscaler said: %s", prose.Duration(e.Now.Sub(when(event))), quote(event.Message))
	}
	fitting, misfit, nearest := e.poolsFor(p)
	// An empty pool has no node to judge by, so there the autoscaler's word decides.
	empty := first(e.scaling.pools, func(pl *pool) bool { return len(pl.nodes) == 0 && pl.limits != nil })
	switch requests := e.demand(p).requests; {
	case notForRoom.MatchString(p.Unschedulable):
		return say(noScaleUp, "No new node would help. The scheduler says: %s", quote(p.Unschedulable))
	case len(fitting) > 0 && priorityOf(&p.Shape.Spec) < expendable:
		return say(noScaleUp, "Its priority is %d, and the autoscaler adds no node for a pod below %d.", priorityOf(&p.Shape.Spec), expendable)
	case len(fitting) > 0:
		return e.whyNoGrowth(p, fitting, told)
	case empty != nil && (told == "" || empty.group.ScaleUp == autoscaler.Backoff):
		return e.whyNoGrowth(p, []*pool{empty}, told)
	case misfit == forecast.Volume:
		return say(diskElsewhere, "Pool %s would take it, but has no node in its disk's zone, and a new node may come up in any of the pool's zones.", nearest.Pool)
	case misfit == forecast.Resources:
		return say(tooLarge, "It asks for %s CPU and %s memory. A node of %s, the largest that it may use, has %s and %s before its DaemonSets.",
			cpu.show(requests.CPU), memory.show(requests.Memory), nearest.Pool, cpu.show(nearest.Allocatable.CPU), memory.show(nearest.Allocatable.Memory))
	case misfit == forecast.Taint:
		return say(noPoolMatches, "Pool %s has the labels that it selects, but a taint that it does not tolerate.", nearest.Pool)
	}
	return say(noPoolMatches, "No pool has the labels that it selects.")
}

// poolsFor returns the pools in which a new node would take the pod. If there are
// none, it returns the nearest miss, and the largest node that missed so.
func (e *exam) poolsFor(p *snapshot.Pod) (fitting []*pool, nearest forecast.Rule, node *NodeLoad) {
	distance := func(r forecast.Rule) int {
		return slices.Index([]forecast.Rule{forecast.Volume, forecast.Resources, forecast.Taint, forecast.Selector}, r)
	}
	for _, pl := range e.scaling.pools {
		for _, n := range pl.onePerZone() {
			m := e.twin().FitsNew(p, n.node)
			if m == forecast.Fits {
				fitting = append(fitting, pl)
				break
			}
			if node == nil || distance(m) < distance(nearest) || m == nearest && n.Allocatable.Memory > node.Allocatable.Memory {
				nearest, node = m, n
			}
		}
	}
	return fitting, nearest, node
}

// whyNoGrowth explains the most hopeful of the pools that would take the pod.
func (e *exam) whyNoGrowth(p *snapshot.Pod, pools []*pool, told string) *Finding {
	var pl *pool
	pick := func(match func(*pool) bool) bool { pl = first(pools, match); return pl != nil }
	say := func(c Cause, format string, args ...any) *Finding {
		return e.find(c, model.MayBlock, p.Workload.Ref, format, args...).about(pl.ref())
	}
	switch {
	case pick(func(pl *pool) bool { return pl.group.ScaleUp == autoscaler.InProgress }):
		f := say(nodeComing, "Pool %s is growing to %s. %s", pl.name, prose.Count(pl.size(), "node"), e.groupEvent(pl, "ScaledUpGroup"))
		f.Effect, f.Summary = model.Slows, strings.TrimSpace(f.Summary)
		return f
	case pick(func(pl *pool) bool { return pl.group.ScaleUp == autoscaler.Backoff }),
		strings.Contains(told, "in backoff") && pick(func(pl *pool) bool { return !pl.known || pl.limits != nil }):
		return say(awaitsBackoff, "A new node of %s would take it, but the pool is in back-off. %s", pl.name, e.backoffReason(pl))
	case pick(func(pl *pool) bool { return pl.limits != nil && pl.size() < pl.limits.Max }):
		f := say(noScaleUp, "Pool %s has %d of at most %d nodes, and the autoscaler has not added one.", pl.name, pl.size(), pl.limits.Max).about(StatusRef)
		if told != "" {
			f.adds("It says: %s", quote(told))
		}
		return f
	case pick(func(pl *pool) bool { return pl.limits != nil }):
		f := say(atMaximum, "A new node of %s would take it, but the pool is at its maximum of %d.", pl.name, pl.limits.Max)
		f.Command = pl.resize(pl.limits.Min, pl.limits.Max+1)
		return f
	case strings.Contains(told, "max node group size reached") && pick(func(pl *pool) bool { return !pl.known }):
		return say(atMaximum, "A new node of %s would take it, but the autoscaler says: %s", pl.name, quote(told))
	case pick(func(pl *pool) bool { return !pl.known }):
		f := say(noScaleUp, "A new node of %s would take it. Whether that pool autoscales is not known.", pl.name)
		f.Do = "Add a node to the pool."
		return f
	}
	pl = pools[0]
	return say(poolFixed, "A new node of %s would take it, but the pool is fixed at %s.", pl.name, prose.Count(pl.size(), "node"))
}
