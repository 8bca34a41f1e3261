package forecast

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// disk is a single-attach claim with several users.
type disk struct {
	claim *corev1.PersistentVolumeClaim
	users []podID
}

// Claims yields the name of each claim that a spec mounts, with the claim or nil.
func Claims(snap *snapshot.Snapshot, namespace string, spec *corev1.PodSpec) iter.Seq2[string, *corev1.PersistentVolumeClaim] {
	return func(yield func(string, *corev1.PersistentVolumeClaim) bool) {
		for _, v := range spec.Volumes {
			if source := v.PersistentVolumeClaim; source != nil && !yield(source.ClaimName, find(snap.Claims, namespace, source.ClaimName)) {
				return
			}
		}
	}
}

// VolumeOf returns the volume that a claim is bound to, or nil.
func VolumeOf(snap *snapshot.Snapshot, claim *corev1.PersistentVolumeClaim) *corev1.PersistentVolume {
	return find(snap.Volumes, "", claim.Spec.VolumeName)
}

// SingleAttach reports whether only one node at a time can mount the claim.
func SingleAttach(claim *corev1.PersistentVolumeClaim) bool {
	return !containsAny(claim.Spec.AccessModes, corev1.ReadWriteMany, corev1.ReadOnlyMany)
}

// find searches one of a snapshot's sorted lists.
func find[T metav1.Object](sorted []T, namespace, name string) (found T) {
	if i, ok := slices.BinarySearchFunc(sorted, name, func(o T, name string) int {
		return cmp.Or(cmp.Compare(o.GetNamespace(), namespace), cmp.Compare(o.GetName(), name))
	}); ok {
		return sorted[i]
	}
	return found
}

// volumesOf returns where the pod's volumes can be attached, and those that it shares.
func (c *Census) volumesOf(p *pod, spec *corev1.PodSpec) (places []*corev1.NodeSelector, shared []disk) {
	for _, claim := range Claims(c.Snap, p.Namespace, spec) {
		if claim == nil {
			continue
		}
		if users := c.usersOf(claim); len(users) > 1 && SingleAttach(claim) {
			shared = append(shared, disk{claim, users})
		}
		if claim.DeletionTimestamp != nil && p.owner.Ref.Kind != model.KindStatefulSet { // Only a StatefulSet makes another.
			places = append(places, &corev1.NodeSelector{})
		} else if place := placeOf(VolumeOf(c.Snap, claim)); place != nil {
			places = append(places, place)
		}
	}
	return places, shared
}

// placeOf reads a volume's node affinity, or the zone label that came before that.
func placeOf(pv *corev1.PersistentVolume) *corev1.NodeSelector {
	if pv == nil {
		return nil
	}
	if pv.Spec.NodeAffinity != nil {
		return pv.Spec.NodeAffinity.Required
	}
	zones := cmp.Or(pv.Labels[corev1.LabelTopologyZone], pv.Labels[corev1.LabelFailureDomainBetaZone])
	if zones == "" {
		return nil
	}
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
		{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(zones, "__")},
	}}}}
}

// usersOf lists the pods that mount a claim.
func (c *Census) usersOf(claim *corev1.PersistentVolumeClaim) []podID {
	c.mu.Lock()
	defer c.mu.Unlock()
	return cached(c.mounts, claim.Namespace, func() map[string][]podID {
		users, span := map[string][]podID{}, c.namespaces[claim.Namespace]
		for id := span[0]; id < span[1]; id++ {
			for name := range Claims(c.Snap, claim.Namespace, &c.pods[id].Shape.Spec) {
				users[name] = append(users[name], id)
			}
		}
		return users
	})[claim.Name]
}

// diskInUse returns a claim that keeps a placed replica from starting, or nil.
func (r *run) diskInUse(id podID) *corev1.PersistentVolumeClaim {
	if !r.podOf(id).drained {
		return nil
	}
	for _, d := range r.recipeOf(id).disks {
		for _, user := range d.users {
			if other := &r.replicas[user]; other.phase >= broken && other.host != r.replicas[id].host {
				return d.claim
			}
		}
	}
	return nil
}
