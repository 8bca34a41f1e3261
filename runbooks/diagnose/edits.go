package diagnose

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// edits reads fixes' own patches, so that what is replayed is what would be applied.
func (e *exam) edits(fixes []model.Fix) forecast.Edits {
	edits := forecast.Edits{
		Replicas: map[*snapshot.Workload]int{}, Budgets: map[*snapshot.Budget]policyv1.PodDisruptionBudgetSpec{},
		Quotas: map[*corev1.ResourceQuota]corev1.ResourceList{},
	}
	for _, fix := range fixes {
		switch fix.Kind {
		case model.SetSurge:
			edits.Surge = fix.MaxSurge
		case model.Scale, model.RaiseFloor:
			edits.Replicas[e.snap.Workload(fix.Subject)], _ = fix.Patches[0].Fields[0].New.Int()
		case model.RelaxBudget:
			field, spec := fix.Patches[0].Fields[0], policyv1.PodDisruptionBudgetSpec{}
			if value := new(intstr.Parse(field.New.String())); field.Name() == MinAvailable {
				spec.MinAvailable = value
			} else {
				spec.MaxUnavailable = value
			}
			edits.Budgets[e.snap.Budget(fix.Patches[0].Object)] = spec
		case model.RaiseQuota:
			hard := corev1.ResourceList{}
			for _, field := range fix.Patches[0].Fields {
				hard[corev1.ResourceName(field.Name())] = resource.MustParse(field.New.String())
			}
			edits.Quotas[e.snap.Quotas[slices.IndexFunc(e.snap.Quotas, func(q *corev1.ResourceQuota) bool {
				return snapshot.RefOf(model.KindQuota, q) == fix.Subject
			})]] = hard
		}
	}
	return edits
}
