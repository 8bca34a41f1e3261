package forecast

import (
	"cmp"
	"slices"
)

// clearance is a host, with the pods that must be preempted to make room on it.
type clearance struct {
	host    hostID
	victims []podID
	// breaking counts the first victims, which budgets protect.
	breaking int
	// highest and total are of the victims' priorities.
	highest int32
	total   int64
}

func (c clearance) compare(o clearance) int {
	return cmp.Or(c.breaking-o.breaking, cmp.Compare(c.highest, o.highest), len(c.victims)-len(o.victims), cmp.Compare(c.total, o.total))
}

// leastHarm finds the host where preemption does least harm. Like the scheduler, it
// spares budgets only if it can.
func (r *run) leastHarm(id podID, next *recipe, hosts []hostID) clearance {
	var ways []clearance
	if next.preempts && r.costNow(id).priority > r.lowest && len(hosts) > 0 {
		for i, start := 0, r.random.IntN(len(hosts)); i < len(hosts) && len(ways) < 2*sample; i++ {
			if h := hosts[(start+i)%len(hosts)]; r.up[h] && next.allowed.has[h] && !r.cordoned[h] {
				if way := r.clear(id, next, h); len(way.victims) > 0 {
					ways = append(ways, way)
				}
			}
		}
	}
	if len(ways) == 0 {
		return clearance{host: nowhere}
	}
	return slices.MinFunc(ways, clearance.compare)
}

// preempt deletes the victims, and frees their room at once.
func (r *run) preempt(id podID, way clearance) {
	by, added, held := r.podOf(id), r.replicas[id].added, len(r.leaving)
	for i, victim := range way.victims {
		if p, breaks := r.podOf(victim), i < way.breaking; r.replicas[victim].phase == ready && !r.excused[by.owner.id] {
			r.result.note(eventKey{preempted, p.owner, int(one(breaks) + 2*one(added))}, func() *Frequency {
				event := &Preemption{Victim: p.Pod, By: by.Pod, Node: r.hosts[way.host].node.Name, Breaks: breaks, Added: added}
				r.result.Preemptions = append(r.result.Preemptions, event)
				return &event.Frequency
			})
		}
		r.excused[r.podOf(victim).owner.id] = r.excused[r.podOf(victim).owner.id] || r.excused[by.owner.id]
		r.remove(victim, by)
	}
	for _, t := range r.leaving[held:] {
		r.occupy(t.host, t.cost, -1)
	}
	r.leaving, r.opened = r.leaving[:held], append(r.opened, way.host)
}

// clear finds the fewest victims on a host: it lifts out every pod of lower priority,
// then puts back those that it can, protected and important ones first.
func (r *run) clear(id podID, next *recipe, h hostID) clearance {
	way := clearance{host: h}
	var lower []podID
	for other := range r.residents(h) {
		if r.replicas[other].phase != finished && r.costNow(other).priority < r.costNow(id).priority {
			lower = append(lower, other)
		}
	}
	lift := func(other podID) {
		r.house(other, nowhere)
		r.occupy(h, r.costNow(other), -1)
	}
	putBack := func(other podID) {
		r.house(other, h)
		r.occupy(h, r.costNow(other), 1)
	}
	fits := func() bool {
		r.survey(next)
		rule, _ := r.misfit(id, next, h)
		return rule == Fits
	}
	for _, other := range lower {
		lift(other)
	}
	if len(lower) > 0 && fits() {
		slices.SortStableFunc(lower, func(a, b podID) int { return cmp.Compare(r.costNow(b).priority, r.costNow(a).priority) })
		protected, rest := r.byProtection(lower)
		for i, other := range slices.Concat(protected, rest) {
			if putBack(other); fits() {
				continue
			}
			lift(other)
			priority := r.costNow(other).priority
			if way.victims = append(way.victims, other); len(way.victims) == 1 || priority > way.highest {
				way.highest = priority
			}
			way.total += int64(priority)
			way.breaking += int(one(i < len(protected)))
		}
		lower = way.victims
	}
	for _, other := range lower {
		putBack(other)
	}
	return way
}

// byProtection parts pods into those whose budgets would run out, taken in order, and the rest.
func (r *run) byProtection(pods []podID) (protected, rest []podID) {
	spent := map[*budget]int32{}
	for _, id := range pods {
		breaks := false
		for _, b := range r.podOf(id).budgets {
			spent[b]++
			breaks = breaks || spent[b] > r.allowances[b.id].spare()
		}
		if breaks {
			protected = append(protected, id)
		} else {
			rest = append(rest, id)
		}
	}
	return protected, rest
}
