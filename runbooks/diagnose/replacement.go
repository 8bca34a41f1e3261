package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// waiting words why a replacement does not come up. The effect is the caller's to set.
func (e *exam) waiting(w *forecast.Wait) model.Finding {
	f := model.Finding{
		Code: model.ReplacementRefused, Object: w.Pod.Workload.Ref, Command: kubectl("describe", w.Object),
		Avoid: "Do not relax the budget: pods would go that cannot come back.",
	}
	var why string
	switch name := w.Object.Name; w.Obstacle {
	case forecast.NoRoom:
		f.Code, f.Command, f.Do = model.NoRoom, kubectl("describe", w.Pod.Ref()), e.makeRoom(w)
		f.Avoid = "Do not add replicas or relax the budget: a Pending pod buys nothing."
		why = "fits no node: " + prose.Sentence(cmp.Or(Misfits(w.Misfits), w.Pod.Unschedulable, "there is no other"))
		if len(w.LostLabels) > 0 {
			why += fmt.Sprintf(" It needs %s, which was put on its node by hand and is lost in a reimage.", prose.List(w.LostLabels, 3))
		}
	case forecast.DiskInUse:
		f.Code, f.Do = model.NoRoom, "Give each replica its own claim, or have the owner accept that they all move together."
		why = fmt.Sprintf("cannot start while claim %s is attached to another node.", name)
	case forecast.OutOfTurn:
		f.Code, f.Do = model.PodsNotReady, fmt.Sprintf("Get %s Ready first.", name)
		why = fmt.Sprintf("is not made until %s is Ready, since the StatefulSet starts its pods in order.", name)
	case forecast.OverQuota:
		f.Do, why = fmt.Sprintf("Raise quota %s.", name), fmt.Sprintf("is refused: quota %s has too little %s left.", name, w.Detail)
		for q, ceilings := range w.Ceilings {
			if need, short := ceilings[corev1.ResourceName(w.Detail)]; short && q.Name == name {
				f.Do = fmt.Sprintf("Raise %s in quota %s from %s to %s.", w.Detail, name, new(q.Spec.Hard[corev1.ResourceName(w.Detail)]), &need)
			}
		}
	case forecast.Unspecified:
		f.Do = fmt.Sprintf("Set %s in the pod template or as a LimitRange default, or take it out of the quota.", w.Detail)
		why = fmt.Sprintf("is refused: quota %s wants every container to set %s, and one does not.", name, w.Detail)
	case forecast.OutOfRange:
		f.Do, why = "Bring the pod template within the LimitRange, or widen that.", fmt.Sprintf("is refused: it breaks LimitRange %s (%s).", name, w.Detail)
	case forecast.NoPriorityClass:
		f.Do, f.Command = fmt.Sprintf("Create PriorityClass %s again, or take it out of the pod template.", name), "kubectl get priorityclasses"
		why = fmt.Sprintf("is refused: PriorityClass %s does not exist.", name)
	case forecast.WebhookDown:
		f.Do = "Run the webhook on two nodes under a budget, and exempt its own namespace from it."
		why = fmt.Sprintf("is refused: webhook %s fails closed, and has no Ready pod to answer.", w.Detail)
	case forecast.Insecure:
		f.Do = "Make the pod template meet the namespace's Pod Security level."
		why = fmt.Sprintf("is refused: the Pod Security level of namespace %s forbids %s.", name, w.Detail)
	case forecast.Rejected:
		f.Do, why = "Have its owner remove the cause.", "is refused already: "+prose.Sentence(prose.Clip(w.Detail, 300))
	}
	switch subject := "The replacement for " + w.Pod.Name; {
	case w.Added:
		f.Summary = "A further replica " + why
	case w.Pod.Node == "":
		f.Summary = "Pod " + w.Pod.Name + " " + why
	default:
		f.Summary = subject + " " + why
	}
	return f
}

// Misfits words why nodes do not take a pod, as in "2 nodes lack cpu and 1 is cordoned".
func Misfits(misfits []forecast.Misfit) string {
	var parts []string
	for _, m := range misfits {
		key := m.Name[strings.LastIndex(m.Name, "/")+1:]
		parts = append(parts, prose.Count(m.Nodes, "node")+" "+map[forecast.Rule]string{
			forecast.Selector: "outside its node selector", forecast.Cordon: "cordoned", forecast.Taint: "tainted or NotReady",
			forecast.Volume: "out of reach of its disk", forecast.Resources: "short of " + m.Name, forecast.HostPort: "with its host port taken",
			forecast.Affinity: "barred by pod affinity on " + key, forecast.AntiAffinity: "barred by anti-affinity on " + key,
			forecast.Spread: "barred by spread over " + key,
		}[m.Rule])
	}
	return prose.List(parts, len(parts))
}

// makeRoom is the remedy for the rule that got furthest.
func (e *exam) makeRoom(w *forecast.Wait) string {
	barred := func(rule forecast.Rule) bool {
		return slices.ContainsFunc(w.Misfits, func(m forecast.Misfit) bool { return m.Rule == rule })
	}
	switch {
	case len(w.LostLabels) > 0:
		return fmt.Sprintf("Put %s on the node pool itself before the upgrade.", prose.List(w.LostLabels, 3))
	case barred(forecast.Spread):
		return "Add a node where the drained one is, or set nodeTaintsPolicy: Honor so that a cordoned node does not count."
	case barred(forecast.Volume):
		return "Add a node in the disk's zone first. AKS does not promise the surge node's zone."
	case barred(forecast.Affinity):
		return "Make the pod affinity a preference, or make room beside the pods that it follows."
	case e.upgrade.Surge == 0 && len(e.nodes) > 0:
		return "Restore capacity first: upgrade with a surge node, or add a node that the pod can use."
	}
	return "Restore capacity first: add a node that the pod can use."
}

// shortfalls reports replicas that stay away although no budget stops the drain.
func (e *exam) shortfalls(r *forecast.Result) (findings []model.Finding) {
	stalled, down := stalledBudgets(r), lostWorkloads(r)
	for _, w := range r.Waits {
		if w.Added || len(w.Pod.Budgets) > 0 && stalled[w.Pod.Budgets[0]] && !down[w.Pod.Workload] {
			continue
		}
		f := e.waiting(w)
		f.Effect, f.Avoid = model.Outage, ""
		switch {
		case w.Lasting:
			f.Summary += " It is still missing when the upgrade ends."
		case down[w.Pod.Workload]:
			f.Summary += " It waits for a node to come back."
		default:
			f.Effect, f.Summary = model.Advice, f.Summary+" The workload runs short until a node comes back."
		}
		if f.Summary += sometimes(w.Frequency, r.Runs); w.Lasting {
			findings = slices.Insert(findings, 0, f) // So that it outranks the same cause met on the way.
		} else {
			findings = append(findings, f)
		}
	}
	return findings
}

// fullQuotas finds quotas that admit a replacement only once the old pod has gone.
func (e *exam) fullQuotas() (findings []model.Finding) {
	quotas := map[string][]*corev1.ResourceQuota{}
	for _, q := range e.snap.Quotas {
		quotas[q.Namespace] = append(quotas[q.Namespace], q)
	}
	for _, p := range e.samples {
		for _, q := range quotas[p.Namespace] {
			charge, _ := e.cluster.Charge(q, p.Shape)
			for _, name := range slices.Sorted(maps.Keys(charge)) {
				need, used, hard := charge[name], q.Status.Used[name], q.Spec.Hard[name]
				if need.Add(used); need.Cmp(hard) > 0 && used.Cmp(hard) <= 0 && p.Controller != nil && p.Controller.Kind == model.KindReplicaSet {
					ref := snapshot.RefOf(model.KindQuota, q)
					findings = append(findings, model.Finding{
						Code: model.ReplacementRefused, Effect: model.Slows, Object: ref, Command: kubectl("describe", ref),
						Summary: fmt.Sprintf("%s stands at %s of %s, so a replacement is refused until the old pod has shut down.", name, &used, &hard),
						Do:      "Leave room for one more pod.",
					})
				}
			}
		}
	}
	return findings
}
