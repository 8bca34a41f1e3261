package forecast

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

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
		state: c.start.clone(), scheduler: scheduler{cursors: map[*hostSet]int{}}, result: result, random: rand.New(rand.NewPCG(seed, 0)),
		ceilings: make([]int64, len(c.meters)), excused: make([]bool, len(c.owners)),
	}
	for i, m := range c.meters {
		ceiling, edited := edits.Quotas[m.quota][m.name]
		if !edited {
			ceiling = m.quota.Spec.Hard[m.name]
		}
		r.ceilings[i] = units(m.of, ceiling)
	}
	for _, w := range c.snap.Workloads {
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
	r.noteWaits(stranded)
}

// join brings hosts up with their DaemonSet pods, and lets waiting pods have them.
func (r *run) join(hosts []hostID) {
	for _, h := range hosts {
		pattern := r.start.on[r.pattern[h]]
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
	slices.SortStableFunc(r.waiting, func(a, b podID) int { return cmp.Compare(r.costNow(b).priority, r.costNow(a).priority) })
	r.settle()
}

// retire cordons, drains and deletes hosts.
func (r *run) retire(hosts []hostID, surge bool) {
	step := Step{Nodes: make([]model.NodeDrain, len(hosts))}
	r.draining = make(map[hostID]*model.NodeDrain, len(hosts))
	for i, h := range hosts {
		n := r.hosts[h].node
		step.Nodes[i] = model.NodeDrain{Name: n.Name, Zone: n.Labels[corev1.LabelTopologyZone], Step: len(r.steps) + 1, Surge: surge}
		r.cordoned[h], r.draining[h] = true, &step.Nodes[i]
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

// drain evicts in rounds, each as many pods as the budgets allow, until the hosts are
// empty. It returns the longest that a budget made it wait.
func (r *run) drain(hosts []hostID) (held time.Duration) {
	delays := map[*budget]Delay{}
	var left []podID
	for {
		left = left[:0]
		for _, h := range hosts {
			for id := range r.residents(h) {
				if r.podOf(id).drained {
					left = append(left, id)
				}
			}
		}
		if len(left) == 0 {
			break
		}
		r.random.Shuffle(len(left), func(i, j int) { left[i], left[j] = left[j], left[i] })
		moved := r.evict(left, delays)
		// Replacements are scheduled while the old pods shut down, and again afterwards.
		moved = r.settle() || moved
		if r.sweep(); r.settle() || moved {
			continue
		}
		for _, id := range left {
			if !r.evictable(id) {
				r.stall(id)
			}
		}
	}
	for b, d := range delays {
		if !r.allowances[b.id].waived {
			if held = max(held, d.Took); d.Took > r.result.Delays[b.Budget].Took {
				r.result.Delays[b.Budget] = d
			}
		}
	}
	return held
}

// evict is one round. A budget that lets some pods go and holds others back adds a
// start-up to its delay.
func (r *run) evict(pods []podID, delays map[*budget]Delay) (moved bool) {
	paced := map[*budget]bool{}
	// The scheduler may outrun the drain, so that pods which were waiting get the room first.
	outrun := len(pods)+len(r.waiting) <= smallSet && r.random.IntN(2) == 0
	for _, id := range pods {
		p, h := r.podOf(id), r.replicas[id].host
		if r.evictable(id) {
			r.draining[h].Evicted++
			r.remove(id, nil)
			moved = true
			for outrun && r.place() {
				continue
			}
		} else if len(p.budgets) == 1 && !paced[p.budgets[0]] {
			b := p.budgets[0]
			paced[b] = true
			delays[b] = Delay{Node: r.hosts[h].node.Name, Rounds: delays[b].Rounds + 1, Took: delays[b].Took + Startup(p.Workload)}
		}
	}
	return moved
}

// remove deletes a replica's pod, by eviction or for a preemptor.
func (r *run) remove(id podID, preemptor *pod) {
	rep, p := &r.replicas[id], r.podOf(id)
	h, was := rep.host, rep.phase
	if rep.host = nowhere; was != finished {
		r.leaving = append(r.leaving, tenancy{h, r.costNow(id)})
		r.charge(r.costNow(id), -1)
	}
	if was == finished || !p.replaced {
		r.enter(id, gone)
	} else {
		rep.displaced, rep.tried = true, -1
		r.enter(id, wanted)
	}
	if was != ready || !p.drained || r.serving[p.owner.id] > 0 || r.excused[p.owner.id] {
		return
	}
	r.losses++
	if d := r.draining[h]; d != nil && !slices.Contains(d.Down, p.owner.Ref) {
		d.Down = append(d.Down, p.owner.Ref)
	}
	r.result.note(eventKey{lost, p.owner, 0}, func() *Frequency {
		loss := &Loss{Pod: p.Pod, Node: r.hosts[h].node.Name}
		if preemptor != nil {
			loss.Preemptor = preemptor.Pod
		}
		r.result.Losses = append(r.result.Losses, loss)
		return &loss.Frequency
	})
}

// sweep frees the room of the pods that have been removed.
func (r *run) sweep() {
	for _, t := range r.leaving {
		if r.occupy(t.host, t.cost, -1); !r.cordoned[t.host] || r.bouncing {
			r.opened = append(r.opened, t.host)
		}
	}
	r.leaving = r.leaving[:0]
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
