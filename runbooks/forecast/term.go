package forecast

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// term is a rule about where other pods are: Affinity, AntiAffinity or Spread.
type term struct {
	rule Rule
	pods []podID
	// key is the node label whose values are the domains.
	key string
	// self reports whether the pod to be placed is among those that the term selects.
	self bool
	// weight is for a soft affinity, and is negative for an aversion.
	weight float32

	// The rest is for Spread. Only a hard one has an extent.
	maxSkew, minDomains int32
	extent              extent
}

// extent says which hosts a spread counts: those that have all of keys, which commas
// part, and perhaps only those that the pod selects or tolerates.
type extent struct {
	keys                string
	selected, tolerated bool
}

// placed is a term laid over the hosts of an upgrade.
type placed struct {
	*term
	*topology
	// scope, unless nil, is the hosts whose pods and domains count.
	scope         *hostSet
	skipsCordoned bool
}

// addAversions tells each pod which others refuse to run beside it: required
// anti-affinity binds both sides.
func (c *Census) addAversions() {
	type aversion struct {
		to  *group
		key string
	}
	terms := map[aversion]*term{}
	for _, holder := range c.breeds {
		p := &c.pods[holder.first]
		if a := p.Shape.Spec.Affinity; a == nil || a.PodAntiAffinity == nil {
			continue
		}
		for _, required := range p.Shape.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			to := c.affine(p.Namespace, &required)
			t := cached(terms, aversion{to, required.TopologyKey}, func() *term {
				t := &term{rule: AntiAffinity, key: required.TopologyKey}
				for _, id := range to.pods {
					if shunned := c.pods[id].breed; shunned.first == id {
						shunned.averse = append(shunned.averse, t)
					}
				}
				return t
			})
			t.pods = holder.appendTo(t.pods)
		}
	}
}

// crowd is the size of group past which a preference is not worth counting.
const crowd = 256

// termsOf compiles a spec's rules about other pods.
func (c *Census) termsOf(id podID, spec *corev1.PodSpec) (hard, soft []*term) {
	p := &c.pods[id]
	add := func(rule Rule, sign float32, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for _, t := range required {
			g := c.affine(p.Namespace, &t)
			hard = append(hard, &term{rule: rule, pods: g.pods, self: g.has(id), key: t.TopologyKey})
		}
		for _, w := range preferred {
			t := &w.PodAffinityTerm
			soft = append(soft, &term{rule: rule, pods: c.affine(p.Namespace, t).pods, key: t.TopologyKey, weight: sign * float32(w.Weight)})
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
		t := &term{rule: Spread, pods: g.pods, self: g.has(id), key: s.TopologyKey, maxSkew: s.MaxSkew}
		if s.WhenUnsatisfiable != corev1.DoNotSchedule {
			soft = append(soft, t)
			continue
		}
		if s.MinDomains != nil {
			t.minDomains = *s.MinDomains
		}
		t.extent = extentOf(spec, &s)
		hard = append(hard, t)
	}
	for _, t := range p.averse { // Replicas that shun each other have that rule already.
		if !slices.ContainsFunc(hard, func(own *term) bool { return own.rule == t.rule && own.key == t.key && slices.Equal(own.pods, t.pods) }) {
			hard = append(hard, t)
		}
	}
	if len(spec.TopologySpreadConstraints) == 0 { // The scheduler's own defaults.
		soft = append(soft,
			&term{rule: Spread, pods: p.owner.pods, key: corev1.LabelHostname, maxSkew: 3},
			&term{rule: Spread, pods: p.owner.pods, key: corev1.LabelTopologyZone, maxSkew: 5})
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

// extentOf by default takes in tainted and cordoned hosts, where the pod cannot go.
func extentOf(spec *corev1.PodSpec, s *corev1.TopologySpreadConstraint) extent {
	var keys []string
	for _, other := range spec.TopologySpreadConstraints {
		if other.WhenUnsatisfiable == corev1.DoNotSchedule {
			keys = append(keys, other.TopologyKey)
		}
	}
	return extent{
		keys:      strings.Join(keys, ","),
		selected:  s.NodeAffinityPolicy == nil || *s.NodeAffinityPolicy == corev1.NodeInclusionPolicyHonor,
		tolerated: s.NodeTaintsPolicy != nil && *s.NodeTaintsPolicy == corev1.NodeInclusionPolicyHonor,
	}
}

// lay puts terms over the hosts, for a pod of this reach.
func (c *Cluster) lay(terms []*term, reach *reach) []placed {
	laid := make([]placed, len(terms))
	for i, t := range terms {
		if laid[i] = (placed{term: t, topology: c.topology(t.key)}); t.extent.keys != "" {
			laid[i].scope, laid[i].skipsCordoned = c.scopeOf(t.extent, reach), t.extent.tolerated && !reach.toleratesCordon
		}
	}
	return laid
}

func (c *Cluster) scopeOf(e extent, reach *reach) *hostSet {
	return cached(reach.scopes, e, func() *hostSet {
		keys := strings.Split(e.keys, ",")
		return c.hostsWhere(reach.byName, func(h hostID) bool {
			return (!e.selected || reach.selected.has[h]) && (!e.tolerated || reach.tolerated.has[h]) &&
				!slices.ContainsFunc(keys, func(key string) bool { return c.topology(key).domain[h] < 0 })
		})
	})
}
