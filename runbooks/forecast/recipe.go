package forecast

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"

	"github.com/sluice/sluice/internal/snapshot"
)

// recipe is how a replacement is admitted and placed. Pods of one workload and
// shape share it.
type recipe struct {
	cost *cost
	// refusal is what admission will say whatever else happens, or nil.
	refusal *Wait
	hooks   []*hook

	*reach
	// hard and soft are the rules about other pods.
	hard, soft []*term
	preempts   bool
	// fails is a new revision of which no pod has turned Ready.
	fails bool
	// disks are the single-attach claims that other pods use too.
	disks []disk
}

type recipeKey struct {
	owner *owner
	shape *snapshot.Shape
}

// reach is the hosts that a pod's own rules allow.
type reach struct {
	selected, tolerated, allowed *hostSet
	byName, toleratesCordon      bool
	// liked and disliked are by kind of host.
	liked, disliked []float32
	scopes          map[string]*hostSet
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

func (c *Cluster) recipe(id podID) *recipe {
	p := &c.pods[id]
	if p.next == nil {
		p.next = cached(c.recipes, recipeKey{p.owner, p.Shape}, func() *recipe { return c.newRecipe(id) })
	}
	return p.next
}

func (c *Cluster) newRecipe(id podID) *recipe {
	p := &c.pods[id]
	spec, revised := nextSpec(p)
	next := &recipe{hooks: c.hooksFor(p.Pod, creation), fails: revised && c.revisionFails(p.owner)}
	next.cost, next.refusal = c.admitSpec(p, spec, revised)
	next.preempts = spec.PreemptionPolicy == nil || *spec.PreemptionPolicy != corev1.PreemptNever
	var volumes []*corev1.NodeSelector
	volumes, next.disks = c.volumesOf(p, spec)
	next.reach = c.reachOf(spec, volumes)
	next.hard, next.soft = c.termsOf(id, spec, next.reach)
	return next
}

// nextSpec is the spec of a pod's replacement. The pod is the better guide, since it
// shows what webhooks add, unless a StatefulSet has moved on to another revision.
func nextSpec(p *pod) (spec *corev1.PodSpec, revised bool) {
	if set, ok := p.owner.Object.(*appsv1.StatefulSet); ok && set.Status.UpdateRevision != "" && set.Status.UpdateRevision != p.Labels[appsv1.StatefulSetRevisionLabel] {
		if u := set.Spec.UpdateStrategy.RollingUpdate; u == nil || u.Partition == nil || p.ordinal() >= int(*u.Partition) {
			spec = set.Spec.Template.Spec.DeepCopy()
			spec.Volumes = p.Shape.Spec.Volumes
			for container := range containers(spec) {
				fill(&container.Resources.Requests, container.Resources.Limits)
			}
			return spec, true
		}
	}
	spec = new(p.Shape.Spec)
	if p.owner.Template != nil {
		spec.NodeName = p.owner.Template.Spec.NodeName
	}
	return spec, false
}

func (c *Cluster) revisionFails(o *owner) (fails bool) {
	for _, p := range o.Pods {
		if p.Labels[appsv1.StatefulSetRevisionLabel] == o.Object.(*appsv1.StatefulSet).Status.UpdateRevision {
			if fails = c.failing(p); !fails {
				return false
			}
		}
	}
	return fails
}

var cordon = corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule}

// ToleratesCordon reports whether a cordon fails to keep such a pod off a node.
func ToleratesCordon(spec *corev1.PodSpec) bool { return tolerates(spec, &cordon) }

func tolerates(spec *corev1.PodSpec, t *corev1.Taint) bool {
	return spec.NodeName != "" || scheduling.TolerationsTolerateTaint(klog.Logger{}, spec.Tolerations, t, true)
}

func (c *Cluster) reachOf(spec *corev1.PodSpec, volumes []*corev1.NodeSelector) *reach {
	rules := &corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Tolerations: spec.Tolerations, Affinity: &corev1.Affinity{}}
	if spec.Affinity != nil {
		rules.Affinity.NodeAffinity = spec.Affinity.NodeAffinity
	}
	key := keyOf(rules)
	for _, v := range volumes {
		key += "|" + keyOf(v)
	}
	return cached(c.reaches, key, func() *reach { return c.newReach(rules, volumes) })
}

// newReach takes a selector that does not parse to match nothing, as the scheduler does.
func (c *Cluster) newReach(spec *corev1.PodSpec, volumes []*corev1.NodeSelector) *reach {
	r := &reach{toleratesCordon: ToleratesCordon(spec), scopes: map[string]*hostSet{}}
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
