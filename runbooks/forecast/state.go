package forecast

import (
	"iter"
	"slices"
)

// phase is how far a replica has got.
type phase uint8

const (
	gone phase = iota
	finished
	// wanted is a pod that its controller has yet to create.
	wanted
	pending
	starting
	broken
	ready
)

func (p phase) waits() bool { return p >= wanted && p <= starting }

// replica is a seat that one pod holds, then its replacement. Labels stay with the
// seat, so what selectors match is worked out once.
type replica struct {
	// pod is the snapshot's pod that this is, replaces or copies.
	pod podID
	// twin is the next replica that copies the same pod.
	twin podID
	host hostID
	// tried is how much of state.opened the scheduler has seen for this replica, or -1
	// for nothing; peers sums up where its peers were then.
	tried int32
	peers uint32

	phase phase
	// renewed is a pod made from the recipe. A failing one never turns Ready.
	renewed, failing, queued bool
	// displaced is a replica that was running, and added one that Edits asked for.
	// noted is one whose wait has been recorded.
	displaced, added, noted bool
	// barred is a Pending pod that some rule outside the replay keeps off every node.
	barred bool
	// cramped is a pod that no host had the resources for, wherever its peers were.
	cramped bool
	// bounces counts how often in a row it has landed on a node being drained.
	bounces uint8
}

// state is all that a replay changes.
type state struct {
	*Cluster
	replicas []replica
	waiting  []podID

	// These are by host. free is by resource first. on may list pods that have left.
	up, cordoned []bool
	free         [][]int64
	load         [][2]float32
	on           [][]podID
	// opened lists the hosts that have gained room, in order.
	opened []hostID

	allowances []allowance
	// used is by meter, and serving counts Ready pods by owner.
	used    []int64
	serving []int32
}

// present is the cluster as the snapshot shows it.
func (c *Cluster) present() state {
	n := len(c.hosts)
	s := state{
		Cluster: c, replicas: make([]replica, len(c.pods)),
		up: make([]bool, n), cordoned: make([]bool, n), free: make([][]int64, len(c.resources)), load: make([][2]float32, n), on: make([][]podID, n),
		allowances: make([]allowance, len(c.budgets)), used: make([]int64, len(c.meters)), serving: make([]int32, len(c.owners)),
	}
	for name, i := range c.resources {
		s.free[i] = make([]int64, n)
		for h, host := range c.hosts {
			s.free[i][h] = offered(host.like, name)
		}
	}
	for h, node := range c.Snap.Nodes {
		s.up[h], s.cordoned[h], s.on[h] = true, node.Cordoned(), make([]podID, 0, len(node.Pods))
	}
	for i, b := range c.budgets {
		s.allowances[i] = c.allowanceOf(b)
	}
	for id := range c.pods {
		s.seat(podID(id))
	}
	for _, w := range c.Snap.Workloads {
		if o := c.owners[w]; o != nil && w.Replicas != nil && o.live < int(*w.Replicas) {
			s.grow(o, int(*w.Replicas))
		}
	}
	return s
}

// seat gives one of the snapshot's pods its replica.
func (s *state) seat(id podID) {
	p, rep := &s.pods[id], &s.replicas[id]
	*rep = replica{pod: id, twin: nobody, host: nowhere, tried: -1, failing: s.failing(p.Pod)}
	h, bound := s.byName[p.Node]
	switch {
	case p.Terminating():
		if p.keepsName() && !p.Finished() && (p.owner.Replicas == nil || p.owner.live < int(*p.owner.Replicas)) {
			rep.displaced = true
			s.enter(id, wanted)
		}
		return
	case !bound && !p.drained:
		return
	case p.Finished():
		s.enter(id, finished)
	case p.Node == "":
		s.enter(id, pending)
	case p.Ready:
		s.enter(id, ready)
	default:
		s.enter(id, starting)
	}
	for _, a := range p.cost.charges {
		if !p.Finished() || a.name == "count/pods" {
			s.used[a.index] += a.n
		}
	}
	if bound {
		if rep.host, s.on[h] = h, append(s.on[h], id); !p.Finished() {
			s.occupy(h, p.cost, 1)
		}
	}
}

// grow makes the owner want so many replicas, and returns those that it adds.
func (s *state) grow(o *owner, replicas int) (added []podID) {
	// The pod to copy is a plain one: no leader with a budget of its own, and not failing.
	oddness := func(id podID) int {
		return len(s.pods[id].budgets) + int(100*one(s.replicas[id].failing)+1000*one(s.replicas[id].phase < wanted))
	}
	like := slices.MinFunc(o.pods, func(a, b podID) int { return oddness(a) - oddness(b) })
	for id := range s.each(o.pods) {
		replicas -= int(one(s.replicas[id].phase >= wanted))
	}
	// More than a cluster can hold would only take time.
	for range min(replicas, len(s.pods)+100) {
		added = append(added, s.copyOf(like))
		s.enter(added[len(added)-1], wanted)
	}
	return added
}

func (s *state) copyOf(like podID) podID {
	id := podID(len(s.replicas))
	s.replicas = append(s.replicas, replica{pod: like, twin: s.replicas[like].twin, host: nowhere, tried: -1, failing: s.replicas[like].failing})
	s.replicas[like].twin = id
	return id
}

// each yields the replicas of some of the snapshot's pods, copies included.
func (s *state) each(pods []podID) iter.Seq[podID] {
	return func(yield func(podID) bool) {
		for _, id := range pods {
			for ; id != nobody; id = s.replicas[id].twin {
				if !yield(id) {
					return
				}
			}
		}
	}
}

// residents yields the replicas on a host.
func (s *state) residents(h hostID) iter.Seq[podID] {
	return func(yield func(podID) bool) {
		for _, id := range s.on[h] {
			if s.replicas[id].host == h && !yield(id) {
				return
			}
		}
	}
}

func (s *state) podOf(id podID) *pod { return &s.pods[s.replicas[id].pod] }

func (s *state) recipeOf(id podID) *recipe { return s.recipe(s.replicas[id].pod) }

func (s *state) costNow(id podID) *cost {
	if s.replicas[id].renewed {
		return s.recipeOf(id).cost
	}
	return s.podOf(id).cost
}

// enter moves a replica to a phase, and keeps the counts and the queue in step.
func (s *state) enter(id podID, to phase) {
	rep, p := &s.replicas[id], s.podOf(id)
	if to == starting && rep.failing {
		to = broken
	}
	healthy, exists := one(to == ready)-one(rep.phase == ready), one(to != gone)-one(rep.phase != gone)
	rep.phase = to
	s.serving[p.owner.id] += healthy
	for _, b := range p.budgets {
		if s.allowances[b.id].healthy += healthy; exists != 0 && b.unscaled(p) {
			s.allowances[b.id].unscaled += exists
		}
	}
	if to.waits() && !rep.queued {
		rep.queued, s.waiting = true, append(s.waiting, id)
	}
}

func one(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

// occupy takes room on a host or, with a sign of -1, gives it back.
func (s *state) occupy(h hostID, k *cost, sign int64) {
	for _, a := range k.needs {
		if a.index >= 0 {
			s.free[a.index][h] -= sign * a.n
		}
	}
	s.load[h][0] += float32(sign) * k.load[0]
	s.load[h][1] += float32(sign) * k.load[1]
}

func (s *state) charge(k *cost, sign int64) {
	for _, a := range k.charges {
		s.used[a.index] += sign * a.n
	}
}

// clone copies what a replay will change. The lists in on are shared until they grow.
func (s *state) clone() state {
	c := *s
	c.replicas = append(make([]replica, 0, len(s.replicas)+16*(len(s.hosts)-len(s.byName))), s.replicas...)
	c.waiting, c.up, c.cordoned, c.load = slices.Clone(s.waiting), slices.Clone(s.up), slices.Clone(s.cordoned), slices.Clone(s.load)
	c.allowances, c.used, c.serving = slices.Clone(s.allowances), slices.Clone(s.used), slices.Clone(s.serving)
	c.free, c.on = slices.Clone(s.free), slices.Clone(s.on)
	for i := range c.free {
		c.free[i] = slices.Clone(c.free[i])
	}
	for h := range c.on {
		c.on[h] = slices.Clip(c.on[h])
	}
	return c
}
