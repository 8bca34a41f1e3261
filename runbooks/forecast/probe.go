package forecast

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/snapshot"
)

// Refusals says why the Eviction API would refuse these pods, once those that are
// starting are Ready.
func (c *Cluster) Refusals(pods ...*snapshot.Pod) []*Stall {
	r := c.newRun(newResult(), Edits{}, 0)
	r.settle()
	for _, p := range pods {
		if id := c.idOf(p); p.Drainable() && !r.evictable(id) {
			r.stall(id)
		}
	}
	r.result.finish(r)
	return r.result.Stalls
}

// Replace supposes that the pod's node were cordoned and the pod gone; a pod with no
// node is only scheduled. It returns what the replacement waits for, if anything,
// and whom it preempts.
func (c *Cluster) Replace(p *snapshot.Pod) (*Wait, []*Preemption) {
	r, id := c.newRun(newResult(), Edits{}, 0), c.idOf(p)
	r.waiting, r.replicas[id].queued = nil, false
	if h := r.replicas[id].host; h != nowhere {
		r.cordon(h)
		r.remove(id, nil)
		r.sweep()
	} else if r.replicas[id].phase.waits() {
		r.waiting = []podID{id}
	}
	if r.settle(); r.replicas[id].phase.waits() {
		return r.explain(id), nil
	}
	return nil, r.result.Preemptions
}

// Place says where one more pod like p would go, whatever admission says, and whom it
// would preempt. If there is no such node it says why. It copies nothing, and so is cheap.
func (c *Cluster) Place(p *snapshot.Pod) (node string, victims []*snapshot.Pod, misfits []Misfit) {
	r := c.idle()
	like := c.idOf(p)
	id := r.copyOf(like)
	defer func() { r.replicas[like].twin, r.replicas = r.replicas[id].twin, r.replicas[:id] }()
	r.replicas[id].renewed = true
	way := r.choose(id)
	if way.host == nowhere {
		return "", nil, r.misfits(id)
	}
	for _, victim := range way.victims {
		victims = append(victims, r.podOf(victim).Pod)
	}
	return c.hosts[way.host].node.Name, victims, nil
}

// FitsNew returns the rule that would keep a pod off a new node like this one, which
// has only DaemonSet pods: Selector, Taint, Volume, Resources, or else Fits.
func (c *Cluster) FitsNew(p *snapshot.Pod, like *snapshot.Node) Rule {
	id, h := c.idOf(p), c.byName[like.Name]
	if rule := c.recipe(id).excludes(h); rule != Fits {
		return rule
	}
	for _, a := range c.pods[id].cost.needs {
		free := offered(like, a.name)
		for _, other := range like.Pods {
			if !other.Drainable() {
				free -= units(a.name, other.Shape.Requests[a.name]) + int64(one(a.name == corev1.ResourcePods))
			}
		}
		if free < a.n {
			return Resources
		}
	}
	return Fits
}

func (c *Cluster) idle() *run {
	if c.still == nil {
		c.still = c.newRun(newResult(), Edits{}, 0)
	}
	return c.still
}
