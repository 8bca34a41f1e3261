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

// termsOf compiles a spec's rules about other pods.
func (c *Census) termsOf(id podID, spec *corev1.PodSpec) (hard, soft []*term) {
	p := &c.pods[id]
	for _, a := range affinities(spec) {
		g := c.affine(p.Namespace, a.PodAffinityTerm)
		if t := (&term{rule: a.rule, pods: g.pods, key: a.TopologyKey, self: g.has(id), weight: a.weight}); a.required {
			hard = append(hard, t)
		} else {
			soft = append(soft, t)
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
	hard, soft = joined(hard, p.shunnedBy), joined(soft, p.weighedBy)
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
