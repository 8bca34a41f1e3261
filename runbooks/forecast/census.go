package forecast

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/snapshot"
)

// Census is what a snapshot says of its pods, whichever pool is upgraded. It is safe
// for concurrent use, so that all pools share one.
type Census struct {
	Snap *snapshot.Snapshot
	roster
	admission
	selections

	// resources numbers the resources that some node offers.
	resources map[corev1.ResourceName]int
	budgets   []*budget
	hooks     []*hook
}

// Take compiles a snapshot.
func Take(snap *snapshot.Snapshot) *Census {
	c := &Census{Snap: snap, resources: map[corev1.ResourceName]int{}}
	c.groups, c.labeled, c.mounts = map[string]*group{}, map[[2]string]map[string][]*breed{}, map[string]map[string][]podID{}
	for _, n := range snap.Nodes {
		for name := range n.Status.Allocatable {
			number(c.resources, name)
		}
		for _, d := range n.Drivers {
			if limited(d) {
				number(c.resources, slotsOf(d.Name))
			}
		}
	}
	c.readAdmission()
	c.addPods()
	c.addBudgets()
	c.addHooks()
	c.mirrorAffinities()
	return c
}

// Defaults returns a copy of a spec as admission would fill it in.
func (c *Census) Defaults(namespace string, spec corev1.PodSpec) *snapshot.Shape {
	detachResources(&spec)
	for container := range containers(&spec) {
		fill(&container.Resources.Requests, container.Resources.Limits)
		c.fillDefaults(namespace, &container.Resources)
	}
	return &snapshot.Shape{Spec: spec, Size: snapshot.SizeOf(&spec)}
}

// detachResources lets a shallow copy's requests and limits be changed.
func detachResources(spec *corev1.PodSpec) {
	spec.InitContainers, spec.Containers = slices.Clone(spec.InitContainers), slices.Clone(spec.Containers)
	for container := range containers(spec) {
		r := &container.Resources
		r.Limits, r.Requests = maps.Clone(r.Limits), maps.Clone(r.Requests)
	}
}

// Charge returns what a pod of this shape takes from a quota, keyed as in its spec.hard
// and empty if it is out of scope, and the ceilings for which the pod sets no value.
func (c *Census) Charge(q *corev1.ResourceQuota, shape *snapshot.Shape) (charge corev1.ResourceList, unset []corev1.ResourceName) {
	charge = corev1.ResourceList{}
	for _, a := range c.chargesOf(q.Namespace, &shape.Spec, shape.Size) {
		if m := c.meters[a.index]; m.quota == q {
			charge[m.name] = m.quantity(a.n)
		}
	}
	for _, i := range c.metered[q.Namespace] {
		if m := c.meters[i]; m.quota == q && m.unsetIn(&shape.Spec) {
			unset = append(unset, m.name)
		}
	}
	return charge, unset
}
