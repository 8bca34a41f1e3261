package diagnose

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// gaps finds what the replay needs and the snapshot lacks, one finding for each kind.
func (e *exam) gaps() (findings []model.Finding) {
	seen := map[string]bool{}
	missing := func(ref model.Ref, format string, args ...any) {
		if !seen[ref.Kind] {
			seen[ref.Kind] = true
			findings = append(findings, model.Finding{
				Code: model.MissingData, Effect: model.MayBlock, Object: ref, Summary: fmt.Sprintf(format, args...),
				Do: "Read the cluster again, whole: every kind and every namespace.", Command: snapshot.DumpCommand(),
			})
		}
	}
	dangling := func(p *snapshot.Pod, kind, namespace, name string) {
		missing(model.Ref{Kind: kind, Namespace: namespace, Name: name}, "Pod %s depends on this %s, which was not among the objects read.", p.Ref().Path(), kind)
	}
	switch pool := e.upgrade.Pool; {
	case len(e.nodes) == 0 && (pool.Count > 0 && !e.upgrade.Running() || pool.State == ""):
		missing(pool.Ref(), "No node of this pool was among the objects read.")
	case slices.Contains(e.snap.Absent, model.KindPod):
		missing(pool.Ref(), "The dump holds no pods.")
	}
	for _, p := range e.snap.Pods {
		if p.Node != "" && e.snap.Node(p.Node) == nil && p.Drainable() && !p.Finished() && !p.Terminating() {
			dangling(p, model.KindNode, "", p.Node)
		}
	}
	for _, b := range e.snap.Budgets {
		if len(e.snap.Absent) > 0 && len(b.Pods) == 0 && b.Status.CurrentHealthy > 0 {
			missing(b.Ref(), "The budget counts %d healthy pods, and none of them is in the dump.", b.Status.CurrentHealthy)
		}
	}
	for _, p := range e.samples {
		// A Deployment's ReplicaSet is not a workload, so either can be the one that is missing.
		if w := p.Workload; w.Object == nil && p.Controller != nil && builtIn(p) {
			dangling(p, w.Ref.Kind, w.Ref.Namespace, w.Ref.Name)
		}
		if class := p.Shape.Spec.PriorityClassName; class != "" && !strings.HasPrefix(class, "system-") && slices.Contains(e.snap.Absent, "PriorityClass") {
			dangling(p, "PriorityClass", "", class)
		}
		for name, claim := range forecast.Claims(e.snap, p.Namespace, &p.Shape.Spec) {
			if claim == nil {
				dangling(p, "PersistentVolumeClaim", p.Namespace, name)
			} else if claim.Spec.VolumeName != "" && forecast.VolumeOf(e.snap, claim) == nil {
				dangling(p, "PersistentVolume", "", claim.Spec.VolumeName)
			}
		}
	}
	return findings
}

// builtIn reports whether the pod's workload is of a kind that a snapshot holds. Custom
// resources reuse those names, as Kruise's StatefulSet does.
func builtIn(p *snapshot.Pod) bool {
	kinds := []string{model.KindDeployment, model.KindReplicaSet, model.KindStatefulSet, model.KindJob}
	group, _, _ := strings.Cut(p.Controller.APIVersion, "/")
	return slices.Contains(kinds, p.Workload.Ref.Kind) && !strings.Contains(group, ".")
}

// unmodelled names the placement rules that the replay passes over. Under a budget a
// replacement that they hold up would stop the drain.
func (e *exam) unmodelled() (findings []model.Finding) {
	for _, p := range e.samples {
		var rule string
		switch spec, template := &p.Shape.Spec, p.Workload.Template; {
		case spec.SchedulerName != "" && spec.SchedulerName != corev1.DefaultSchedulerName:
			rule = "scheduler " + spec.SchedulerName
		case len(spec.ResourceClaims) > 0:
			rule = "dynamic resource claims"
		case template != nil && len(template.Spec.SchedulingGates) > 0:
			rule = "scheduling gate " + template.Spec.SchedulingGates[0].Name
		default:
			continue
		}
		f := model.Finding{
			Code: model.NotModelled, Effect: model.Advice, Object: p.Workload.Ref, Command: kubectl("describe", p.Ref()),
			Summary: fmt.Sprintf("Its pods are placed by %s, which the replay does not model.", rule),
			Do:      "Check that a replacement can be placed on a new node.",
		}
		if len(p.Budgets) > 0 {
			f.Effect = model.MayBlock
		}
		findings = append(findings, f)
	}
	return findings
}
