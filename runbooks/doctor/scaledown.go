package doctor

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var scaleDownCheck = Check{
	Name: "idle nodes", Causes: []Cause{atMinimum, scaleDownOff, podHoldsNode, removalFailed, removalWaits},
	Needs: []Source{Nodes}, Wants: []Source{AutoscalerStatus, Azure}, run: (*exam).idleNodes,
}

var (
	atMinimum = Cause{
		Code: "pool-at-minimum", Title: "Idle nodes stay because their pool is at its minimum",
		Do: "Lower the minimum, unless the spare room is meant.",
	}
	scaleDownOff = Cause{
		Code: "scale-down-disabled", Title: "Idle nodes are marked to stay",
		Do: "Remove the annotation if nothing needs the node.",
	}
	podHoldsNode = Cause{
		Code: "pod-holds-node", Title: "Idle nodes stay for a pod that cannot move",
		Do: "If the pod can be moved, annotate it " + annotation + "safe-to-evict: \"true\".",
	}
	removalFailed = Cause{
		Code: "scale-down-failed", Title: "The autoscaler failed to remove a node",
		Do: "Wait for the next try. If that fails too, clear the cause. " + autoscalerLogs,
	}
	removalWaits = Cause{
		Code: "scale-down-waiting", Title: "Idle nodes are waiting their turn to go",
		Do: "Wait, or shorten scale-down-unneeded-time and scale-down-delay-after-add in the cluster's autoscaler profile.",
	}
)

const (
	annotation = "cluster-autoscaler.kubernetes.io/"
	// retryRemoval is how long the autoscaler leaves a node that it could not remove.
	retryRemoval = 5 * time.Minute
)

func (e *exam) profile() model.AutoscalerProfile {
	return *cmp.Or(e.Profile, &model.DefaultAutoscalerProfile)
}

func (e *exam) idleNodes() {
	var lastAdded time.Time
	if event := e.latest(StatusRef, "ScaledUpGroup"); event != nil {
		lastAdded = when(event)
	}
	for _, p := range e.scaling.pools {
		idle := where(p.nodes, func(n *NodeLoad) bool { return n.fullness() < e.profile().Threshold })
		switch {
		case p.limits == nil || len(idle) == 0:
		case p.size() <= p.limits.Min:
			f := e.find(atMinimum, model.Advice, p.ref(), "It is at its minimum of %d, with %s under %s requested.", p.limits.Min, prose.Count(len(idle), "node"), Percent(e.profile().Threshold))
			if p.limits.Min > 1 {
				f.Command = p.resize(p.limits.Min-1, p.limits.Max)
			}
			for _, n := range idle {
				f.about(n.node.Ref())
			}
		default:
			for _, n := range idle {
				f := e.whyItStays(n.node, lastAdded)
				f.Summary, f.weight = "Only "+Percent(n.fullness())+" of it is requested. "+f.Summary, -n.fullness()
			}
		}
	}
}

func (e *exam) whyItStays(n *snapshot.Node, lastAdded time.Time) *Finding {
	say := func(c Cause, format string, args ...any) *Finding {
		return e.find(c, model.Advice, n.Ref(), format, args...)
	}
	if n.Annotations[annotation+"scale-down-disabled"] == "true" {
		f := say(scaleDownOff, "It has the annotation %sscale-down-disabled.", annotation)
		f.Avoid = "AKS sets it during an upgrade: leave it then."
		return f
	}
	event := e.latest(n.Ref(), "ScaleDown", "ScaleDownFailed")
	if event != nil && event.Reason == "ScaleDownFailed" && e.Now.Sub(when(event)) < 2*retryRemoval {
		return say(removalFailed, "Its removal failed: %s It is retried after 5 minutes, at %s.", quote(event.Message), prose.Time(when(event).Add(retryRemoval)))
	}
	emptied := slices.ContainsFunc(e.events[StatusRef], func(event *corev1.Event) bool {
		return event.Reason == "ScaleDownEmpty" && strings.Contains(event.Message, n.Name) && e.Now.Sub(when(event)) < retryRemoval
	})
	if emptied || taint(n, "ToBeDeletedByClusterAutoscaler") != nil || event != nil && e.Now.Sub(when(event)) < retryRemoval {
		f := say(removalWaits, "The autoscaler is removing it now.")
		f.Do = "Wait."
		return f
	}
	for _, p := range active(n.Pods) {
		if why, do := e.holdsNode(p); why != "" {
			f := say(podHoldsNode, "Pod %s %s.", p.Ref().Path(), why).about(p.Workload.Ref)
			f.Do = cmp.Or(do, f.Do)
			return f
		}
	}
	afterAdd := lastAdded.Add(e.profile().DelayAfterAdd)
	if candidate := taint(n, "DeletionCandidateOfClusterAutoscaler"); candidate != nil {
		due := later(unixTime(candidate.Value).Add(e.profile().Unneeded), afterAdd)
		return say(removalWaits, "It is marked unneeded, and goes after %s of that: at about %s.", prose.Duration(e.profile().Unneeded), prose.Time(later(due, e.Now)))
	}
	if afterAdd.After(e.Now) {
		return say(removalWaits, "No node goes for %s after a scale-up: until %s.", prose.Duration(e.profile().DelayAfterAdd), prose.Time(afterAdd))
	}
	return say(removalWaits, "No pod forbids its removal. It goes once its pods have fitted on other nodes for %s.", prose.Duration(e.profile().Unneeded))
}

// holdsNode says why the autoscaler will not move a pod, and any remedy but the usual.
func (e *exam) holdsNode(p *snapshot.Pod) (why, do string) {
	safe, excused := p.Annotations[annotation+"safe-to-evict"], strings.Split(p.Annotations[annotation+"safe-to-evict-local-volumes"], ",")
	local := first(p.Shape.Spec.Volumes, func(v corev1.Volume) bool {
		return (v.HostPath != nil || v.EmptyDir != nil && v.EmptyDir.Medium != corev1.StorageMediumMemory) && !slices.Contains(excused, v.Name)
	})
	switch b := first(p.Budgets, func(b *snapshot.Budget) bool { return !b.Allows() }); {
	case !p.Drainable():
	case safe == "false":
		return "is annotated safe-to-evict: \"false\"", "Remove the annotation if the pod can be moved."
	case b != nil:
		return "is under budget " + b.Name + ", which allows no disruption", "Give the budget room: more replicas, or maxUnavailable: 1."
	case safe == "true":
	case p.Controller == nil:
		return "has no controller", ""
	case local.Name != "" && e.profile().KeepsLocalStorage:
		return "keeps local storage in volume " + local.Name, ""
	case p.Namespace == metav1.NamespaceSystem && len(p.Budgets) == 0 && e.profile().KeepsSystemPod:
		return "is in kube-system and has no budget", "Give it a budget, or keep it to the system pool."
	}
	return "", ""
}

func taint(n *snapshot.Node, key string) *corev1.Taint {
	if i := slices.IndexFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.Key == key }); i >= 0 {
		return &n.Spec.Taints[i]
	}
	return nil
}

func unixTime(seconds string) time.Time {
	n, _ := strconv.ParseInt(seconds, 10, 64) // Anything else reads as long ago.
	return time.Unix(n, 0)
}
