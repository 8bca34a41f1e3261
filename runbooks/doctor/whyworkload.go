package doctor

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

func (q *inquiry) traceWorkloads(s Subject) {
	q.linkBlock("blocks a drain", "may block a drain", func(f *Finding) bool {
		return f.concerns(s.Ref) || s.Ref.Kind != model.KindBudget && f.concerns(s.workloads[0].Ref)
	})
	w := cmp.Or(first(s.workloads, ailing), s.workloads[0])
	q.describe(w)
	q.traceCause(w, s.pod)
	if len(q.Chain) == 0 && w.Autoscaler != nil && s.Ref.Kind != model.KindBudget {
		q.traceHPA(hpa{w.Autoscaler, w})
	}
	if len(q.Chain) == 0 {
		q.link("is slow to leave", w.Ref, 1, lingering)
		q.link("is short of CPU", w.Ref, 1, throttled)
	}
	if len(q.Chain) == 0 {
		q.link("would go down in a drain", w.Ref, 1, where(drainCheck.Causes, func(c Cause) bool {
			return slices.ContainsFunc(q.findings, func(f *Finding) bool { return f.Code == c.Code && f.Effect == model.Outage && f.concerns(w.Ref) })
		})...)
	}
}

func ailing(w *snapshot.Workload) bool { return missing(w) > 0 || slices.ContainsFunc(w.Pods, unready) }

func unready(p *snapshot.Pod) bool { return !p.Ready && !p.Finished() && !p.Terminating() }

// traceCause follows a workload's trouble down: through the pod asked about, if
// that is in trouble, or else the one that is worst off.
func (q *inquiry) traceCause(w *snapshot.Workload, asked *snapshot.Pod) {
	p := cmp.Or(first(w.Pods, unschedulable), first(w.Pods, func(p *snapshot.Pod) bool { return unready(p) && len(p.Troubled) > 0 }), first(w.Pods, unready))
	if asked != nil && unready(asked) {
		p = asked
	}
	switch {
	case p != nil && unschedulable(p):
		q.observe("has a pod that stays Pending", p.Ref(), "It has no node. The scheduler says: %s", quote(p.Unschedulable)).Do = "Restore capacity first."
		q.link("", w.Ref, 1, nodeFull)
		for _, cause := range slices.Clone(q.link("", w.Ref, 1, scaleUpCheck.Causes...)) {
			if slices.Contains(cause.About, StatusRef) { // The pool could grow, and does not.
				q.link("", cause.About[0], 1, groupUnhealthy)
				q.link("", StatusRef, 1, notRunning, groupUnhealthy, unreadable)
			}
		}
	case p != nil:
		q.traceUnready(p)
	case len(q.link("is short of replicas", w.Ref, 1, refused)) > 0:
		q.link("", w.Ref, 1, frozen)
	case len(q.Chain) > 0 && q.Chain[0].Code == model.ReplacementRefused:
		if len(q.link("", w.Ref, 1, frozen)) == 0 {
			q.traceQuota(w, len(active(w.Pods)), "")
		}
	case len(q.Chain) > 0 && q.Chain[0].Code == model.TooFewReplicas:
		q.link("", w.Ref, 1, floorUnderBudget)
		if last := q.Chain[len(q.Chain)-1]; last.Change != nil && len(q.link("", w.Ref, 1, frozen)) == 0 {
			replicas, _ := strconv.Atoi(last.Change.Value) // Any other change asks for no pods.
			q.traceQuota(w, replicas, " Then: "+last.Do)
		}
	case len(q.Chain) == 0:
		q.link("cannot start a new pod", w.Ref, 1, frozen)
	}
}

// traceQuota ends the chain at a quota that does not hold so many of a workload's pods.
func (q *inquiry) traceQuota(w *snapshot.Workload, pods int, then string) {
	for _, quota := range q.quotas[w.Ref.Namespace] {
		room := q.roomIn(quota, w)
		if ceiling, by := room.ceiling(); ceiling < pods {
			f := q.observe("", quotaRef(quota), "With %s: %s it holds %d of the %s needed.", by, new(quota.Spec.Hard[by]), ceiling, prose.Count(pods, "pod"))
			f.Change = room.raise(pods + 1)
			f.Do = "Raise the quota to " + f.Change.Value + ", which leaves room for a spare." + then
			q.weighRoom(f, w)
			return
		}
	}
}

func (q *inquiry) traceUnready(p *snapshot.Pod) {
	f := q.observe("has a pod that is not Ready", p.Ref(), "It is not Ready: %s", quote(p.Trouble()))
	f.Do, f.Command = "Repair the workload; start with the pod's events.", "kubectl -n "+p.Namespace+" describe pod "+p.Name
	if event := q.latest(p.Ref(), "Unhealthy", "FailedAttachVolume", "FailedMount"); event != nil {
		f.adds("%s (%s).", cmp.Or(strings.TrimSuffix(quote(event.Message), "."), event.Reason), prose.Count(max(event.Count, 1), "time"))
	}
	c := first(p.Troubled, func(c corev1.ContainerStatus) bool { return !c.Ready })
	switch last, waiting := c.LastTerminationState.Terminated, cmp.Or(c.State.Waiting, &corev1.ContainerStateWaiting{}); {
	case strings.Contains(waiting.Reason, "Image"):
		f.Do = "Check the image's name and tag, and that the node may pull from its registry."
	case waiting.Reason == "CreateContainerConfigError":
		f.Do = "Create the Secret or ConfigMap that it names, or correct the reference."
	case last != nil && last.Reason == "OOMKilled":
		f.Do = "Raise the memory limit of container " + c.Name + ", or find the leak."
		if limit := first(running(&p.Shape.Spec), func(o corev1.Container) bool { return o.Name == c.Name }).Resources.Limits; !limit.Memory().IsZero() {
			f.adds("Its memory limit is %s.", limit.Memory())
		} else {
			f.Do = "Container " + c.Name + " has no memory limit, so the node ran short: raise its request to what it uses."
		}
	case last != nil:
		f.Do, f.Command = "Read the log of its last run.", "kubectl -n "+p.Namespace+" logs "+p.Name+" -c "+c.Name+" --previous"
	}
	if len(q.Chain) > 1 {
		f.Avoid = q.Chain[0].Avoid
	}
	q.link("", p.Workload.Ref, 1, throttled)
	q.link("", model.Ref{Kind: model.KindNode, Name: p.Node}, 1, nodePressure)
}

// traceHPA goes through what holds an autoscaler up: conditions, behaviour,
// termination, metrics. Its budget holds nothing up, and is left to Also.
func (q *inquiry) traceHPA(h hpa) {
	ref := h.workload.Ref
	if len(q.link("cannot scale", ref, 2, hpaCannotScale, hpaBlind, metricsDown)) > 0 || len(q.link("cannot scale up any further", ref, 1, hpaAtMaximum)) > 0 && !h.pinnedAtMaximum() {
		return
	}
	if h.replicas() <= h.floor() {
		q.link("is at its floor, with pods still leaving", ref, 1, lingering)
		q.link("does not go to zero", ref, 1, notToZero)
		q.Verdict = cmp.Or(q.Verdict, "is at its floor")
		return
	}
	if len(q.link("does not come down", ref, 4, hpaSlow, lingering, neverIdle, memoryPinned)) == 0 {
		q.Verdict = "is held up by its load"
	}
}

func (h hpa) pinnedAtMaximum() bool {
	_, held := h.pinned()
	return held >= h.ceiling()
}

// describe states a workload's numbers: replicas, budgets, autoscaler and use.
func (q *inquiry) describe(w *snapshot.Workload) {
	ready, wanted := snapshot.Healthy(w.Pods), len(active(w.Pods))
	if w.Replicas != nil {
		wanted = int(*w.Replicas)
	}
	q.state("%s %s has %d of %s Ready, on %s.", w.Ref.Kind, w.Ref.Name, len(ready), prose.Count(wanted, "pod"), prose.Count(snapshot.NodesOf(ready), "node"))
	if p := first(w.Pods, func(p *snapshot.Pod) bool { return len(p.Budgets) > 0 }); p != nil {
		for _, b := range p.Budgets {
			q.state("Budget %s allows %s.", b.Name, prose.Count(b.Status.DisruptionsAllowed, "disruption"))
		}
	} else if len(w.Pods) > 0 {
		q.state("No budget covers it.")
	}
	if w.Autoscaler == nil {
		return
	}
	h := hpa{w.Autoscaler, w}
	parts := []string{fmt.Sprintf("HPA %s keeps it between %d and %d", h.Name, h.floor(), h.ceiling())}
	for _, d := range []dimension{cpu, memory} {
		if r, ok := h.reading(d); ok {
			parts = append(parts, fmt.Sprintf("%s is at %s against %s", d.name, r.show(r.use), r.show(r.target)))
		}
	}
	q.state("%s.", strings.Join(parts, "; "))
	if use := q.meanUse(w); len(use) > 0 {
		q.state("Use per pod: %s.", perContainer(use))
	}
}
