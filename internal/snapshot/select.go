package snapshot

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// label is a label in a namespace. With no key it stands for the whole namespace.
type label struct{ namespace, key, value string }

// Matcher compiles a selector. It skips the validation that the API server has done,
// which is slow. One that does not parse matches nothing, as in the Eviction API.
func Matcher(s *metav1.LabelSelector) labels.Selector {
	if s != nil && len(s.MatchExpressions) == 0 {
		return labels.ValidatedSetSelector(s.MatchLabels)
	}
	selector, err := metav1.LabelSelectorAsSelector(s)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// selectPods links budgets and runs of siblings. A budget is tried only on those that have
// its rarest label, so one crowded namespace costs no more than many small ones.
func (s *Snapshot) selectPods(runs [][]*Pod) {
	having := make(map[label][][]*Pod, len(s.Budgets))
	for _, b := range s.Budgets {
		having[label{namespace: b.Namespace}] = nil
		for _, l := range labelsOf(b) {
			having[l] = nil
		}
	}
	file := func(l label, run []*Pod) {
		if filed, wanted := having[l]; wanted {
			having[l] = append(filed, run)
		}
	}
	for _, run := range runs {
		file(label{namespace: run[0].Namespace}, run)
		for key, value := range run[0].Labels {
			file(label{run[0].Namespace, key, value}, run)
		}
	}
	for _, b := range s.Budgets {
		selector, candidates := Matcher(b.Spec.Selector), having[label{namespace: b.Namespace}]
		for _, l := range labelsOf(b) {
			if len(having[l]) < len(candidates) {
				candidates = having[l]
			}
		}
		for _, run := range candidates {
			if selector.Matches(labels.Set(run[0].Labels)) {
				b.Pods, run[0].Budgets = append(b.Pods, run...), append(run[0].Budgets, b)
			}
		}
	}
	for _, run := range runs {
		for _, p := range run[1:] {
			p.Budgets = run[0].Budgets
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
