package forecast

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// term is a rule about where other pods are: Affinity, AntiAffinity or Spread.
type term struct {
	rule Rule
	pods []podID
	*topology
	// self reports whether the pod to be placed is among those that the term selects.
	self bool
	// weight is for a soft affinity, and is negative for an aversion.
	weight float32

	// The rest is for Spread. Only pods and domains in scope count.
	maxSkew, minDomains int32
	scope               *hostSet
	skipsCordoned       bool
}

// addAversions tells each pod which others refuse to run beside it: required
// anti-affinity binds both sides.
func (c *Cluster) addAversions() {
	type aversion struct {
		to  *group
		key string
	}
	terms, byShape := map[aversion]*term{}, map[shapeKey][]*term{}
	compile := func(p *pod) (held []*term) {
		for _, required := range p.Shape.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			to := c.affine(p.Namespace, &required)
			held = append(held, cached(terms, aversion{to, required.TopologyKey}, func() *term {
				t := &term{rule: AntiAffinity, topology: c.topology(required.TopologyKey)}
				for _, shunned := range to.pods {
					c.pods[shunned].averse = append(c.pods[shunned].averse, t)
				}
				return t
			}))
		}
		return held
	}
	for id := range c.pods {
		p := &c.pods[id]
		if a := p.Shape.Spec.Affinity; a != nil && a.PodAntiAffinity != nil {
			for _, t := range cached(byShape, shapeKey{p.Namespace, p.Shape}, func() []*term { return compile(p) }) {
				t.pods = append(t.pods, podID(id))
			}
		}
	}
}

// crowd is the size of group past which a preference is not worth counting.
const crowd = 256

// termsOf compiles a spec's rules about other pods.
func (c *Cluster) termsOf(id podID, spec *corev1.PodSpec, reach *reach) (hard, soft []*term) {
	p := &c.pods[id]
	add := func(rule Rule, sign float32, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, t := range required {
			g := c.affine(p.Namespace, &t)
			hard = append(hard, &term{rule: rule, pods: g.pods, self: g.has(id), topology: c.topology(t.TopologyKey)})
		}
		for _, w := range preferred {
			t := &w.PodAffinityTerm
			soft = append(soft, &term{rule: rule, pods: c.affine(p.Namespace, t).pods, topology: c.topology(t.TopologyKey), weight: sign * float32(w.Weight)})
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
	for _, s := range spec.TopologySpreadConstraints {
		g := c.selected(p.Namespace, withLabelKeys(s.LabelSelector, s.MatchLabelKeys, p.Labels))
		t := &term{rule: Spread, pods: g.pods, self: g.has(id), topology: c.topology(s.TopologyKey), maxSkew: s.MaxSkew}
		if s.WhenUnsatisfiable != corev1.DoNotSchedule {
			soft = append(soft, t)
			continue
		}
		if s.MinDomains != nil {
			t.minDomains = *s.MinDomains
		}
		t.scope, t.skipsCordoned = c.scopeOf(spec, &s, reach)
		hard = append(hard, t)
	}
	if len(spec.TopologySpreadConstraints) == 0 { // The scheduler's own defaults.
		soft = append(soft,
			&term{rule: Spread, pods: p.owner.pods, topology: c.topology(corev1.LabelHostname), maxSkew: 3},
			&term{rule: Spread, pods: p.owner.pods, topology: c.topology(corev1.LabelTopologyZone), maxSkew: 5})
	}
	return hard, slices.DeleteFunc(soft, func(t *term) bool { return len(t.pods) > crowd })
}

func withLabelKeys(s *metav1.LabelSelector, keys []string, own map[string]string) *metav1.LabelSelector {
	if s == nil || len(keys) == 0 {
		return s
	}
	narrow := &metav1.LabelSelector{MatchLabels: map[string]string{}, MatchExpressions: s.MatchExpressions}
	maps.Copy(narrow.MatchLabels, s.MatchLabels)
	for _, key := range keys {
		if value, set := own[key]; set {
			narrow.MatchLabels[key] = value
		}
	}
	return narrow
}

// scopeOf returns the hosts that a spread constraint counts. By default that takes in
// tainted and cordoned ones, where the pod cannot go.
func (c *Cluster) scopeOf(spec *corev1.PodSpec, s *corev1.TopologySpreadConstraint, reach *reach) (scope *hostSet, skipsCordoned bool) {
	selects := s.NodeAffinityPolicy == nil || *s.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor
	taints := s.NodeTaintsPolicy != nil && *s.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor
	var keys []string
	for _, other := range spec.TopologySpreadConstraints {
		if other.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, other.TopologyKey)
		}
	}
	return cached(reach.scopes, fmt.Sprint(selects, taints, keys), func() *hostSet {
		return c.hostsWhere(reach.byName, func(h hostID) bool {
			return (!selects || reach.selected.has[h]) && (!taints || reach.tolerated.has[h]) &&
				!slices.ContainsFunc(keys, func(key string) bool { return c.topology(key).domain[h] < 0 })
		})
	}), taints && !reach.toleratesCordon
}
