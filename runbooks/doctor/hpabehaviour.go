package doctor

import (
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

var hpaBehaviourCheck = Check{Name: "HPA behaviour", Causes: []Cause{hpaSlow}, run: (*exam).hpaBehaviour}

var hpaSlow = Cause{
	Code: "hpa-slow-to-come-down", Title: "An HPA's behaviour holds replicas after the load has gone",
	Do:    "Wait. Where cost matters more than flapping, use a window of 60-120 s and a bolder policy.",
	Avoid: "Do not scale the workload by hand: the HPA undoes it.",
}

// timid is how long a policy may take from the maximum to the floor and pass unremarked.
const timid = 15 * time.Minute

func (e *exam) hpaBehaviour() {
	for h := range e.hpas() {
		if h.floor() >= h.ceiling() {
			continue
		}
		longest, ever := h.descent(h.ceiling(), h.floor())
		left, _ := h.descent(h.replicas(), h.floor())
		stabilising := h.condition(autoscalingv2.AbleToScale).Reason == "ScaleDownStabilized"
		var f *Finding
		switch {
		case !ever:
			e.findHPA(hpaSlow, model.Advice, h, "Its scale-down has selectPolicy: Disabled, so it never comes down.").Do = "Remove selectPolicy: Disabled if that is not meant."
			continue
		case stabilising || h.window() > defaultWindow:
			f = e.findHPA(hpaSlow, model.Advice, h, "It keeps the highest count of the last %.0f s.", h.window().Seconds())
			if longest > timid {
				f.adds("Its policy then takes %s from %d replicas to %d.", prose.Duration(longest), h.ceiling(), h.floor())
			}
		case longest > timid || h.heldBy("ScaleDownLimit"):
			f = e.findHPA(hpaSlow, model.Advice, h, "Its policy takes %s from %d replicas to %d.", prose.Duration(longest), h.ceiling(), h.floor())
		default:
			continue
		}
		// The status does not say when the load fell, so this is the latest that it can be.
		switch {
		case stabilising:
			f.adds("The load has fallen; if it stays down, the scale-down from %d is due by %s.", h.replicas(), prose.Time(e.Now.Add(h.window())))
		case h.heldBy("ScaleDownLimit"):
			f.adds("It is on its way down from %d, and is due at its floor by %s.", h.replicas(), prose.Time(e.Now.Add(left)))
		default:
			f.latent = true
		}
	}
}
