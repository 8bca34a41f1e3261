package forecast

import "slices"

// tally counts a term's pods by domain.
type tally struct {
	*placed
	count []int32
	// occupied lists the domains whose count is above zero.
	occupied []int32
	// least is the lowest count among the domains in scope.
	least int32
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
func (r *run) survey(next *recipe) (digest uint32) {
	for i := range next.hard {
		digest = digest*31 + r.count(i, &next.hard[i])
	}
	return digest
}

// count fills the nth tally.
func (r *run) count(nth int, of *placed) (digest uint32) {
	if nth == len(r.tallies) {
		r.tallies = append(r.tallies, tally{count: make([]int32, len(r.hosts))})
	}
	t := &r.tallies[nth]
	for _, d := range t.occupied {
		t.count[d] = 0
	}
	t.placed, t.occupied = of, t.occupied[:0]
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

func (r *run) counts(t *placed, h hostID) bool {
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
		} else if slices.ContainsFunc(hosts, func(h hostID) bool { return r.counts(t.placed, h) }) {
			return 0
		}
	}
	return least
}
