package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/snapshot"
)

// selections caches what selectors select.
type selections struct {
	groups map[string]*group
	// labeled is by namespace and key, then by value. mounts is by namespace, then claim.
	labeled map[[2]string]map[string][]podID
	mounts  map[string]map[string][]podID
	reaches map[string]*reach
}

func newSelections() selections {
	return selections{map[string]*group{}, map[[2]string]map[string][]podID{}, map[string]map[string][]podID{}, map[string]*reach{}}
}

// group is the pods that a selector matches, in order.
type group struct{ pods []podID }

func (g *group) has(id podID) bool {
	_, found := slices.BinarySearch(g.pods, id)
	return found
}

// selected returns the pods that a selector matches in one namespace.
func (c *Cluster) selected(namespace string, s *metav1.LabelSelector) *group {
	if s == nil {
		return &group{}
	}
	return cached(c.groups, namespace+"/"+keyOf(s), func() *group { return &group{c.search(namespace, s)} })
}

// search looks only at the pods with the rarest label that the selector needs.
func (c *Cluster) search(namespace string, s *metav1.LabelSelector) (found []podID) {
	span := c.namespaces[namespace]
	var few []podID
	narrowed := false
	narrow := func(key, value string) {
		ids := cached(c.labeled, [2]string{namespace, key}, func() map[string][]podID {
			index := map[string][]podID{}
			for id := span[0]; id < span[1]; id++ {
				if value, set := c.pods[id].Labels[key]; set {
					index[value] = append(index[value], id)
				}
			}
			return index
		})[value]
		if !narrowed || len(ids) < len(few) {
			few, narrowed = ids, true
		}
	}
	for key, value := range s.MatchLabels {
		narrow(key, value)
	}
	for _, e := range s.MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn && len(e.Values) == 1 {
			narrow(e.Key, e.Values[0])
		}
	}
	if narrowed && (len(few) == 0 || len(s.MatchLabels)+len(s.MatchExpressions) == 1) {
		return few
	}
	for id := span[0]; id < span[1] && !narrowed; id++ {
		few = append(few, id)
	}
	selector := snapshot.Matcher(s)
	for _, id := range few {
		if selector.Matches(labels.Set(c.pods[id].Labels)) {
			found = append(found, id)
		}
	}
	return found
}

// affine returns the pods that an affinity term selects, which may be in other namespaces.
func (c *Cluster) affine(namespace string, t *corev1.PodAffinityTerm) *group {
	if t.LabelSelector == nil || len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
		return c.selected(namespace, t.LabelSelector)
	}
	return cached(c.groups, "/"+keyOf(t), func() *group {
		g, namespaces := &group{}, snapshot.Matcher(t.NamespaceSelector)
		for name := range c.namespaces {
			if slices.Contains(t.Namespaces, name) || t.NamespaceSelector != nil && namespaces.Matches(c.namespaceLabels(name)) {
				g.pods = append(g.pods, c.search(name, t.LabelSelector)...)
			}
		}
		slices.Sort(g.pods)
		return g
	})
}

func (c *Cluster) namespaceLabels(name string) labels.Set {
	if ns := find(c.snap.Namespaces, "", name); ns != nil && ns.Labels != nil {
		return ns.Labels
	}
	return labels.Set{corev1.LabelMetadataName: name}
}
