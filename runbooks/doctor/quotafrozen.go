package doctor

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

var quotaFrozenCheck = Check{Name: "quota demands", Causes: []Cause{frozen}, run: (*exam).frozenNamespaces}

var frozen = Cause{
	Code: "quota-freezes-namespace", Title: "A quota counts what pods do not set, so it refuses every new one",
	Do:    "Drop the resource from the quota, set it on the pods, or add a LimitRange that fills it in.",
	Avoid: "Do not restart or drain these pods: they will not come back. A higher ceiling changes nothing.",
}

func (e *exam) frozenNamespaces() {
	type refusal struct {
		unset     []corev1.ResourceName
		workloads []model.Ref
		names     []string
	}
	refusals := map[*corev1.ResourceQuota]refusal{}
	for _, w := range e.workloads {
		for _, q := range e.quotas[w.Ref.Namespace] {
			if w.Template == nil || len(active(w.Pods)) == 0 && missing(w) == 0 {
				continue
			}
			_, unset := e.charge(q, &w.Template.Spec)
			if len(unset) > 0 && len(e.Snap.Mutators) > 0 && len(w.Pods) > 0 { // A webhook may fill it in.
				_, unset = e.charge(q, &w.Pods[0].Shape.Spec)
			}
			if len(unset) > 0 {
				r := refusals[q]
				refusals[q] = refusal{append(r.unset, unset...), append(r.workloads, w.Ref), append(r.names, w.Ref.Name)}
			}
		}
	}
	for q, r := range refusals {
		slices.Sort(r.unset)
		e.find(frozen, model.MayBlock, quotaRef(q), "It counts %s, which neither a LimitRange nor the pods of %s set. It evicts none of them, and refuses every new one.",
			prose.List(slices.Compact(r.unset), 4), prose.List(r.names, 3)).about(r.workloads...).weight = float64(len(r.workloads))
	}
}
