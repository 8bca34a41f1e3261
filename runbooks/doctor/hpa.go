package doctor

import (
	"cmp"
	"iter"
	"math"
	"strings"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// hpa is a HorizontalPodAutoscaler with the workload that it scales.
type hpa struct {
	*autoscalingv2.HorizontalPodAutoscaler
	workload *snapshot.Workload
}

func (e *exam) hpas() iter.Seq[hpa] {
	return func(yield func(hpa) bool) {
		for _, w := range e.workloads {
			if w.Autoscaler != nil && !yield(hpa{w.Autoscaler, w}) {
				return
			}
		}
	}
}

// findHPA records a finding on an autoscaler, which also explains its workload.
func (e *exam) findHPA(c Cause, effect model.Effect, h hpa, format string, args ...any) *Finding {
	f := e.find(c, effect, h.ref(), format, args...)
	f.Command = "kubectl -n " + h.Namespace + " describe hpa " + h.Name
	if h.workload != nil {
		f.about(h.workload.Ref)
	}
	return f
}

func (h hpa) ref() model.Ref { return snapshot.RefOf(model.KindAutoscaler, h) }

func (h hpa) floor() int { return int(*cmp.Or(h.Spec.MinReplicas, new(int32(1)))) }

func (h hpa) ceiling() int { return int(h.Spec.MaxReplicas) }

func (h hpa) replicas() int { return int(*cmp.Or(h.workload.Replicas, &h.Status.CurrentReplicas)) }

func (h hpa) condition(kind autoscalingv2.HorizontalPodAutoscalerConditionType) autoscalingv2.HorizontalPodAutoscalerCondition {
	return first(h.Status.Conditions, func(c autoscalingv2.HorizontalPodAutoscalerCondition) bool { return c.Type == kind })
}

// heldBy reports whether the autoscaler wants another count, and is kept from it for this reason.
func (h hpa) heldBy(reason string) bool {
	limited := h.condition(autoscalingv2.ScalingLimited)
	return limited.Status == corev1.ConditionTrue && limited.Reason == reason
}

// scaleDown returns the rules for coming down, which may all be unset.
func (h hpa) scaleDown() autoscalingv2.HPAScalingRules {
	if h.Spec.Behavior == nil || h.Spec.Behavior.ScaleDown == nil {
		return autoscalingv2.HPAScalingRules{}
	}
	return *h.Spec.Behavior.ScaleDown
}

const (
	defaultWindow = 5 * time.Minute
	// defaultTolerance is how far a metric may be from its target before anything moves.
	defaultTolerance = 0.1
)

func (h hpa) window() time.Duration {
	if seconds := h.scaleDown().StabilizationWindowSeconds; seconds != nil {
		return time.Duration(*seconds) * time.Second
	}
	return defaultWindow
}

// descent is how long the scale-down policies take from one count to a lower one,
// once the window has passed. It reports false if they never get there.
func (h hpa) descent(from, to int) (time.Duration, bool) {
	rules := h.scaleDown()
	choice := *cmp.Or(rules.SelectPolicy, new(autoscalingv2.MaxChangePolicySelect))
	var times []time.Duration
	for _, policy := range rules.Policies {
		step, periods := max(int(policy.Value), 1), -1 // The first step is at once.
		if policy.Type == autoscalingv2.PodsScalingPolicy {
			periods += (from - to + step - 1) / step
		} else {
			for n := from; n > to; periods++ {
				n = n * (100 - step) / 100
			}
		}
		times = append(times, time.Duration(max(periods, 0)*int(policy.PeriodSeconds))*time.Second)
	}
	var took time.Duration
	for i, t := range times {
		if i == 0 || t > took == (choice == autoscalingv2.MinChangePolicySelect) {
			took = t
		}
	}
	return took, choice != autoscalingv2.DisabledPolicySelect
}

// reading is a resource metric: its target and what the autoscaler last saw.
type reading struct {
	dimension dimension
	// use and target are averages over the pods, in the dimension's unit.
	use, target float64
	// request is 0 when the target is an amount and not a share.
	request float64
}

// show writes an amount as the target is written.
func (r reading) show(amount float64) string {
	if r.request > 0 {
		return Percent(amount / r.request)
	}
	return r.dimension.show(int64(amount))
}

// reading returns the metric on a resource, if there is one and it has been read.
func (h hpa) reading(d dimension) (r reading, ok bool) {
	name := corev1.ResourceName(strings.ToLower(d.name))
	r.dimension = d
	var target autoscalingv2.MetricTarget
	var current autoscalingv2.MetricValueStatus
	container := ""
	for _, m := range h.Spec.Metrics {
		if m.Resource != nil && m.Resource.Name == name {
			target = m.Resource.Target
		} else if c := m.ContainerResource; c != nil && c.Name == name {
			target, container = c.Target, c.Container
		}
	}
	for _, m := range h.Status.CurrentMetrics {
		if m.Resource != nil && m.Resource.Name == name {
			current = m.Resource.Current
		} else if c := m.ContainerResource; c != nil && c.Name == name {
			current = c.Current
		}
	}
	pod := first(h.workload.Pods, (*snapshot.Pod).Healthy)
	if current.AverageValue == nil || pod == nil {
		return r, false
	}
	r.use = float64(d.of(amountOf(corev1.ResourceList{name: *current.AverageValue})))
	if target.AverageUtilization != nil {
		for _, c := range running(&pod.Shape.Spec) {
			if container == "" || container == c.Name {
				r.request += float64(d.of(amountOf(c.Resources.Requests)))
			}
		}
		r.target = r.request * float64(*target.AverageUtilization) / 100
	} else if target.AverageValue != nil {
		r.target = float64(d.of(amountOf(corev1.ResourceList{name: *target.AverageValue})))
	}
	return r, r.target > 0
}

// tolerances returns how far below and above its target a metric moves nothing.
func (h hpa) tolerances() (down, up float64) {
	down, up = defaultTolerance, defaultTolerance
	if t := h.scaleDown().Tolerance; t != nil {
		down = t.AsApproximateFloat64()
	}
	if b := h.Spec.Behavior; b != nil && b.ScaleUp != nil && b.ScaleUp.Tolerance != nil {
		up = b.ScaleUp.Tolerance.AsApproximateFloat64()
	}
	return down, up
}

// wants is the count that a reading asks for when n pods give it.
func (h hpa) wants(r reading, n int) int {
	ratio := r.use / r.target
	if down, up := h.tolerances(); ratio >= 1-down && ratio <= 1+up {
		return n
	}
	return int(math.Ceil(float64(n) * r.use / r.target))
}
