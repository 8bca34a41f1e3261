package change

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

func moreReplicas(f model.Field) error {
	from, whole := f.Old.Int()
	to, _ := f.New.Int()
	if !whole && f.Old != model.Absent || from < 0 || to <= from {
		return model.Refuse("%s is %s, so %s would add no replicas. Sluice never lowers them; ask for more.", f.Name(), f.Old, f.New)
	}
	return nil
}

// replicasOf is the count that a scale or a floor asks for.
func replicasOf(fix model.Fix) int {
	n, _ := fix.Patches[0].Fields[0].New.Int()
	return n
}

func safeToAdd(snap *snapshot.Snapshot, fix model.Fix) error {
	w := snap.Workload(fix.Subject)
	switch {
	case w == nil || w.Replicas == nil:
		return model.Refuse("%s does not exist, or has no replicas to set.", fix.Subject)
	case fix.Kind == model.Scale && w.Autoscaler != nil:
		return model.Refuse("Autoscaler %s sets the replicas of %s, and would undo this. Ask for raise-floor.", w.Autoscaler.Name, fix.Subject)
	case fix.Kind == model.RaiseFloor && w.Autoscaler == nil:
		return model.Refuse("%s has no autoscaler. Ask for scale.", fix.Subject)
	case fix.Kind == model.RaiseFloor && *w.Replicas == 0 && fix.Patches[0].Object.Kind == model.KindAutoscaler:
		return model.Refuse("%s is scaled to zero, where its autoscaler leaves it alone.", fix.Subject)
	case evictionAutoscaled(w):
		return model.Refuse("AKS's eviction autoscaler adds and removes the replicas of %s by itself, so Sluice stands aside.", fix.Subject)
	case fix.Kind == model.Scale && snapshot.Operator(&w.Meta) != "":
		return unmanaged(w.Ref, snapshot.Operator(&w.Meta))
	case fix.Kind == model.RaiseFloor && fix.Patches[0].Object.Kind == model.KindAutoscaler && snapshot.Operator(w.Autoscaler) != "":
		return unmanaged(fix.Patches[0].Object, snapshot.Operator(w.Autoscaler))
	}
	set, stateful := w.Object.(*appsv1.StatefulSet)
	if !stateful {
		return nil
	}
	if !fix.ByName {
		return model.Refuse("Scaling %s adds a member and its disks, so no plan does it. Ask for it by name with the change command.", fix.Subject)
	}
	for _, name := range newClaims(set, replicasOf(fix)) {
		if deletesClaims(set) && slices.ContainsFunc(snap.Claims, func(c *corev1.PersistentVolumeClaim) bool { return c.Namespace == set.Namespace && c.Name == name }) {
			return model.Refuse("Scaling %s back would delete claim %s, which is already there (whenScaled: Delete). Keep or remove that claim first.", fix.Subject, name)
		}
	}
	return nil
}

func evictionAutoscaled(w *snapshot.Workload) bool {
	if _, surged := w.Meta.Annotations["evictionSurgeReplicas"]; surged {
		return true
	}
	return len(w.Pods) > 0 && slices.ContainsFunc(w.Pods[0].Budgets, func(b *snapshot.Budget) bool { return b.Annotations["ownedBy"] == "EvictionAutoScaler" })
}

func deletesClaims(set *appsv1.StatefulSet) bool {
	policy := set.Spec.PersistentVolumeClaimRetentionPolicy
	return policy != nil && policy.WhenScaled == appsv1.DeletePersistentVolumeClaimRetentionPolicyType
}

// newClaims names the claims of the members that so many replicas add.
func newClaims(set *appsv1.StatefulSet, replicas int) []string {
	first := 0
	if set.Spec.Ordinals != nil {
		first = int(set.Spec.Ordinals.Start)
	}
	var names []string
	for n := int(ptr.Deref(set.Spec.Replicas, 1)); n < replicas; n++ {
		for _, template := range set.Spec.VolumeClaimTemplates {
			names = append(names, fmt.Sprintf("%s-%s-%d", template.Name, set.Name, first+n))
		}
	}
	return names
}

func fewReplicas(snap *snapshot.Snapshot, fix model.Fix, limits config.Changes) error {
	if w := snap.Workload(fix.Subject); w != nil && w.Replicas != nil && replicasOf(fix)-int(*w.Replicas) > limits.MaxExtraReplicas {
		return tooLarge("maxExtraReplicas", limits.MaxExtraReplicas, "That adds %d replicas", replicasOf(fix)-int(*w.Replicas))
	}
	return nil
}

// explainReplicas adds what scaling a StatefulSet costs, and what it leaves.
func explainReplicas(snap *snapshot.Snapshot, fix *model.Fix) {
	set, stateful := snap.Workload(fix.Subject).Object.(*appsv1.StatefulSet)
	if !stateful {
		return
	}
	fix.Accept = append(fix.Accept, fmt.Sprintf("%s can take new members, and lose them again when this is restored.", fix.Subject))
	claims := newClaims(set, replicasOf(*fix))
	switch list := prose.List(claims, 10); {
	case len(claims) > 0 && deletesClaims(set):
		fix.Accept = append(fix.Accept, fmt.Sprintf("The restore deletes %s, with whatever was written there.", list))
	case len(claims) > 0:
		fix.Leaves = fmt.Sprintf("The restore leaves %s behind: %s.", prose.Count(len(claims), "claim"), list)
		note(fix, "%s", fix.Leaves)
	}
}
