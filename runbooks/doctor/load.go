package doctor

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/component-helpers/resource"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// demand is what every pod of one size asks for.
type demand struct {
	requests, limits model.Amount
	// unbounded is set when some container has no memory limit.
	unbounded bool
	qos       corev1.PodQOSClass
}

func (e *exam) demand(p *snapshot.Pod) *demand {
	d := e.demands[p.Shape.Size]
	if d == nil {
		d = demandOf(p.Shape)
		e.demands[p.Shape.Size] = d
	}
	return d
}

func demandOf(shape *snapshot.Shape) *demand {
	spec, d := &shape.Spec, &demand{requests: amountOf(shape.Requests), limits: amountOf(shape.Limits)}
	var parts []corev1.ResourceRequirements
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		parts = append(parts, c.Resources)
	}
	if resource.IsPodLevelResourcesSet(&corev1.Pod{Spec: *spec}) {
		parts = []corev1.ResourceRequirements{*spec.Resources}
	}
	asks, exact := false, true
	for _, part := range parts {
		requests, limits := amountOf(part.Requests), amountOf(part.Limits)
		asks = asks || requests != model.Amount{} || limits != model.Amount{}
		exact = exact && requests == limits && limits.CPU > 0 && limits.Memory > 0
	}
	switch {
	case !asks:
		d.qos = corev1.PodQOSBestEffort
	case exact:
		d.qos = corev1.PodQOSGuaranteed
	default:
		d.qos = corev1.PodQOSBurstable
	}
	d.unbounded = (spec.Resources == nil || spec.Resources.Limits.Memory().IsZero()) &&
		slices.ContainsFunc(running(spec), func(c corev1.Container) bool { return c.Resources.Limits.Memory().IsZero() })
	return d
}

// running lists the containers that last as long as the pod, sidecars included.
func running(spec *corev1.PodSpec) []corev1.Container {
	sidecars := where(spec.InitContainers, func(c corev1.Container) bool { return c.RestartPolicy != nil })
	return append(slices.Clip(spec.Containers), sidecars...)
}

func amountOf(list corev1.ResourceList) model.Amount {
	return model.Amount{CPU: list.Cpu().MilliValue(), Memory: list.Memory().Value()}
}

// NodeLoad is what the pods on a node ask of it.
type NodeLoad struct {
	Name        string       `json:"name"`
	Pool        string       `json:"pool,omitempty"`
	Allocatable model.Amount `json:"allocatable"`
	Requests    model.Amount `json:"requests"`
	Limits      model.Amount `json:"limits"`
	// Use is zero without the metrics API.
	Use     model.Amount `json:"use,omitzero"`
	Pods    int          `json:"pods"`
	MaxPods int          `json:"maxPods"`
	// Unbounded counts the pods with no memory limit, which Limits cannot include.
	Unbounded int `json:"unbounded"`

	node *snapshot.Node
}

func (e *exam) load(n *snapshot.Node) *NodeLoad {
	l := &NodeLoad{
		Name: n.Name, Pool: n.Pool(), node: n, Use: e.Use.Nodes[n.Name],
		Allocatable: amountOf(n.Status.Allocatable), MaxPods: int(n.Status.Allocatable.Pods().Value()),
	}
	for _, p := range n.Pods {
		if p.Finished() {
			continue
		}
		d := e.demand(p)
		l.Pods, l.Requests, l.Limits = l.Pods+1, l.Requests.Plus(d.requests), l.Limits.Plus(d.limits)
		if d.unbounded {
			l.Unbounded++
		}
	}
	return l
}

// tightest returns the resource of which the largest share is requested.
func (l *NodeLoad) tightest() (dimension, float64) {
	byCPU, byMemory := Share(l.Requests.CPU, l.Allocatable.CPU), Share(l.Requests.Memory, l.Allocatable.Memory)
	if byCPU > byMemory {
		return cpu, byCPU
	}
	return memory, byMemory
}

func (l *NodeLoad) fullness() float64 {
	_, share := l.tightest()
	return share
}

// dimension is CPU or memory.
type dimension struct {
	name string
	of   func(model.Amount) int64
	show func(int64) string
}

const mebibyte = 1 << 20

var (
	cpu = dimension{"CPU", func(a model.Amount) int64 { return a.CPU }, func(millis int64) string { return fmt.Sprint(millis, "m") }}

	memory = dimension{"memory", func(a model.Amount) int64 { return a.Memory }, func(bytes int64) string {
		mebibytes := math.Round(float64(bytes) / mebibyte)
		if mebibytes < 10*1024 {
			return fmt.Sprint(mebibytes, "Mi")
		}
		return strconv.FormatFloat(math.Round(mebibytes/102.4)/10, 'f', -1, 64) + "Gi"
	}}
)

// Share is part over whole, and 0 of nothing.
func Share[N int | int64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// Percent writes a share as "69%".
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", share*100) }

// podUse sums what a pod's containers use.
func (e *exam) podUse(p *snapshot.Pod) (sum model.Amount) {
	for _, c := range e.Use.Pods[p.Ref()] {
		sum = sum.Plus(c.Amount)
	}
	return sum
}

func priorityOf(spec *corev1.PodSpec) int32 {
	if spec.Priority == nil {
		return 0
	}
	return *spec.Priority
}
