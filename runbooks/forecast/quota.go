package forecast

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// meter is one ceiling of one quota.
type meter struct {
	quota *corev1.ResourceQuota
	name  corev1.ResourceName
	// of is the resource whose requests or limits it adds up, or "pods".
	of     corev1.ResourceName
	limits bool
}

func (m meter) quantity(n int64) resource.Quantity {
	if m.of == corev1.ResourceCPU {
		return *resource.NewMilliQuantity(n, resource.DecimalSI)
	}
	return *resource.NewQuantity(n, m.quota.Spec.Hard[m.name].Format)
}

// unsetIn reports whether the meter is on CPU or memory, and some container sets no value for it.
func (m meter) unsetIn(spec *corev1.PodSpec) bool {
	if m.of != corev1.ResourceCPU && m.of != corev1.ResourceMemory || spec.Resources != nil || !inScope(m.quota, spec) {
		return false
	}
	for container := range containers(spec) {
		if !has(container.Resources.Limits, m.of) && (m.limits || !has(container.Resources.Requests, m.of)) {
			return true
		}
	}
	return false
}

func (c *Census) addMeters() {
	for _, q := range c.Snap.Quotas {
		for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
			of, limits := strings.CutPrefix(string(name), "limits.")
			of = strings.TrimPrefix(strings.TrimPrefix(of, "requests."), "count/")
			c.metered[q.Namespace] = append(c.metered[q.Namespace], len(c.meters))
			c.meters = append(c.meters, meter{q, name, corev1.ResourceName(of), limits})
		}
	}
}

func (c *Census) chargesOf(namespace string, spec *corev1.PodSpec, size *snapshot.Size) (charges []amount) {
	for _, i := range c.metered[namespace] {
		m := c.meters[i]
		n := units(m.of, size.Requests[m.of])
		switch {
		case !inScope(m.quota, spec):
			continue
		case m.of == corev1.ResourcePods:
			n = 1
		case m.limits:
			n = units(m.of, size.Limits[m.of])
		}
		if n > 0 {
			charges = append(charges, amount{m.name, i, n})
		}
	}
	return charges
}

func (c *Census) unspecified(namespace string, spec *corev1.PodSpec) *Wait {
	for _, i := range c.metered[namespace] {
		if m := c.meters[i]; m.unsetIn(spec) {
			return &Wait{Obstacle: Unspecified, Object: snapshot.RefOf(model.KindQuota, m.quota), Detail: string(m.name)}
		}
	}
	return nil
}

func inScope(q *corev1.ResourceQuota, spec *corev1.PodSpec) bool {
	for _, scope := range q.Spec.Scopes {
		if !matchesScope(corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists}, spec) {
			return false
		}
	}
	return q.Spec.ScopeSelector == nil || !slices.ContainsFunc(q.Spec.ScopeSelector.MatchExpressions, func(e corev1.ScopedResourceSelectorRequirement) bool {
		return !matchesScope(e, spec)
	})
}

func matchesScope(e corev1.ScopedResourceSelectorRequirement, spec *corev1.PodSpec) bool {
	switch e.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (spec.ActiveDeadlineSeconds != nil) == (e.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		asks := false
		for container := range containers(spec) {
			for _, list := range []corev1.ResourceList{container.Resources.Requests, container.Resources.Limits} {
				asks = asks || !list.Cpu().IsZero() || !list.Memory().IsZero()
			}
		}
		return asks == (e.ScopeName == corev1.ResourceQuotaScopeNotBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		if e.Operator == corev1.ScopeSelectorOpIn || e.Operator == corev1.ScopeSelectorOpNotIn {
			return slices.Contains(e.Values, spec.PriorityClassName) == (e.Operator == corev1.ScopeSelectorOpIn)
		}
		return (spec.PriorityClassName != "") == (e.Operator == corev1.ScopeSelectorOpExists)
	case corev1.ResourceQuotaScopeCrossNamespacePodAffinity:
		crosses := func(t corev1.PodAffinityTerm) bool { return len(t.Namespaces) > 0 || t.NamespaceSelector != nil }
		a := cmp.Or(spec.Affinity, &corev1.Affinity{})
		return a.PodAffinity != nil && slices.ContainsFunc(a.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution, crosses) ||
			a.PodAntiAffinity != nil && slices.ContainsFunc(a.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution, crosses)
	}
	return false
}

// ceilingsFor returns what the quotas that are too low for a replica would have to be:
// room for every replica, and for one more while an evicted pod shuts down.
func (r *run) ceilingsFor(id podID) map[*corev1.ResourceQuota]corev1.ResourceList {
	if r.demand == nil {
		r.demand = make([]int64, len(r.meters))
	}
	span, ceilings := r.namespaces[r.podOf(id).Namespace], map[*corev1.ResourceQuota]corev1.ResourceList{}
	for _, a := range r.recipeOf(id).cost.charges {
		if r.demand[a.index] == 0 {
			r.demand[a.index] = r.demandOn(a.index, span)
		}
		if m, need := r.meters[a.index], r.demand[a.index]; need > r.ceilings[a.index] {
			cached(ceilings, m.quota, func() corev1.ResourceList { return corev1.ResourceList{} })[m.name] = m.quantity(need + a.n)
		}
	}
	return ceilings
}

// demandOn is the most that a namespace's replicas can come to take from a meter.
func (r *run) demandOn(meter int, namespace [2]podID) int64 {
	charge := func(k *cost) int64 {
		if i := slices.IndexFunc(k.charges, func(a amount) bool { return a.index == meter }); i >= 0 {
			return k.charges[i].n
		}
		return 0
	}
	demand := r.used[meter]
	for first := namespace[0]; first < namespace[1]; first++ {
		for id := range r.each([]podID{first}) {
			if phase := r.replicas[id].phase; phase == wanted {
				demand += charge(r.recipeOf(id).cost)
			} else if phase > wanted && r.podOf(id).replaced {
				demand += max(charge(r.recipeOf(id).cost)-charge(r.costNow(id)), 0)
			}
		}
	}
	return demand
}
