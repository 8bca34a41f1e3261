package doctor

import (
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/sluice/sluice/internal/model"
)

var hpaZeroCheck = Check{Name: "scale to zero", Causes: []Cause{notToZero}, run: (*exam).hpaZero}

var notToZero = Cause{
	Code: "hpa-stops-at-one", Title: "An idle workload does not go to zero",
	Do: "Ask whether one replica is in fact intended. If not, use KEDA or Knative, or minReplicas: 0 with the HPAScaleToZero feature gate and an object or external metric. Something must also wake it from zero.",
}

// idle is the share of its CPU target below which a pod is doing nothing.
const idle = 0.05

func (e *exam) hpaZero() {
	for h := range e.hpas() {
		if h.Labels["scaledobject.keda.sh/name"] != "" { // KEDA takes the step between one and zero itself.
			continue
		}
		wakes := slices.ContainsFunc(h.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Object != nil || m.External != nil })
		r, read := h.reading(cpu)
		switch {
		case h.floor() == 0 && !wakes:
			e.findHPA(notToZero, model.Advice, h, "It has minReplicas: 0 and no object or external metric. With no pods there is no use to measure.")
		case h.floor() == 1 && h.replicas() == 1 && (h.heldBy("TooFewReplicas") || read && r.use < idle*r.target):
			e.findHPA(notToZero, model.Advice, h, "It is idle, and minReplicas: 1 keeps its last pod.")
		}
	}
}
