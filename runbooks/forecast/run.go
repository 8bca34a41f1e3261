package forecast

import (
	"cmp"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/model"
)

// run is one replay.
type run struct {
	state
	scheduler
	result *Result
	random *rand.Rand

	// ceilings and demand are by meter. The second is worked out when first needed.
	ceilings, demand []int64
	// excused is by owner: those that have stalled a drain.
	excused []bool
	// leaving is the room that evicted pods hold until they have shut down.
	leaving  []tenancy
	draining map[hostID]*model.NodeDrain

	// Races go one way or the other for a whole run. In a hasty one a drain begins before
	// the pods on a new node have started. In another, controllers that were refused are
	// backing off, so the newest request gets the quota.
	hasty, newestFirst bool

	steps          []Step
	stalls, losses int
}

type tenancy struct {
	host hostID
	cost *cost
}

// maxBounces is how often a replacement may land on the cordoned node before that
// is taken to be where it will always go.
const maxBounces = 8

func (c *Cluster) newRun(result *Result, edits Edits, seed uint64) *run {
	r := &run{
		state: c.start.clone(), scheduler: newScheduler(), result: result, random: rand.New(rand.NewPCG(seed, 0)),
		ceilings: make([]int64, len(c.meters)), excused: make([]bool, len(c.owners)),
	}
	r.hasty, r.newestFirst = r.random.IntN(3) == 0, r.random.IntN(2) == 0
	for i, m := range c.meters {
		ceiling, edited := edits.Quotas[m.quota][m.name]
		if !edited {
			ceiling = m.quota.Spec.Hard[m.name]
		}
		r.ceilings[i] = units(m.of, ceiling)
	}
	for _, w := range c.Snap.Workloads {
		replicas, edited := edits.Replicas[w]
		if !edited {
			continue
		}
		added := r.grow(c.owners[w], replicas)
		for _, id := range added {
			r.replicas[id].added = true
		}
		if len(added) > 0 {
			for _, b := range r.podOf(added[0]).budgets {
				r.allowances[b.id].scale += int32(replicas) - *w.Replicas
				r.allowances[b.id].set(&b.Spec)
			}
		}
	}
	for _, b := range c.budgets {
		if spec, edited := edits.Budgets[b.Budget]; edited {
			r.allowances[b.id].set(&spec)
		}
	}
	return r
}

// upgrade surges, drains and reimages each batch of nodes, then drains the surge nodes.
func (r *run) upgrade(order []hostID, zone, surge int) {
	unavailable := 0
	if surge == 0 {
		surge, unavailable = r.maxSurge, r.maxUnavailable
	}
	r.settle()
	r.join(r.away)
	r.settle()
	r.noteWaits(notAdded)

	// A scale set deals new VMs out over its zones, from one that nobody can predict.
	var extra []hostID
	for i := range min(surge, len(order)) - len(r.surged) {
		extra = append(extra, r.surge[(zone+i)%len(r.surge)][i])
	}
	r.join(extra)
	for batch := range slices.Chunk(order, max(surge+unavailable, 1)) {
		r.retire(batch, false)
		back := make([]hostID, len(batch))
		for i, h := range batch {
			back[i] = r.reimaged[h]
		}
		r.join(back)
	}
	if extra = append(extra, r.surged...); len(extra) > 0 {
		r.retire(extra, true)
	}
	r.settle()
	r.noteWaits(stranded)
}

// join brings hosts up with their DaemonSet pods, and lets waiting pods have them.
func (r *run) join(hosts []hostID) {
	for _, h := range hosts {
		pattern := r.start.on[r.byName[r.hosts[h].like.Name]]
		r.up[h], r.opened, r.on[h] = true, append(r.opened, h), make([]podID, 0, len(pattern)+8)
		for _, like := range pattern {
			p := &r.pods[like]
			if !p.drained && !p.Finished() && labels.ValidatedSetSelector(p.Shape.Spec.NodeSelector).Matches(labels.Set(r.hosts[h].node.Labels)) {
				r.charge(p.cost, 1)
				r.bind(r.copyOf(like), h)
			}
		}
	}
	r.fresh = append(r.fresh[max(len(r.fresh)-len(hosts), 0):], hosts...)
	// Each retry sends a pod to the back of the scheduler's queue, so any of its priority may be first.
	r.random.Shuffle(len(r.waiting), func(i, j int) { r.waiting[i], r.waiting[j] = r.waiting[j], r.waiting[i] })
	slices.SortStableFunc(r.waiting, func(a, b podID) int { return cmp.Compare(r.costNow(b).priority, r.costNow(a).priority) })
	if r.place(); !r.hasty {
		r.settle()
	}
}

// retire cordons, drains and deletes hosts.
func (r *run) retire(hosts []hostID, surge bool) {
	step := Step{Nodes: make([]model.NodeDrain, len(hosts))}
	r.draining = make(map[hostID]*model.NodeDrain, len(hosts))
	for i, h := range hosts {
		n := r.hosts[h].node
		step.Nodes[i] = model.NodeDrain{Name: n.Name, Zone: n.Labels[corev1.LabelTopologyZone], Step: len(r.steps) + 1, Surge: surge}
		r.draining[h] = &step.Nodes[i]
		r.cordon(h)
	}
	step.Held = r.drain(hosts)
	r.steps = append(r.steps, step)
	r.noteWaits(waited)
	for _, h := range hosts {
		for id := range r.residents(h) {
			r.remove(id, nil)
		}
		r.up[h] = false
	}
	r.leaving, r.draining = r.leaving[:0], nil
	r.settle()
}

// settle lets the controllers, the scheduler and the kubelets do all that they can,
// and reports whether that was anything.
func (r *run) settle() (changed bool) {
	for again := true; again; changed = changed || again {
		again = r.place()
		r.waiting = slices.DeleteFunc(r.waiting, func(id podID) bool {
			rep := &r.replicas[id]
			if rep.phase == starting && r.diskInUse(id) == nil {
				r.enter(id, ready)
				again = true
			}
			rep.queued = rep.phase.waits()
			return !rep.queued
		})
	}
	return changed
}

// place is one pass of the controllers and the scheduler over the waiting replicas.
func (r *run) place() (changed bool) {
	for i := len(r.waiting) - 1; i >= 0 && r.newestFirst; i-- {
		if id := r.waiting[i]; r.replicas[id].phase == wanted && r.admit(id) {
			changed = true
		}
	}
	for i := 0; i < len(r.waiting); i++ { // Preemption adds to the list.
		id := r.waiting[i]
		if r.replicas[id].phase == wanted && r.admit(id) {
			changed = true
		}
		if r.replicas[id].phase == pending && r.schedule(id) {
			changed = true
		}
	}
	return changed
}
