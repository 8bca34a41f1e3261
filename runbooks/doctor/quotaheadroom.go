package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var quotaHeadroomCheck = Check{Name: "quota headroom", Causes: []Cause{noHeadroom}, run: (*exam).quotaHeadroom}

var noHeadroom = Cause{
	Code: "quota-no-headroom", Title: "A quota has no room for an HPA's maximum and a rollout",
	Do: "Raise the quota to (maximum + surge + 1) × one pod, or lower the maximum.",
}

func (e *exam) quotaHeadroom() {
	for h := range e.hpas() {
		peak := func(replicas int) int { return replicas + surgeOf(h.workload, replicas) }
		for _, q := range e.quotas[h.Namespace] {
			room := e.roomIn(q, h.workload)
			ceiling, by := room.ceiling()
			if ceiling > peak(h.ceiling()) {
				continue
			}
			// With no margin, a replacement waits for the evicted pod to be gone.
			effect, margin := model.Slows, "no margin"
			if short := peak(h.ceiling()) - ceiling; short > 0 {
				effect, margin = model.MayBlock, prose.Count(short, "pod")+" short"
			}
			f := e.find(noHeadroom, effect, h.workload.Ref, "Its maximum of %d and a surge of %d make %s, under a ceiling of %d (%s: %s in quota %s): %s.",
				h.ceiling(), surgeOf(h.workload, h.ceiling()), prose.Count(peak(h.ceiling()), "pod"), ceiling, by, new(q.Spec.Hard[by]), q.Name, margin)
			f.about(quotaRef(q), h.ref())
			f.Change = room.raise(peak(h.ceiling()) + 1)
			f.Do = fmt.Sprintf("Raise the quota to %s, which is room for %d pods.", f.Change.Value, peak(h.ceiling())+1)
			lower := min(ceiling, h.ceiling()) - 1
			for lower > 0 && peak(lower) >= ceiling {
				lower--
			}
			if lower >= max(h.floor(), 1) {
				f.Do += fmt.Sprintf(" Or lower the maximum to %d.", lower)
			}
		}
	}
}

func quotaRef(q *corev1.ResourceQuota) model.Ref { return snapshot.RefOf(model.KindQuota, q) }

// charge is what a new pod takes from a quota, and what it would fail to set.
func (e *exam) charge(q *corev1.ResourceQuota, spec *corev1.PodSpec) (corev1.ResourceList, []corev1.ResourceName) {
	return e.census().Charge(q, e.census().Defaults(q.Namespace, *spec))
}

// surgeOf is how many pods a rollout adds to a number of replicas.
func surgeOf(w *snapshot.Workload, replicas int) int {
	d, ok := w.Object.(*appsv1.Deployment)
	if !ok || d.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		return 0
	}
	rolling := cmp.Or(d.Spec.Strategy.RollingUpdate, &appsv1.RollingUpdateDeployment{})
	surge, _ := intstr.GetScaledValueFromIntOrPercent(cmp.Or(rolling.MaxSurge, new(intstr.FromString("25%"))), replicas, true) // The API has validated it.
	return surge
}

// room is a quota as one workload meets it. Amounts are in thousandths.
type room struct {
	quota *corev1.ResourceQuota
	// each is what one more pod costs, and others what the rest of the namespace uses.
	each, others map[corev1.ResourceName]int64
}

func (e *exam) roomIn(q *corev1.ResourceQuota, w *snapshot.Workload) room {
	r := room{q, map[corev1.ResourceName]int64{}, map[corev1.ResourceName]int64{}}
	var cost corev1.ResourceList
	// A pod is a better guide than the template: it has the sidecars that webhooks add.
	if p := first(w.Pods, (*snapshot.Pod).Healthy); p != nil {
		cost, _ = e.charge(q, &p.Shape.Spec)
	} else if w.Template != nil {
		cost, _ = e.charge(q, &w.Template.Spec)
	}
	pods := int64(len(where(w.Pods, func(p *snapshot.Pod) bool { return !p.Finished() })))
	for name, each := range cost {
		if _, limited := q.Spec.Hard[name]; limited && each.Sign() > 0 {
			used := q.Status.Used[name]
			r.each[name], r.others[name] = each.MilliValue(), max(used.MilliValue()-pods*each.MilliValue(), 0)
		}
	}
	return r
}

func (r room) holds(name corev1.ResourceName) int {
	hard := r.quota.Spec.Hard[name]
	return int(max(hard.MilliValue()-r.others[name], 0) / r.each[name])
}

// ceiling is how many of the workload's pods the quota holds, and what runs out first.
func (r room) ceiling() (pods int, by corev1.ResourceName) {
	pods = math.MaxInt
	for _, name := range slices.Sorted(maps.Keys(r.each)) {
		if r.holds(name) < pods {
			pods, by = r.holds(name), name
		}
	}
	return pods, by
}

// raise is the change that makes room for so many pods, or nil if there is room.
func (r room) raise(pods int) *Change {
	var values []string
	for _, name := range slices.Sorted(maps.Keys(r.each)) {
		if r.holds(name) < pods {
			format := resource.DecimalSI
			if strings.Contains(string(name), "memory") || strings.Contains(string(name), "storage") {
				format = resource.BinarySI
			}
			values = append(values, fmt.Sprintf("%s=%s", name, resource.NewMilliQuantity(r.others[name]+int64(pods)*r.each[name], format)))
		}
	}
	if values == nil {
		return nil
	}
	return &Change{model.RaiseQuota, quotaRef(r.quota), strings.Join(values, ",")}
}
