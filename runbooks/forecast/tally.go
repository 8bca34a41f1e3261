package forecast

import (
	"math"
	"slices"
)

// tally is a term with its pods counted by domain.
type tally struct {
	*placed
	*headcount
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
		return t.count[domain] > 0 || t.self && t.occupied == 0
	}
	return t.count[domain]+one(t.self)-t.least <= t.maxSkew
}

// survey counts the pods that a replica's hard rules are about, and returns a digest.
func (r *run) survey(next *recipe) (digest uint32) {
	for i := range next.hard {
		t := r.count(i, &next.hard[i])
		digest = digest*31 + t.digest + uint32(t.least)<<16
	}
	return digest
}

// count fills the nth tally.
func (r *run) count(nth int, of *placed) *tally {
	if nth == len(r.tallies) {
		r.tallies, r.scratch = append(r.tallies, tally{}), append(r.scratch, &headcount{count: make([]int32, len(r.hosts))})
	}
	t := &r.tallies[nth]
	if *t = (tally{placed: of, headcount: r.scratch[nth]}); len(of.pods) > crowd {
		t.headcount = r.standing(of)
	} else {
		r.recount(t.headcount, of)
	}
	if of.scope != nil {
		t.least = r.least(t)
	}
	return t
}

func (r *run) counts(t *placed, h hostID) bool {
	return t.scope == nil || t.scope.has[h] && r.up[h] && (!t.skipsCordoned || !r.cordoned[h])
}

func (r *run) least(t *tally) int32 {
	if t.occupied == 0 || t.occupied < t.minDomains {
		return 0
	}
	least := int32(math.MaxInt32)
	for _, hosts := range t.scope.by(t.topology) {
		if n := t.count[t.domain[hosts[0]]]; n > 0 {
			least = min(least, n)
		} else if slices.ContainsFunc(hosts, func(h hostID) bool { return r.counts(t.placed, h) }) {
			return 0
		}
	}
	return least
}
