package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// affinity is one of a pod's terms about other pods.
type affinity struct {
	*corev1.PodAffinityTerm
	rule     Rule
	required bool
	// weight is negative for an aversion. The scheduler gives a required affinity 1.
	weight float32
}

func affinities(spec *corev1.PodSpec) (all []affinity) {
	add := func(rule Rule, sign float32, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			all = append(all, affinity{&required[i], rule, true, sign})
		}
		for i := range preferred {
			all = append(all, affinity{&preferred[i].PodAffinityTerm, rule, false, sign * float32(preferred[i].Weight)})
		}
	}
	if spec.Affinity != nil {
		if a := spec.Affinity.PodAffinity; a != nil {
			add(Affinity, 1, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
		if a := spec.Affinity.PodAntiAffinity; a != nil {
			add(AntiAffinity, -1, a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
		}
	}
	return all
}

// mirrorAffinities tells each breed what other pods ask of it. A required anti-affinity
// binds both sides, and any other term draws or repels the pods that it selects.
func (c *Census) mirrorAffinities() {
	type mirror struct {
		to     *group
		key    string
		binds  bool
		weight float32
	}
	terms := map[mirror]*term{}
	for _, holder := range c.breeds {
		p := &c.pods[holder.first]
		for _, a := range affinities(&p.Shape.Spec) {
			m := mirror{c.affine(p.Namespace, a.PodAffinityTerm), a.TopologyKey, a.required && a.rule == AntiAffinity, a.weight}
			t := cached(terms, m, func() *term {
				t := &term{rule: a.rule, key: m.key, weight: m.weight}
				for _, id := range m.to.pods {
					switch b := c.pods[id].breed; {
					case b.first != id:
					case m.binds:
						b.shunnedBy = append(b.shunnedBy, t)
					default:
						b.weighedBy = append(b.weighedBy, t)
					}
				}
				return t
			})
			t.pods = holder.appendTo(t.pods)
		}
	}
}

// joined adds others' terms to a pod's own. Replicas mostly have terms about each other,
// and those are counted once.
func joined(own, others []*term) []*term {
	mine := len(own)
	for _, t := range others {
		if i := slices.IndexFunc(own[:mine], func(o *term) bool { return o.rule == t.rule && o.key == t.key && slices.Equal(o.pods, t.pods) }); i >= 0 {
			own[i].weight += t.weight
		} else {
			own = append(own, t)
		}
	}
	return own
}
