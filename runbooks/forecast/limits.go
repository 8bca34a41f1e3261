package forecast

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/snapshot"
)

// applyDefaults gives a spec today's LimitRange defaults in place of those that the pod
// got, and reports whether they differ.
func (c *Census) applyDefaults(p *pod, spec *corev1.PodSpec) (changed bool) {
	before := slices.Collect(containers(spec))
	detachResources(spec)
	for i, container := range slices.Collect(containers(spec)) {
		had, now := before[i].Resources, &container.Resources
		if t := p.owner.Template; t != nil {
			for written := range containers(&t.Spec) {
				if w := written.Resources; written.Name == container.Name {
					maps.DeleteFunc(now.Limits, func(name corev1.ResourceName, _ resource.Quantity) bool { return !has(w.Limits, name) })
					maps.DeleteFunc(now.Requests, func(name corev1.ResourceName, _ resource.Quantity) bool {
						return !has(w.Limits, name) && !has(w.Requests, name)
					})
				}
			}
		}
		c.fillDefaults(p.Namespace, now)
		if len(c.Snap.Mutators) > 0 { // What neither template nor range explains may be a webhook's.
			fill(&now.Limits, had.Limits)
			fill(&now.Requests, had.Requests)
		}
		changed = changed || !maps.EqualFunc(had.Limits, now.Limits, resource.Quantity.Equal) || !maps.EqualFunc(had.Requests, now.Requests, resource.Quantity.Equal)
	}
	return changed
}

func (c *Census) fillDefaults(namespace string, r *corev1.ResourceRequirements) {
	for _, lr := range c.ranges[namespace] {
		for _, item := range lr.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				fill(&r.Limits, item.Default)
				fill(&r.Requests, item.DefaultRequest)
			}
		}
	}
}

func has(list corev1.ResourceList, name corev1.ResourceName) bool {
	_, set := list[name]
	return set
}

// fill sets what the list leaves unset.
func fill(list *corev1.ResourceList, defaults corev1.ResourceList) {
	for name, q := range defaults {
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		if !has(*list, name) {
			(*list)[name] = q
		}
	}
}

func (c *Census) outOfRange(namespace string, spec *corev1.PodSpec) *Wait {
	for _, lr := range c.ranges[namespace] {
		for _, item := range lr.Spec.Limits {
			var subjects []corev1.ResourceRequirements
			switch item.Type {
			case corev1.LimitTypeContainer:
				for container := range containers(spec) {
					subjects = append(subjects, container.Resources)
				}
			case corev1.LimitTypePod:
				size := snapshot.SizeOf(spec)
				subjects = append(subjects, corev1.ResourceRequirements{Requests: size.Requests, Limits: size.Limits})
			}
			for _, s := range subjects {
				if bound := breaks(item, s); bound != "" {
					return &Wait{Obstacle: OutOfRange, Object: snapshot.RefOf("LimitRange", lr), Detail: bound}
				}
			}
		}
	}
	return nil
}

// breaks returns the first bound that a container or pod is outside, as the LimitRange writes it.
func breaks(item corev1.LimitRangeItem, s corev1.ResourceRequirements) string {
	for _, bounds := range []struct {
		field  string
		values corev1.ResourceList
		broken func(bound, request, limit float64) bool
	}{
		{"min", item.Min, func(bound, request, _ float64) bool { return request < bound }},
		{"max", item.Max, func(bound, request, limit float64) bool { return limit == 0 || max(request, limit) > bound }},
		{"maxLimitRequestRatio", item.MaxLimitRequestRatio, func(bound, request, limit float64) bool {
			return request == 0 || limit == 0 || limit*1000 > bound*request
		}},
		{"default", item.Default, func(_, request, limit float64) bool { return request > limit }},
	} {
		for _, name := range slices.Sorted(maps.Keys(bounds.values)) {
			bound, request, limit := bounds.values[name], s.Requests[name], s.Limits[name]
			if bounds.broken(float64(bound.MilliValue()), float64(request.MilliValue()), float64(limit.MilliValue())) {
				return fmt.Sprintf("%s %s: %s", bounds.field, name, bound.String())
			}
		}
	}
	return ""
}
