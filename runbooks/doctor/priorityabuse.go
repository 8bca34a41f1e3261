package doctor

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

var priorityAbuseCheck = Check{Name: "high priorities", Causes: []Cause{systemClassBorrowed, classOpen}, run: (*exam).highPriorities}

var (
	systemClassBorrowed = Cause{
		Code: "application-in-system-class", Title: "Application pods run in a system priority class",
		Do: "Give them a class of their own, below 1000000000, and keep the system classes to kube-system with an admission policy.",
	}
	classOpen = Cause{
		Code: "priority-unrestricted", Title: "Anyone who can create a pod can take a high priority",
		Do:    "Restrict the class with a ResourceQuota scoped to it, or with an admission policy. Sluice cannot see policies: accept the finding if there is one.",
		Avoid: "A scoped quota binds only its own namespace.",
	}
)

// platform reports whether a namespace is Kubernetes' own or, by convention, an add-on's.
func platform(namespace string) bool {
	return strings.HasPrefix(namespace, "kube-") || strings.HasSuffix(namespace, "-system")
}

func (e *exam) highPriorities() {
	for _, w := range e.workloads {
		pod := first(w.Pods, func(p *snapshot.Pod) bool { return priorityOf(&p.Shape.Spec) >= systemPriority && !p.Finished() })
		// A node agent has to run everywhere, wherever it is installed.
		if pod != nil && !platform(w.Ref.Namespace) && pod.Drainable() && snapshot.Operator(&w.Meta) != "AKS" {
			e.find(systemClassBorrowed, model.Advice, w.Ref, "It runs as %s (%d), so it can preempt any other application, and the cluster's own pods cannot count on preempting it.",
				pod.Shape.Spec.PriorityClassName, priorityOf(&pod.Shape.Spec))
		}
	}
	usual := e.defaultPriority().Value
	for _, c := range e.Snap.PriorityClasses {
		polite := c.PreemptionPolicy != nil && *c.PreemptionPolicy == corev1.PreemptNever
		if c.Value <= usual || c.Value >= systemPriority || polite || snapshot.Operator(c) == "AKS" ||
			slices.ContainsFunc(e.Snap.Quotas, func(q *corev1.ResourceQuota) bool { return restricts(q, c.Name) }) {
			continue
		}
		e.find(classOpen, model.Advice, classRef(c), "Its value, %d, is above the default of %d, and no quota is scoped to it.", c.Value, usual).weight = float64(c.Value)
	}
}

func restricts(q *corev1.ResourceQuota, class string) bool {
	return q.Spec.ScopeSelector != nil && slices.ContainsFunc(q.Spec.ScopeSelector.MatchExpressions, func(r corev1.ScopedResourceSelectorRequirement) bool {
		listed := slices.Contains(r.Values, class)
		return r.ScopeName == corev1.ResourceQuotaScopePriorityClass &&
			(r.Operator == corev1.ScopeSelectorOpExists || r.Operator == corev1.ScopeSelectorOpIn && listed || r.Operator == corev1.ScopeSelectorOpNotIn && !listed)
	})
}
