package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
)

// reach is the hosts that a pod's own rules allow.
type reach struct {
	selected, tolerated, allowed *hostSet
	byName, toleratesCordon      bool
	// liked and disliked are by kind of host.
	liked, disliked []float32
	scopes          map[extent]*hostSet
}

func (r *reach) excludes(h hostID) Rule {
	switch {
	case r.allowed.has[h]:
		return Fits
	case !r.selected.has[h]:
		return Selector
	case !r.tolerated.has[h]:
		return Taint
	}
	return Volume
}

var cordonTaint = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// ToleratesCordon reports whether a cordon fails to keep such a pod off a node.
func ToleratesCordon(spec *corev1.PodSpec) bool { return tolerates(spec, &cordonTaint) }

func tolerates(spec *corev1.PodSpec, t *corev1.Taint) bool {
	return spec.NodeName != "" || scheduling.TolerationsTolerateTaint(klog.Logger{}, spec.Tolerations, t, true)
}

// bounds are a pod's own rules about nodes. Equal ones have the same key.
type bounds struct {
	key     string
	rules   *corev1.PodSpec
	volumes []*corev1.NodeSelector
}

func boundsOf(spec *corev1.PodSpec, volumes []*corev1.NodeSelector) bounds {
	rules := &corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: &corev1.Affinity{}}
	if spec.Affinity != nil {
		rules.Affinity.NodeAffinity = spec.Affinity.NodeAffinity
	}
	key := keyOf(rules)
	for _, v := range volumes {
		key += "|" + keyOf(v)
	}
	return bounds{key, rules, volumes}
}

// newReach takes a selector that does not parse to match nothing, as the scheduler does.
func (c *Cluster) newReach(spec *corev1.PodSpec, volumes []*corev1.NodeSelector) *reach {
	r := &reach{toleratesCordon: ToleratesCordon(spec), scopes: map[extent]*hostSet{}}
	required := nodeaffinity.NewRequiredNodeAffinity(spec.NodeSelector, spec.Affinity)
	r.byName = spec.NodeName != "" || labels.Set(spec.NodeSelector).Has(corev1.LabelHostname) || namesNodes(requiredTerms(spec))
	r.selected = c.hostsWhere(r.byName, func(h hostID) bool {
		ok, _ := required.Match(c.hosts[h].node)
		return ok && (spec.NodeName == "" || spec.NodeName == c.hosts[h].node.Name)
	})
	untolerated := func(h hostID, soft bool) bool {
		return slices.ContainsFunc(c.hosts[h].node.Spec.Taints, func(t corev1.Taint) bool {
			return soft == (t.Effect == corev1.TaintEffectPreferNoSchedule) && !tolerates(spec, &t)
		})
	}
	r.tolerated = c.hostsWhere(false, func(h hostID) bool { return !untolerated(h, false) })
	places := make([]*nodeaffinity.LazyErrorNodeSelector, len(volumes))
	for i, v := range volumes {
		places[i] = nodeaffinity.NewLazyErrorNodeSelector(v)
	}
	r.allowed = c.hostsWhere(r.byName || slices.ContainsFunc(volumes, namesNodes), func(h hostID) bool {
		return r.selected.has[h] && r.tolerated.has[h] && !slices.ContainsFunc(places, func(s *nodeaffinity.LazyErrorNodeSelector) bool {
			ok, _ := s.Match(c.hosts[h].node)
			return !ok
		})
	})

	var preferred *nodeaffinity.PreferredSchedulingTerms
	if a := spec.Affinity.NodeAffinity; a != nil {
		preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	r.liked, r.disliked = make([]float32, len(c.samples)), make([]float32, len(c.samples))
	for kind, h := range c.samples {
		if r.disliked[kind] = float32(one(untolerated(h, true))); preferred != nil {
			r.liked[kind] = float32(preferred.Score(c.hosts[h].node))
		}
	}
	return r
}

func requiredTerms(spec *corev1.PodSpec) *corev1.NodeSelector {
	if spec.Affinity == nil || spec.Affinity.NodeAffinity == nil || spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return &corev1.NodeSelector{}
	}
	return spec.Affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution
}

// namesNodes reports whether a selector can tell hosts of one kind apart.
func namesNodes(s *corev1.NodeSelector) bool {
	return mentions(s, corev1.LabelHostname) || slices.ContainsFunc(s.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool { return len(t.MatchFields) > 0 })
}

func mentions(s *corev1.NodeSelector, key string) bool {
	return slices.ContainsFunc(s.NodeSelectorTerms, func(t corev1.NodeSelectorTerm) bool {
		return slices.ContainsFunc(t.MatchExpressions, func(e corev1.NodeSelectorRequirement) bool { return e.Key == key })
	})
}

// keyOf is equal for equal API values.
func keyOf(v interface{ Marshal() ([]byte, error) }) string {
	key, _ := v.Marshal() // Generated code, with no way to fail.
	return string(key)
}
