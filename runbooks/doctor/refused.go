package doctor

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var refusedCheck = Check{Name: "refused pods", Causes: []Cause{refused}, Wants: []Source{Nodes}, run: (*exam).refusedPods}

var refused = Cause{
	Code: "pods-refused", Title: "New pods are refused, so nothing is Pending and no autoscaler reacts",
	Do: "Clear the refusal that the message names.",
}

// missing counts the replicas that are asked for and do not exist.
func missing(w *snapshot.Workload) int {
	if w.Replicas == nil {
		return 0
	}
	return max(int(*w.Replicas)-len(active(w.Pods)), 0)
}

// refusal is why the workload's controller cannot create a pod just now, or "".
// It also reports whether the rollout nonetheless reads as a success.
func (e *exam) refusal(w *snapshot.Workload) (message string, unseen bool) {
	short := missing(w) > 0
	switch o := w.Object.(type) {
	case *appsv1.Deployment:
		for _, c := range o.Status.Conditions {
			if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
				message = c.Message
			}
			unseen = unseen || c.Reason == "NewReplicaSetAvailable"
		}
	case *appsv1.DaemonSet:
		short = int(o.Status.DesiredNumberScheduled) > len(active(w.Pods))
	}
	// An event outlives its cause by an hour, so it counts only while pods are missing.
	if event := e.latest(w.Ref, "FailedCreate"); message == "" && short && event != nil {
		message = event.Message
	}
	if _, reason, cut := strings.Cut(message, "is forbidden: "); cut {
		message = reason
	}
	return message, unseen
}

func (e *exam) refusedPods() {
	for _, w := range e.workloads {
		message, unseen := e.refusal(w)
		if message == "" {
			continue
		}
		f := e.find(refused, model.MayBlock, w.Ref, "FailedCreate: %s", quote(message))
		if f.Command = "kubectl -n " + w.Ref.Namespace + " get events --field-selector reason=FailedCreate"; missing(w) > 0 {
			f.adds("It is %s short.", prose.Count(missing(w), "replica"))
		}
		if unseen {
			f.adds("Its rollout still reports success.")
		}
		quota := first(e.quotas[w.Ref.Namespace], func(q *corev1.ResourceQuota) bool { return strings.Contains(message, "exceeded quota: "+q.Name+",") })
		if quota == nil {
			continue
		}
		f.about(quotaRef(quota)).Do = "Raise quota " + quota.Name + "."
		if w.Replicas != nil {
			f.Change = e.roomIn(quota, w).raise(int(*w.Replicas) + surgeOf(w, int(*w.Replicas)) + 1)
		}
		if f.Change != nil {
			f.Do = "Raise quota " + quota.Name + " to " + f.Change.Value + "."
		}
		e.weighRoom(f, w)
	}
}

// weighRoom judges advice to raise a quota against the room on the nodes.
func (e *exam) weighRoom(f *Finding, w *snapshot.Workload) {
	if !e.has(Nodes) || len(active(w.Pods)) == 0 {
		f.Avoid = "Whether a node has room is not known: raising the quota alone may turn a refusal into a Pending pod."
	} else if node, victims, _ := e.twin().Place(active(w.Pods)[0]); node != "" && len(victims) == 0 {
		f.adds("A node has room for one more.")
	} else {
		f.adds("No node has room for one either.")
		f.Do, f.Avoid, f.Change = "Add capacity first. "+f.Do, "Raising the quota alone turns a refusal into a Pending pod.", nil
	}
}
