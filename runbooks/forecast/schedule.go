package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// scheduler is a run's working memory for placing pods.
type scheduler struct {
	// tallies holds the survey for the pod being placed, and its first hard are rules.
	tallies []tally
	hard    int
	// fresh lists the hosts that joined last, which are the emptiest.
	fresh []hostID
	// cursors says where the last search of each set ended.
	cursors    map[*hostSet]int
	candidates []hostID
	scores     []score
	// bouncing is set once a pod that tolerates the cordon has had to wait.
	bouncing bool
}

// tally counts a term's pods by domain.
type tally struct {
	*term
	count []int32
	// occupied lists the domains whose count is above zero.
	occupied []int32
	// least is the lowest count among the domains in scope.
	least int32
}

const (
	// In a set of up to smallSet hosts every one is scored. In a larger one, as in the
	// real scheduler, only a sample is: some new hosts and some of the rest.
	smallSet = 64
	sample   = 4
)

// trustScheduler bars the pods that the real scheduler has turned down although the replay
// would place them. In the middle of an upgrade such a verdict is often just stale.
func (c *Cluster) trustScheduler() {
	for _, id := range c.start.waiting {
		if c.start.replicas[id].phase == pending && c.pods[id].Unschedulable != "" && !c.underway {
			way := c.idle().choose(id)
			c.start.replicas[id].barred = way.host != nowhere && len(way.victims) == 0
		}
	}
}

// schedule binds a pending replica, preempting others if it must and may.
func (r *run) schedule(id podID) bool {
	way := r.choose(id)
	if way.host == nowhere {
		r.bouncing = r.bouncing || r.recipeOf(id).toleratesCordon
		return false
	}
	if len(way.victims) > 0 {
		r.preempt(id, way)
	}
	rep := &r.replicas[id]
	if rep.bounces++; !r.cordoned[way.host] {
		rep.bounces = 0
	}
	r.bind(id, way.host)
	return true
}

// choose finds a replica a host, or nowhere.
func (r *run) choose(id podID) clearance {
	rep, next := &r.replicas[id], r.recipeOf(id)
	if rep.barred {
		return clearance{host: nowhere}
	}
	peers := r.survey(id, next)
	// After a failure only a host that has gained room can help, unless peers have moved.
	hosts, retry := next.allowed.hosts, rep.tried >= 0 && rep.peers == peers
	if retry {
		hosts = r.opened[rep.tried:]
	}
	rep.tried, rep.peers = int32(len(r.opened)), peers
	r.candidates = r.candidates[:0]
	if retry || len(hosts) <= smallSet {
		r.gather(id, next, hosts, 0, len(hosts))
	} else {
		r.gather(id, next, r.fresh, r.random.IntN(len(r.fresh)+1), sample)
		r.cursors[next.allowed] = r.gather(id, next, hosts, r.cursors[next.allowed], sample)
	}
	if len(r.candidates) > 0 {
		return clearance{host: r.best(next)}
	}
	return r.leastHarm(id, next, hosts)
}

// gather adds hosts that fit to the candidates, going round from start. Once there
// is a candidate it stops after so many hosts that are up. It returns where it stopped.
func (r *run) gather(id podID, next *recipe, hosts []hostID, start, enough int) int {
	at := start
	for range hosts {
		if enough <= 0 && len(r.candidates) > 0 {
			break
		}
		if at++; at >= len(hosts) {
			at = 0
		}
		if h := hosts[at]; r.up[h] && next.allowed.has[h] {
			enough--
			if rule, _ := r.misfit(id, next, h); rule == Fits {
				r.candidates = append(r.candidates, h)
			}
		}
	}
	return at
}

func (r *run) bind(id podID, h hostID) {
	if r.replicas[id].host = h; !slices.Contains(r.on[h], id) {
		r.on[h] = append(r.on[h], id)
	}
	r.occupy(h, r.costNow(id), 1)
	r.enter(id, starting)
}

// misfit returns the first rule that keeps the replica off a host, given its survey.
func (r *run) misfit(id podID, next *recipe, h hostID) (Rule, string) {
	if r.cordoned[h] && (!next.toleratesCordon || r.excused[r.podOf(id).owner.id]) {
		return Cordon, ""
	}
	if rule := next.excludes(h); rule != Fits {
		return rule, ""
	}
	k := next.cost
	if !r.replicas[id].renewed {
		k = r.podOf(id).cost
	}
	for i := range k.needs {
		if a := &k.needs[i]; a.index < 0 || r.free[a.index][h] < a.n {
			return Resources, string(a.name)
		}
	}
	for i := range r.hard {
		if t := &r.tallies[i]; !t.admits(t.domain[h]) {
			return t.rule, t.key
		}
	}
	if len(k.ports) > 0 && r.portTaken(k.ports, h) {
		return HostPort, ""
	}
	return Fits, ""
}

func (r *run) portTaken(ports []corev1.ContainerPort, h hostID) bool {
	anywhere := func(ip string) bool { return ip == "" || ip == "0.0.0.0" }
	for other := range r.residents(h) {
		for _, b := range r.costNow(other).ports {
			if r.replicas[other].phase != finished && slices.ContainsFunc(ports, func(a corev1.ContainerPort) bool {
				return a.HostPort == b.HostPort && a.Protocol == b.Protocol && (a.HostIP == b.HostIP || anywhere(a.HostIP) || anywhere(b.HostIP))
			}) {
				return true
			}
		}
	}
	return false
}

func (t *tally) admits(domain int32) bool {
	switch {
	case domain < 0:
		return t.rule == AntiAffinity
	case t.rule == AntiAffinity:
		return t.count[domain] == 0
	case t.rule == Affinity: // The first of a group that wants to be together may go anywhere.
		return t.count[domain] > 0 || t.self && len(t.occupied) == 0
	}
	return t.count[domain]+one(t.self)-t.least <= t.maxSkew
}

// survey counts the pods that a replica's hard rules are about, and returns a digest.
func (r *run) survey(id podID, next *recipe) (digest uint32) {
	r.hard = 0
	for _, terms := range [2][]*term{next.hard, r.podOf(id).averse} {
		for _, t := range terms {
			digest = digest*31 + r.count(r.hard, t)
			r.hard++
		}
	}
	return digest
}

// count fills the nth tally.
func (r *run) count(nth int, of *term) (digest uint32) {
	if nth == len(r.tallies) {
		r.tallies = append(r.tallies, tally{count: make([]int32, len(r.hosts))})
	}
	t := &r.tallies[nth]
	for _, d := range t.occupied {
		t.count[d] = 0
	}
	t.term, t.occupied = of, t.occupied[:0]
	for id := range r.each(of.pods) {
		rep := &r.replicas[id]
		if rep.phase < starting || rep.host == nowhere || of.scope != nil && !r.counts(of, rep.host) {
			continue
		}
		if d := of.domain[rep.host]; d >= 0 {
			if t.count[d]++; t.count[d] == 1 {
				t.occupied = append(t.occupied, d)
			}
			digest = digest*16777619 + uint32(d) + 1
		}
	}
	if of.scope != nil {
		t.least = r.least(t)
		digest += uint32(t.least) << 16
	}
	return digest
}

func (r *run) counts(t *term, h hostID) bool {
	return t.scope.has[h] && r.up[h] && (!t.skipsCordoned || !r.cordoned[h])
}

func (r *run) least(t *tally) int32 {
	if len(t.occupied) == 0 || len(t.occupied) < int(t.minDomains) {
		return 0
	}
	least := t.count[t.occupied[0]]
	for _, hosts := range t.scope.by(t.topology) {
		if n := t.count[t.domain[hosts[0]]]; n > 0 {
			least = min(least, n)
		} else if slices.ContainsFunc(hosts, func(h hostID) bool { return r.counts(t.term, h) }) {
			return 0
		}
	}
	return least
}
