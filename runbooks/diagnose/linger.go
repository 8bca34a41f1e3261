package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// overdue is how long past its grace a pod may still be there without being stuck.
const overdue = time.Minute

// lingering finds pods that may stay on their node whatever the budgets say.
func (e *exam) lingering() (findings []model.Finding) {
	for _, p := range e.pods {
		findings = append(findings, e.lingers(p)...)
	}
	for _, p := range e.samples {
		if p.Controller != nil && forecast.ToleratesCordon(&p.Shape.Spec) {
			f := returning(p)
			f.Effect, f.Summary = model.Advice, "It tolerates the cordon, so a replacement can land on the node being drained."
			findings = append(findings, f)
		}
		for _, hook := range e.cluster.Guards(p) {
			findings = append(findings, model.Finding{
				Code: model.PodNeverLeaves, Effect: model.MayBlock, Object: hook, Command: kubectl("describe", hook),
				Summary: fmt.Sprintf("This webhook vets evictions, such as that of %s. If it refuses one, AKS may fail the upgrade at once.", p.Ref().Path()),
				Do:      "Ask its owner which pods it holds back, and have its operator move those first.", Avoid: "Do not delete the webhook: pods would leave without its checks.",
			})
		}
	}
	return findings
}

func (e *exam) lingers(p *snapshot.Pod) (findings []model.Finding) {
	add := func(effect model.Effect, object model.Ref, summary, do, avoid string) {
		findings = append(findings, model.Finding{
			Code: model.PodNeverLeaves, Effect: effect, Object: object, Summary: summary, Do: do, Avoid: avoid, Command: kubectl("describe", p.Ref()),
		})
	}
	stuck := p.Terminating() && e.snap.Taken.Sub(p.Deleted) > overdue
	// Kubernetes removes its own finalizers.
	if i := slices.IndexFunc(p.Finalizers, func(name string) bool {
		return stuck || name != batchv1.JobTrackingFinalizer && name != metav1.FinalizerDeleteDependents && name != metav1.FinalizerOrphanDependents
	}); i >= 0 {
		effect, summary := model.MayBlock, fmt.Sprintf("Pod %s stays until a controller removes finalizer %s, and a snapshot cannot show that one will.", p.Name, p.Finalizers[i])
		if stuck {
			effect, summary = model.Blocks, fmt.Sprintf("Pod %s should have gone at %s, but finalizer %s holds it.", p.Name, prose.Time(p.Deleted), p.Finalizers[i])
		}
		add(effect, p.Workload.Ref, summary, "See that the finalizer's controller is running. Failing that, its owner may remove that one finalizer.", "A forced deletion does not skip finalizers.")
	}
	if grace := p.Shape.Spec.TerminationGracePeriodSeconds; grace != nil && *grace > int64(e.drainTimeout().Seconds()) && !p.Finished() {
		add(model.MayBlock, p.Workload.Ref,
			fmt.Sprintf("Pod %s may take %s to shut down, and a drain times out after %s.", p.Name, prose.Duration(time.Duration(*grace)*time.Second), prose.Duration(e.drainTimeout())),
			"Let its work finish first, or raise the pool's drain timeout.", "Deleting it with no grace loses the work, and editing the template leaves the running pod as it is.")
	}
	if n := e.snap.Node(p.Node); n != nil && !n.Ready() && !e.upgrade.Done[n.Name] && !p.Finished() {
		add(model.MayBlock, n.Ref(), fmt.Sprintf("The node is NotReady, so no kubelet confirms that an evicted pod such as %s has gone.", p.Ref().Path()),
			"Repair or delete the node first.", "")
	}
	return findings
}

func (e *exam) drainTimeout() time.Duration {
	return time.Duration(cmp.Or(e.upgrade.Pool.DrainMinutes, 30)) * time.Minute
}

func returning(p *snapshot.Pod) model.Finding {
	f := model.Finding{
		Code: model.PodNeverLeaves, Object: p.Workload.Ref, Command: kubectl("describe", p.Ref()),
		Summary: "It tolerates the cordon, and each replacement is scheduled back onto the node being drained.",
		Do:      "Replace the catch-all toleration with specific ones, and make room elsewhere.", Avoid: "Another taint is tolerated too.",
	}
	if t := p.Workload.Template; t != nil && t.Spec.NodeName != "" {
		f.Summary = fmt.Sprintf("Its template sets nodeName: %s, so each replacement goes straight back there.", t.Spec.NodeName)
		f.Do, f.Avoid = "Take nodeName out of the template.", ""
	}
	return f
}

func unanswered(s *forecast.Stall) model.Finding {
	return model.Finding{
		Code: model.PodNeverLeaves, Object: s.Hook,
		Summary: fmt.Sprintf("This webhook sees evictions and fails closed, and has no Ready pod to answer for %s.", s.Pod.Ref().Path()),
		Do:      "Run the webhook on two nodes under a budget, and exempt its own namespace from it.",
	}
}
