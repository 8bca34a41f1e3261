package forecast

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/snapshot"
)

// selections caches what selectors select.
type selections struct {
	mu     sync.Mutex
	groups map[string]*group
	// labeled is by namespace and key, then by value. mounts is by namespace, then claim.
	labeled map[[2]string]map[string][]*breed
	mounts  map[string]map[string][]podID
}

// group is the pods that a selector matches, in order.
type group struct{ pods []podID }

func (g *group) has(id podID) bool {
	_, found := slices.BinarySearch(g.pods, id)
	return found
}

// selected returns the pods that a selector matches in one namespace.
func (c *Census) selected(namespace string, s *metav1.LabelSelector) *group {
	if s == nil {
		return &group{}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return cached(c.groups, namespace+"/"+keyOf(s), func() *group { return &group{c.search(namespace, s)} })
}

// search looks only at the pods with the rarest label that the selector needs.
func (c *Census) search(namespace string, s *metav1.LabelSelector) (found []podID) {
	few := c.breedsIn(namespace)
	narrow := func(key, value string) {
		having := cached(c.labeled, [2]string{namespace, key}, func() map[string][]*breed {
			index := map[string][]*breed{}
			for _, b := range c.breedsIn(namespace) {
				if value, set := c.pods[b.first].Labels[key]; set {
					index[value] = append(index[value], b)
				}
			}
			return index
		})[value]
		if len(having) < len(few) {
			few = having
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
	selector := snapshot.Matcher(s)
	for _, b := range few {
		if selector.Matches(labels.Set(c.pods[b.first].Labels)) {
			found = b.appendTo(found)
		}
	}
	return found
}

// affine returns the pods that an affinity term selects, which may be in other namespaces.
func (c *Census) affine(namespace string, t *corev1.PodAffinityTerm) *group {
	if t.LabelSelector == nil || len(t.Namespaces) == 0 && t.NamespaceSelector == nil {
		return c.selected(namespace, t.LabelSelector)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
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

func (c *Census) namespaceLabels(name string) labels.Set {
	if ns := find(c.Snap.Namespaces, "", name); ns != nil && ns.Labels != nil {
		return ns.Labels
	}
	return labels.Set{corev1.LabelMetadataName: name}
}
