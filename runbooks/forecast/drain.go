package forecast

import (
	"slices"
	"time"
)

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
			if r.draining[h].Evicted++; len(p.budgets) > 0 && r.replicas[id].phase == ready {
				if b := p.budgets[0]; len(p.budgets) > 1 && !r.spot || r.allowances[b.id].shut && r.allowances[b.id].spare() <= 0 {
					r.blame(h, b.Ref())
				}
			}
			r.remove(id, nil)
			moved = true
			for outrun && r.place() {
				continue
			}
		} else if len(p.budgets) == 1 && !paced[p.budgets[0]] {
			b := p.budgets[0]
			paced[b] = true
			delays[b] = Delay{Node: r.hosts[h].node.Name, Rounds: delays[b].Rounds + 1, Took: delays[b].Took + p.owner.startup}
		}
	}
	return moved
}

// remove deletes a replica's pod, by eviction or for a preemptor.
func (r *run) remove(id podID, preemptor *pod) {
	rep, p := &r.replicas[id], r.podOf(id)
	h, was := rep.host, rep.phase
	if r.house(id, nowhere); was != finished {
		r.leaving = append(r.leaving, tenancy{h, r.costNow(id)})
		r.charge(r.costNow(id), -1)
	}
	if was == finished || !p.replaced {
		r.enter(id, gone)
	} else {
		rep.displaced, rep.tried, rep.cramped = true, -1, false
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
