package forecast

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// successor is the pod that replaces one of a breed, as admission leaves it.
type successor struct {
	cost *cost
	// refusal is what admission will say whatever else happens, or nil.
	refusal *Wait
	hooks   []*hook
	// revised is a pod of another revision than the one that it replaces.
	revised, preempts bool

	bounds bounds
	// musts and wishes are its rules about other pods.
	musts, wishes []*term
	// disks are the single-attach claims that other pods use too.
	disks []disk
}

func (c *Census) successorOf(id podID) *successor {
	p := &c.pods[id]
	spec, revised := nextSpec(p)
	next := &successor{hooks: c.hooksFor(p.Pod, creation), revised: revised}
	next.cost, next.refusal = c.admitSpec(p, spec, revised)
	next.preempts = spec.PreemptionPolicy == nil || *spec.PreemptionPolicy != corev1.PreemptNever
	places, disks := c.volumesOf(p, spec)
	next.bounds, next.disks = boundsOf(spec, places), disks
	next.musts, next.wishes = c.termsOf(id, spec)
	return next
}

// recipe is how a successor is placed among the hosts of one upgrade.
type recipe struct {
	*successor
	*reach
	hard, soft []placed
	// fails is a new revision of which no pod has turned Ready.
	fails bool
}

func (c *Cluster) recipe(id podID) *recipe {
	b := c.pods[id].breed
	if c.recipes[b.id] == nil {
		next := b.next()
		reach := cached(c.reaches, next.bounds.key, func() *reach { return c.newReach(next.bounds.rules, next.bounds.volumes) })
		c.recipes[b.id] = &recipe{next, reach, c.lay(next.musts, reach), c.lay(next.wishes, reach), next.revised && c.revisionFails(b.owner)}
	}
	return c.recipes[b.id]
}

// nextSpec is the spec of a pod's replacement. The pod is the better guide, since it
// shows what webhooks add, unless a StatefulSet has moved on to another revision.
func nextSpec(p *pod) (spec *corev1.PodSpec, revised bool) {
	if set, ok := p.owner.Object.(*appsv1.StatefulSet); ok && set.Status.UpdateRevision != "" && set.Status.UpdateRevision != p.Labels[appsv1.StatefulSetRevisionLabel] {
		if u := set.Spec.UpdateStrategy.RollingUpdate; u == nil || u.Partition == nil || p.ordinal() >= int(*u.Partition) {
			spec = set.Spec.Template.Spec.DeepCopy()
			spec.Volumes = p.Shape.Spec.Volumes
			for container := range containers(spec) {
				fill(&container.Resources.Requests, container.Resources.Limits)
			}
			return spec, true
		}
	}
	spec = new(p.Shape.Spec)
	if p.owner.Template != nil {
		spec.NodeName = p.owner.Template.Spec.NodeName
	}
	return spec, false
}

func (c *Cluster) revisionFails(o *owner) (fails bool) {
	for _, p := range o.Pods {
		if p.Labels[appsv1.StatefulSetRevisionLabel] == o.Object.(*appsv1.StatefulSet).Status.UpdateRevision {
			if fails = c.failing(p); !fails {
				return false
			}
		}
	}
	return fails
}
