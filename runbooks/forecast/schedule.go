package forecast

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// scheduler is a run's working memory for placing pods.
type scheduler struct {
	// tallies holds the survey for the pod being placed: one for each hard term, then one to spare.
	tallies []tally
	scratch []*headcount
	crowds  crowds
	// fresh lists the hosts that joined last, which are the emptiest.
	fresh []hostID
	// cursors says where the last search of each set ended.
	cursors    map[*hostSet]int
	vacancies  map[vacancyKey]*vacancies
	candidates []hostID
	scores     []score
	// bouncing is set once a pod that tolerates the cordon has had to wait.
	bouncing bool
}

func newScheduler() scheduler {
	return scheduler{
		crowds:  crowds{map[crowdKey]*headcount{}, map[*breed][]*headcount{}},
		cursors: map[*hostSet]int{}, vacancies: map[vacancyKey]*vacancies{},
	}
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
	if rep.barred || rep.cramped && int(rep.tried) == len(r.opened) {
		return clearance{host: nowhere}
	}
	peers := r.survey(next)
	// After a failure only a host that has gained room can help, unless peers have moved.
	hosts, retry := next.allowed.hosts, rep.tried >= 0 && rep.peers == peers
	if retry {
		hosts = r.opened[rep.tried:]
	}
	rep.tried, rep.peers, rep.cramped = int32(len(r.opened)), peers, false
	r.candidates = r.candidates[:0]
	if len(next.allowed.hosts) <= smallSet || next.toleratesCordon {
		r.gather(id, next, hosts, 0, len(hosts))
	} else if len(hosts) > 0 {
		if !retry {
			r.gather(id, next, r.fresh, r.random.IntN(len(r.fresh)+1), sample)
			r.cursors[next.allowed] = r.gather(id, next, hosts, r.cursors[next.allowed], sample)
		}
		if len(r.candidates) == 0 {
			rep.cramped = !r.searchVacancies(id, next)
		}
	}
	if len(r.candidates) > 0 {
		return clearance{host: r.best(next)}
	}
	return r.leastHarm(id, next, hosts)
}

// gather adds hosts that fit to the candidates, going round from start until it has
// tried so many that are up. It returns where it stopped.
func (r *run) gather(id podID, next *recipe, hosts []hostID, start, tries int) int {
	at := start
	for i := 0; i < len(hosts) && tries > 0; i++ {
		if at++; at >= len(hosts) {
			at = 0
		}
		if h := hosts[at]; r.up[h] && next.allowed.has[h] {
			tries--
			if rule, _ := r.misfit(id, next, h); rule == Fits {
				r.candidates = append(r.candidates, h)
			}
		}
	}
	return at
}

func (r *run) bind(id podID, h hostID) {
	if r.house(id, h); !slices.Contains(r.on[h], id) {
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
	if lack := r.lacks(h, k); lack != "" {
		return Resources, string(lack)
	}
	for i := range next.hard {
		if t := &r.tallies[i]; !t.admits(t.domain[h]) {
			return t.rule, t.key
		}
	}
	if len(k.ports) > 0 && r.portTaken(k.ports, h) {
		return HostPort, ""
	}
	return Fits, ""
}

// lacks names a resource of which the host has too little, or is "".
func (r *run) lacks(h hostID, k *cost) corev1.ResourceName {
	for i := range k.needs {
		if a := &k.needs[i]; a.index < 0 || r.free[a.index][h] < a.n {
			return a.name
		}
	}
	return ""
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
