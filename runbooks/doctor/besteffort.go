package doctor

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var bestEffortCheck = Check{Name: "QoS classes", Causes: []Cause{criticalBestEffort, bestEffort}, run: (*exam).bestEffortPods}

var (
	criticalBestEffort = Cause{
		Code: "critical-best-effort", Title: "Pods that others depend on have no requests",
		Do: "Set requests equal to limits.",
	}
	bestEffort = Cause{
		Code: "best-effort", Title: "Pods have no requests",
		Do: "Set requests. If the pods are meant to give way, accept the finding in the configuration.",
	}
)

func (e *exam) bestEffortPods() {
	for _, w := range e.workloads {
		pods := where(w.Pods, func(p *snapshot.Pod) bool { return !p.Finished() && e.demand(p).qos == corev1.PodQOSBestEffort })
		if len(pods) == 0 {
			continue
		}
		cause, fate := bestEffort, "A node short of memory evicts such pods first."
		if spec := &pods[0].Shape.Spec; priorityOf(spec) >= systemPriority {
			cause, fate = criticalBestEffort, "Its priority spares it eviction, but it gets the least CPU and no memory is set aside for it."
		} else if w.Ref.Namespace == metav1.NamespaceSystem || w.Ref.Kind == model.KindDaemonSet || spec.HostNetwork {
			cause = criticalBestEffort
		}
		e.find(cause, model.Advice, w.Ref, "It runs %s as BestEffort. %s", prose.Count(len(pods), "pod"), fate).weight = float64(len(pods))
	}
}
