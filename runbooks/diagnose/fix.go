package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// The fields of a budget, of which at most one is set.
const (
	MinAvailable   = "minAvailable"
	MaxUnavailable = "maxUnavailable"
)

// These constructors only describe a fix. Whether it is safe is for the caller.

// Scale sets the replicas of a workload that has them.
func Scale(w *snapshot.Workload, replicas int) model.Fix {
	return model.Fix{
		Kind: model.Scale, Subject: w.Ref,
		Summary: fmt.Sprintf("Scale %s from %d to %d replicas", w.Ref.Path(), *w.Replicas, replicas),
		Patches: []model.Patch{{Object: w.Ref, UID: string(w.Meta.UID), Fields: []model.Field{
			spec("replicas", model.Int(*w.Replicas), model.Int(replicas)),
		}}},
		Accept:  downstream(w, replicas),
		Lasting: fmt.Sprintf("Run %s with %d replicas, or give its budget maxUnavailable: 1.", w.Ref.Path(), replicas),
	}
}

// RaiseFloor sets the minimum of the workload's autoscaler, and its maximum if that
// is lower. Under KEDA it patches the ScaledObject, which no snapshot holds, so the
// old values are those of the HPA that KEDA made from it.
func RaiseFloor(w *snapshot.Workload, floor int) model.Fix {
	hpa := w.Autoscaler
	patch, lower, upper := model.Patch{Object: snapshot.RefOf(model.KindAutoscaler, hpa), UID: string(hpa.UID)}, "minReplicas", "maxReplicas"
	if name, uid := scaledObjectOf(hpa); name != "" {
		patch.Object.Kind, patch.Object.Name, patch.UID = model.KindScaledObject, name, uid
		lower, upper = "minReplicaCount", "maxReplicaCount"
	}
	old := *cmp.Or(hpa.Spec.MinReplicas, new(int32(1)))
	patch.Fields = []model.Field{spec(lower, model.Int(old), model.Int(floor))}
	if int(hpa.Spec.MaxReplicas) < floor {
		patch.Fields = append(patch.Fields, spec(upper, model.Int(hpa.Spec.MaxReplicas), model.Int(floor)))
	}
	return model.Fix{
		Kind: model.RaiseFloor, Subject: w.Ref, Patches: []model.Patch{patch},
		Summary: fmt.Sprintf("Raise the floor of %s from %d to %d replicas", w.Ref.Path(), old, floor),
		Accept:  downstream(w, floor),
		Lasting: fmt.Sprintf("Give %s %s: %d, or give the budget maxUnavailable: 1.", patch.Object, lower, floor),
	}
}

// scaledObjectOf names the ScaledObject that KEDA made an autoscaler from, if it did.
func scaledObjectOf(hpa metav1.Object) (name, uid string) {
	for _, owner := range hpa.GetOwnerReferences() {
		if owner.Kind == model.KindScaledObject {
			return owner.Name, string(owner.UID)
		}
	}
	return hpa.GetLabels()["scaledobject.keda.sh/name"], ""
}

func downstream(w *snapshot.Workload, replicas int) []string {
	return []string{fmt.Sprintf("What lies downstream of %s can take %d replicas.", w.Ref.Path(), replicas)}
}

// Relax sets one field of a budget, MinAvailable or MaxUnavailable, and clears the other.
func Relax(b *snapshot.Budget, field string, value intstr.IntOrString) model.Fix {
	patch := model.Patch{Object: b.Ref(), UID: string(b.UID)}
	switch was, old := limit(b); {
	case was == field || old == model.Absent:
		patch.Fields = []model.Field{spec(field, old, valueOf(&value))}
	default:
		patch.Fields = []model.Field{spec(field, model.Absent, valueOf(&value)), spec(was, old, model.Absent)}
	}
	fix := model.Fix{
		Kind: model.RelaxBudget, Subject: b.Ref(), Patches: []model.Patch{patch}, Opens: []model.Ref{b.Ref()},
		Summary: fmt.Sprintf("Relax budget %s to %s: %s", b.Ref().Path(), field, value.String()),
		Lasting: fmt.Sprintf("Give budget %s maxUnavailable: 1.", b.Ref().Path()),
	}
	if owners := b.Workloads(); len(owners) > 0 {
		fix.Subject = owners[0].Ref
	}
	return fix
}

// AllowOne relaxes a budget just enough for one of so many pods to go. It keeps to
// the field that is set: a swap would make the team's own manifest invalid meanwhile.
func AllowOne(b *snapshot.Budget, pods int) model.Fix {
	field, _ := limit(b)
	value := 1
	if field == MinAvailable {
		value = pods - 1
	}
	fix := Relax(b, field, intstr.FromInt(value))
	fix.Summary = fmt.Sprintf("Relax budget %s to allow one disruption", b.Ref().Path())
	return fix
}

// RaiseQuota sets some of a quota's ceilings.
func RaiseQuota(q *corev1.ResourceQuota, hard corev1.ResourceList) model.Fix {
	ref := snapshot.RefOf(model.KindQuota, q)
	patch := model.Patch{Object: ref, UID: string(q.UID)}
	var moves []string
	for _, name := range slices.Sorted(maps.Keys(hard)) {
		field := model.Field{Path: []string{"spec", "hard", string(name)}, New: model.Text(new(hard[name]).String())}
		if old, set := q.Spec.Hard[name]; set {
			field.Old = model.Text(old.String())
		}
		patch.Fields = append(patch.Fields, field)
		moves = append(moves, fmt.Sprintf("%s from %s to %s", name, field.Old, field.New))
	}
	return model.Fix{
		Kind: model.RaiseQuota, Subject: ref, Patches: []model.Patch{patch},
		Summary: fmt.Sprintf("Raise quota %s: %s", ref.Path(), prose.List(moves, len(moves))),
		Lasting: fmt.Sprintf("Give quota %s room for every replica and a spare (%s).", ref.Path(), patch.After()),
	}
}

// SetSurge sets how many surge nodes the pool's upgrade adds. It has no patches:
// the setting is Azure's.
func SetSurge(pool model.Pool, nodes int) model.Fix {
	return model.Fix{
		Kind: model.SetSurge, Subject: pool.Ref(), MaxSurge: nodes,
		Summary: fmt.Sprintf("Upgrade %s with %s", pool.Name, prose.Count(nodes, "surge node")),
		Lasting: fmt.Sprintf("Give pool %s maxSurge: %d.", pool.Name, nodes),
	}
}

func spec(name string, old, now model.Value) model.Field {
	return model.Field{Path: []string{"spec", name}, Old: old, New: now}
}

// limit returns the field that a budget sets, and its value.
func limit(b *snapshot.Budget) (field string, value model.Value) {
	if b.Spec.MinAvailable != nil {
		return MinAvailable, valueOf(b.Spec.MinAvailable)
	}
	return MaxUnavailable, valueOf(b.Spec.MaxUnavailable)
}

func valueOf(v *intstr.IntOrString) model.Value {
	switch {
	case v == nil:
		return model.Absent
	case v.Type == intstr.String:
		return model.Text(v.StrVal)
	}
	return model.Int(v.IntVal)
}
