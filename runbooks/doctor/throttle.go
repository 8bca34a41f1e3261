package doctor

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

var throttleCheck = Check{Name: "CPU throttling", Causes: []Cause{throttled}, Wants: []Source{MetricsAPI, Prometheus}, run: (*exam).throttledPods}

var throttled = Cause{
	Code: "cpu-throttled", Title: "A CPU limit throttles serving pods",
	Do:    "Remove the CPU limit and keep the request. No quota or LimitRange wants one.",
	Avoid: "Do not lengthen the probe's timeout: it hides the queue.",
}

const (
	// atLimit is the share of its limit at which a container is taken to be held back.
	atLimit = 0.95
	// oftenThrottled is the share of CPU periods. Bursts are throttled at a low average too.
	oftenThrottled = 0.25
)

func (e *exam) throttledPods() {
	if len(e.Use.Pods)+len(e.Throttled) == 0 {
		return
	}
	for _, w := range e.workloads {
		// A Job is meant to use all that it is given.
		held := where(w.Pods, func(p *snapshot.Pod) bool { return w.Ref.Kind != model.KindJob && e.throttling(p) != "" })
		if len(held) == 0 {
			continue
		}
		f := e.find(throttled, model.Advice, w.Ref, "In %d of its %d pods, %s.", len(held), len(active(w.Pods)), e.throttling(held[0]))
		if unready := first(held, func(p *snapshot.Pod) bool { return !p.Ready }); unready != nil {
			f.Effect = model.MayBlock
			f.adds("%s is not Ready, so its load moves to the rest.", unready.Name)
		}
		if wanted := e.wantsCPULimit(w.Ref.Namespace); wanted != "" {
			f.Do = "Raise the CPU limit. It cannot simply be removed: " + wanted + "."
		}
	}
}

// throttling gives the evidence that one of the pod's containers is held back, or "".
func (e *exam) throttling(p *snapshot.Pod) string {
	if e.demand(p).limits.CPU == 0 || p.Finished() || p.Terminating() {
		return ""
	}
	for _, c := range running(&p.Shape.Spec) {
		limit := c.Resources.Limits.Cpu().MilliValue()
		use := first(e.Use.Pods[p.Ref()], func(u model.ContainerUse) bool { return u.Name == c.Name }).CPU
		if Share(use, limit) >= atLimit {
			return fmt.Sprintf("container %s uses %s of its %s limit", c.Name, cpu.show(use), cpu.show(limit))
		}
		if share := e.Throttled[model.Container{Pod: p.Ref(), Name: c.Name}]; share >= oftenThrottled && limit > 0 {
			return fmt.Sprintf("container %s is throttled in %s of CPU periods by its %s limit", c.Name, Percent(share), cpu.show(limit))
		}
	}
	return ""
}

func (e *exam) wantsCPULimit(namespace string) string {
	for _, r := range e.ranges[namespace] {
		if slices.ContainsFunc(r.Spec.Limits, func(l corev1.LimitRangeItem) bool {
			return !l.Default.Cpu().IsZero() || !l.Max.Cpu().IsZero() || !l.MaxLimitRequestRatio.Cpu().IsZero()
		}) {
			return "LimitRange " + r.Name + " sets or demands one"
		}
	}
	for _, q := range e.quotas[namespace] {
		if _, counted := q.Spec.Hard[corev1.ResourceLimitsCPU]; counted {
			return "quota " + q.Name + " counts limits.cpu, and would refuse every new pod"
		}
	}
	return ""
}
