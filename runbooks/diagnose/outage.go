package diagnose

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// outages words what goes down although the drain goes on.
func (e *exam) outages(r *forecast.Result) (findings []model.Finding) {
	// exposed holds, by namespace, a workload that goes down for want of a budget.
	exposed := map[string]*snapshot.Workload{}
	for _, loss := range r.Losses {
		f := lastPod(loss)
		f.Effect, f.Object, f.Summary = model.Outage, loss.Pod.Workload.Ref, f.Summary+sometimes(loss.Frequency, r.Runs)
		findings = append(findings, f)
		if len(loss.Pod.Budgets) == 0 {
			exposed[loss.Pod.Namespace] = loss.Pod.Workload
		}
	}
	for _, p := range r.Preemptions {
		f := preempted(p.Victim, p.By, p.Node)
		if f.Effect = model.Slows; p.Breaks {
			f.Effect, f.Summary = model.Outage, f.Summary+" That breaks its budget."
		}
		f.Summary += sometimes(p.Frequency, r.Runs)
		findings = append(findings, f)
	}
	drained := map[string]bool{}
	for _, p := range e.pods {
		drained[p.Namespace] = true
		if p.Controller == nil && !p.Ready && !p.Finished() && !p.Terminating() {
			findings = append(findings, unmanaged(p, model.Advice))
		}
	}
	for _, b := range e.snap.Budgets {
		if len(b.Pods) > 0 || !drained[b.Namespace] {
			continue
		}
		f := model.Finding{
			Code: model.BudgetSelectsNothing, Effect: model.Advice, Object: b.Ref(), Command: "kubectl -n " + word(b.Namespace) + " get pods --show-labels",
			Summary: fmt.Sprintf("Its selector (%s) matches no pod, so it blocks nothing and protects nothing.", selectorOf(b)),
			Do:      "Correct the selector before the upgrade.",
		}
		if w := exposed[b.Namespace]; w != nil {
			f.Effect, f.Summary = model.Outage, fmt.Sprintf("%s %s %s has no budget, and goes down.", f.Summary, w.Ref.Kind, w.Ref.Name)
		}
		findings = append(findings, f)
	}
	return append(findings, e.spared(lostWorkloads(r))...)
}

// fewReplicas is how many may come to share a node by a few turns of the scheduler's luck.
const fewReplicas = 5

// spared finds the workloads that only the scheduler's preferences keep up. The replay
// knows most of those, but not which node has an image or is late to take pods.
func (e *exam) spared(lost map[*snapshot.Workload]bool) (findings []model.Finding) {
	moved := map[*snapshot.Workload]int{}
	for _, p := range e.pods {
		if len(p.Budgets) == 0 && p.Healthy() {
			moved[p.Workload]++
		}
	}
	for _, p := range e.samples {
		w, n := p.Workload, moved[p.Workload]
		if n > 1 && n <= fewReplicas && !lost[w] && w.Replicas != nil && n == len(snapshot.Healthy(w.Pods)) && !keptApart(&p.Shape.Spec) {
			findings = append(findings, model.Finding{
				Code: model.Unprotected, Effect: model.Advice, Object: w.Ref, Do: "Give it a budget of maxUnavailable: 1.",
				Summary: fmt.Sprintf("No replay takes it down, but its %d replicas have no budget, and would leave together if they came to share a node.", n),
			})
		}
	}
	return findings
}

func keptApart(spec *corev1.PodSpec) bool {
	return spec.Affinity != nil && spec.Affinity.PodAntiAffinity != nil && len(spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution) > 0
}

// lastPod words why nothing kept a workload's last Ready pod.
func lastPod(loss *forecast.Loss) model.Finding {
	p, w := loss.Pod, loss.Pod.Workload
	if loss.Preemptor != nil {
		f := preempted(p, loss.Preemptor, loss.Node)
		f.Summary += " No Ready pod is left."
		return f
	}
	if p.Controller == nil {
		return unmanaged(p, model.Outage)
	}
	guard, healthy := "no budget holds it back", snapshot.Healthy(w.Pods)
	if len(p.Budgets) > 0 {
		guard = fmt.Sprintf("budget %s lets it go", p.Budgets[0].Name)
	}
	f := model.Finding{
		Code: model.Unprotected, Summary: fmt.Sprintf("Its last Ready pod is evicted from %s, and %s.", loss.Node, guard),
		Do: "Give it a budget of maxUnavailable: 1, or drain fewer nodes at once.", Command: kubectl("describe", w.Ref),
	}
	switch {
	case w.Ref.Kind == model.KindJob || w.Object == nil && len(w.Pods) == 1:
		f.Summary = fmt.Sprintf("Its pod is evicted from %s with whatever work it is doing, and %s.", loss.Node, guard)
		f.Do = "Let the work finish first, or hold it with a budget whose minAvailable is a whole number."
	case len(healthy) <= 1:
		f.Summary = fmt.Sprintf("Its only Ready pod is on %s and %s, so it is down until the replacement is Ready.", loss.Node, guard)
		f.Do = "Run two replicas under a budget of maxUnavailable: 1, or accept the gap."
	case snapshot.NodesOf(healthy) == 1:
		f.Code, f.Do = model.ReplicasOnOneNode, "Spread them first, and give them a budget of maxUnavailable: 1."
		f.Summary = fmt.Sprintf("All %s are on %s and leave together: when the last is evicted, %s.", prose.Count(len(healthy), "Ready pod"), healthy[0].Node, guard)
	}
	if _, opted := p.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]; opted {
		f.Avoid = "The safe-to-evict annotation means nothing to an upgrade."
	}
	if set, ok := w.Object.(*appsv1.StatefulSet); ok && len(healthy) > 1 && set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement {
		f.Avoid = "Its pods start in order: if the first needs a quorum to turn Ready, it will not recover by itself."
	}
	return f
}

func unmanaged(p *snapshot.Pod, effect model.Effect) model.Finding {
	return model.Finding{
		Code: model.UnmanagedPod, Effect: effect, Object: p.Ref(), Command: kubectl("describe", p.Ref()),
		Summary: fmt.Sprintf("The pod on %s has no controller, so once it is evicted nothing makes another.", p.Node),
		Do:      "Put it under a Deployment, or save its manifest and create it again afterwards.",
	}
}

func preempted(victim, by *snapshot.Pod, node string) model.Finding {
	return model.Finding{
		Code: model.Preemption, Object: victim.Workload.Ref, Command: kubectl("describe", by.Ref()),
		Summary: fmt.Sprintf("A pod of %s has nowhere else to go, and preempts %s on %s.", by.Workload.Ref.Path(), victim.Name, node),
		Do:      "Add capacity before the drain.", Avoid: "A tighter budget does not stop preemption.",
	}
}

func lostWorkloads(r *forecast.Result) map[*snapshot.Workload]bool {
	lost := map[*snapshot.Workload]bool{}
	for _, loss := range r.Losses {
		lost[loss.Pod.Workload] = true
	}
	return lost
}
