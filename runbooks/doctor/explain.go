package doctor

import (
	"slices"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

var comesBack = Cause{Code: "hpa-comes-back", Title: "When the replicas of a raised floor will be back"}

// What can lie behind each block, and what can spoil a fix that adds replicas.
var (
	behind = map[model.Code][]Cause{
		model.NoRoom:             append([]Cause{nodeFull, olderThanDefaults}, scaleUpCheck.Causes...),
		model.ReplacementRefused: {frozen, refused, olderThanDefaults},
		model.PodsNotReady:       {refused, nodePressure},
		model.TooFewReplicas:     {floorUnderBudget, refused},
		model.PodNeverLeaves:     {lingering},
	}
	spoilers = []Cause{hpaCannotScale, frozen, refused, noHeadroom, wouldPreempt}
)

// Forecasts checks each upgrade, and adds to its findings those that Explain gives.
func Forecasts(snap *snapshot.Snapshot, now time.Time, upgrades ...diagnose.Upgrade) []model.Forecast {
	e := newExam(Input{Snap: snap, Now: now}, nil)
	forecasts := diagnose.CheckEach(e.census(), upgrades)
	for i, f := range forecasts {
		e.workloads, e.findings = nil, nil
		forecasts[i].Findings = slices.Concat(f.Findings, e.explain(f))
	}
	return forecasts
}

// Explain returns the findings that explain a forecast's blocks or bear on its
// fixes, and no others. They are all advice: the forecast has the verdict.
func Explain(snap *snapshot.Snapshot, forecast model.Forecast, now time.Time) []model.Finding {
	return newExam(Input{Snap: snap, Now: now}, nil).explain(forecast)
}

func (e *exam) explain(forecast model.Forecast) []model.Finding {
	wanted := map[*snapshot.Workload][]Cause{}
	want := func(object model.Ref, causes []Cause) {
		for _, w := range e.workloadsOf(object) {
			if wanted[w] == nil && len(causes) > 0 {
				e.workloads = append(e.workloads, w)
			}
			wanted[w] = append(wanted[w], causes...)
		}
	}
	for _, f := range forecast.Findings {
		if stops(f) {
			want(f.Object, behind[f.Code])
		}
	}
	for _, fix := range forecast.Plan {
		if fix.Kind == model.Scale || fix.Kind == model.RaiseFloor {
			want(fix.Subject, append([]Cause{comesBack}, spoilers...))
		}
		if w := e.Snap.Workload(fix.Subject); fix.Kind == model.RaiseFloor && w != nil && w.Autoscaler != nil && len(fix.Patches) > 0 {
			floor, _ := fix.Patches[0].Fields[0].New.Int()
			e.wayBack(hpa{w.Autoscaler, w}, floor)
		}
	}
	if len(e.workloads) == 0 {
		return nil
	}
	e.run(where(Checks, func(c Check) bool { return c.Name != drainCheck.Name })...)
	sorted(e.findings)
	var found []model.Finding
	taken := map[*Finding]bool{}
	for _, w := range e.workloads {
		for _, c := range wanted[w] {
			if f := first(e.findings, func(f *Finding) bool { return f.Code == c.Code && f.concerns(w.Ref) }); f != nil && !taken[f] {
				taken[f], f.Effect = true, model.Advice
				found = append(found, f.Finding)
			}
		}
	}
	return found
}

// wayBack says when the count will really be as it was, once a raised floor is restored.
func (e *exam) wayBack(h hpa, raised int) {
	f := e.findHPA(comesBack, model.Advice, h, "Restoring the floor removes no pod; the HPA does that.")
	target := max(h.replicas(), h.floor())
	steps, ever := h.descent(raised, target)
	r, held := h.pinned()
	switch {
	case raised <= target:
		f.adds("Its load already keeps it at %d.", target)
	case !ever:
		f.adds("Its scale-down is disabled, so it stays at %d.", raised)
		f.Do = "Scale it back by hand afterwards."
	case h.condition(autoscalingv2.ScalingActive).Status == corev1.ConditionFalse:
		f.adds("It cannot read its metrics, so it stays at %d until it can.", raised)
		f.Do = hpaBlind.Do
	case held > target:
		f.adds("Memory at %s against a target of %s holds it at %d, so it will not return to %d.", r.show(r.use), r.show(r.target), min(held, raised), target)
		f.Do = "Scale it back by hand afterwards. " + memoryPinned.Do
	default:
		f.adds("If the load is as now, it is back at %d within %s of the restore", target, prose.Duration(h.window()+steps))
		if p := first(h.workload.Pods, (*snapshot.Pod).Healthy); p != nil {
			f.Summary += ", and the extra pods are gone up to " + prose.Duration(graceOf(&p.Shape.Spec)) + " later"
		}
		f.Summary += "."
	}
}
