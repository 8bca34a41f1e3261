package snapshot

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// label is a label in a namespace. With no key it stands for the whole namespace.
type label struct{ namespace, key, value string }

// selectPods links budgets and pods. A budget is tried only on the pods that have
// its rarest label, so one crowded namespace costs no more than many small ones.
func (s *Snapshot) selectPods() {
	pods := map[label][]*Pod{}
	for _, b := range s.Budgets {
		pods[label{namespace: b.Namespace}] = nil
		for _, l := range labelsOf(b) {
			pods[l] = nil
		}
	}
	file := func(l label, p *Pod) {
		if having, wanted := pods[l]; wanted {
			pods[l] = append(having, p)
		}
	}
	for _, p := range s.Pods {
		file(label{namespace: p.Namespace}, p)
		for key, value := range p.Labels {
			file(label{p.Namespace, key, value}, p)
		}
	}
	for _, b := range s.Budgets {
		selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
		if err != nil {
			continue // The eviction API passes over such a budget too.
		}
		candidates := pods[label{namespace: b.Namespace}]
		for _, l := range labelsOf(b) {
			if len(pods[l]) < len(candidates) {
				candidates = pods[l]
			}
		}
		for _, p := range candidates {
			if selector.Matches(labels.Set(p.Labels)) {
				b.Pods, p.Budgets = append(b.Pods, p), append(p.Budgets, b)
			}
		}
	}
}

// labelsOf lists the labels that every pod under the budget must have.
func labelsOf(b *Budget) []label {
	if b.Spec.Selector == nil {
		return nil
	}
	var all []label
	for key, value := range b.Spec.Selector.MatchLabels {
		all = append(all, label{b.Namespace, key, value})
	}
	for _, e := range b.Spec.Selector.MatchExpressions {
		if e.Operator == metav1.LabelSelectorOpIn && len(e.Values) == 1 {
			all = append(all, label{b.Namespace, e.Key, e.Values[0]})
		}
	}
	return all
}
