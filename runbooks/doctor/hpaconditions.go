package doctor

import (
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
)

var hpaConditionsCheck = Check{Name: "HPA conditions", Causes: []Cause{metricsDown, hpaCannotScale, hpaBlind, hpaAtMaximum}, run: (*exam).hpaConditions}

var (
	metricsDown = Cause{
		Code: "metrics-api-down", Title: "The metrics API does not answer",
		Do: "Repair metrics-server in kube-system.",
	}
	hpaCannotScale = Cause{
		Code: "hpa-cannot-scale", Title: "An HPA cannot scale its target",
		Do: "Point scaleTargetRef at a workload that exists and that no other HPA scales.",
	}
	hpaBlind = Cause{
		Code: "hpa-metrics-unreadable", Title: "An HPA cannot read a metric",
		Do:    "Repair the metric's source, or remove the metric.",
		Avoid: "Do not wait: it never scales down while any one metric is missing.",
	}
	hpaAtMaximum = Cause{
		Code: "hpa-at-maximum", Title: "An HPA wants more than its maximum",
		Do: "Raise maxReplicas if the load is real, and check that the quota and the nodes have room.",
	}
)

var metricsService = model.Ref{Kind: "APIService", Name: "v1beta1.metrics.k8s.io"}

func (e *exam) hpaConditions() {
	if e.MetricsDown {
		f := e.find(metricsDown, model.Slows, metricsService, "It is registered but unavailable, so no HPA can scale on CPU or memory.")
		f.Command = "kubectl describe apiservice " + metricsService.Name
		for h := range e.hpas() {
			f.about(h.workload.Ref)
		}
	}
	targets := map[*autoscalingv2.HorizontalPodAutoscaler]hpa{}
	for h := range e.hpas() {
		targets[h.HorizontalPodAutoscaler] = h
	}
	for _, object := range e.Snap.Autoscalers {
		h := hpa{object, targets[object].workload} // One whose target is gone has no workload.
		able, active := h.condition(autoscalingv2.AbleToScale), h.condition(autoscalingv2.ScalingActive)
		switch {
		case able.Status == corev1.ConditionFalse:
			e.findHPA(hpaCannotScale, model.Slows, h, "AbleToScale is False (%s): %s", able.Reason, quote(able.Message))
		case active.Reason == "ScalingDisabled": // Someone, or KEDA, has put the workload at zero.
		case active.Status == corev1.ConditionFalse && !strings.HasPrefix(active.Reason, "FailedGet"):
			e.findHPA(hpaCannotScale, model.Slows, h, "ScalingActive is False (%s): %s", active.Reason, quote(active.Message))
		case active.Status == corev1.ConditionFalse:
			f := e.findHPA(hpaBlind, model.Slows, h, "ScalingActive is False (%s), so it stays at %d: %s", active.Reason, h.Status.CurrentReplicas, quote(active.Message))
			if strings.Contains(active.Message, "missing request") {
				f.Do = "Give every container a request for that resource: utilisation is a share of it."
			}
		case h.heldBy("TooManyReplicas"):
			e.findHPA(hpaAtMaximum, model.Advice, h, "Its metrics ask for more than maxReplicas: %d.", h.ceiling())
		default:
			e.partlyBlind(h)
		}
	}
}

// partlyBlind catches one failing metric among several, which only an event shows
// for as long as the others do not ask for fewer pods.
func (e *exam) partlyBlind(h hpa) {
	event := e.latest(h.ref(), "FailedGetResourceMetric", "FailedGetContainerResourceMetric", "FailedGetPodsMetric", "FailedGetObjectMetric", "FailedGetExternalMetric")
	unread := len(where(h.Status.CurrentMetrics, func(m autoscalingv2.MetricStatus) bool { return m.Type == "" }))
	if event != nil && unread > 0 {
		e.findHPA(hpaBlind, model.Slows, h, "It cannot read %d of its %d metrics: %s", unread, len(h.Spec.Metrics), quote(event.Message))
	}
}
