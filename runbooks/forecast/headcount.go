package forecast

import "slices"

// headcount is how many of a group's pods each domain holds.
type headcount struct {
	of    *placed
	count []int32
	// occupied is how many domains hold any, and touched lists all that ever did.
	occupied int32
	touched  []int32
	// digest is the same whenever the counts are.
	digest uint32
}

// crowd is the size of group that is too large to count afresh for each pod. A rule's
// count is then kept up as pods move, and a preference is passed over.
const crowd = 256

// crowds holds the headcounts that are kept up, by what they count and by whom.
type crowds struct {
	byKey   map[crowdKey]*headcount
	byBreed map[*breed][]*headcount
}

type crowdKey struct {
	// pods stands for the list that it starts.
	pods *podID
	*topology
	scope         *hostSet
	skipsCordoned bool
}

func (r *run) add(c *headcount, h hostID, n int32) {
	if h == nowhere || !r.counts(c.of, h) || c.of.domain[h] < 0 {
		return
	}
	d := c.of.domain[h]
	if c.count[d] == 0 {
		c.touched = append(c.touched, d)
	}
	c.occupied += one(c.count[d] == 0) - one(c.count[d]+n == 0)
	c.count[d] += n
	mixed := uint32(d+1) * 2654435761
	c.digest += uint32(n) * (mixed ^ mixed>>15) * 2246822519
}

func (r *run) recount(c *headcount, of *placed) {
	for _, d := range c.touched {
		c.count[d] = 0
	}
	c.of, c.occupied, c.touched, c.digest = of, 0, c.touched[:0], 0
	for id := range r.each(of.pods) {
		if rep := &r.replicas[id]; rep.phase != finished {
			r.add(c, rep.host, 1)
		}
	}
}

// standing returns a crowd's headcount, which house keeps up from then on.
func (r *run) standing(of *placed) *headcount {
	return cached(r.crowds.byKey, crowdKey{&of.pods[0], of.topology, of.scope, of.skipsCordoned}, func() *headcount {
		c := &headcount{count: make([]int32, of.domains)}
		r.recount(c, of)
		for _, id := range of.pods {
			if b := r.pods[id].breed; b.first == id {
				r.crowds.byBreed[b] = append(r.crowds.byBreed[b], c)
			}
		}
		return c
	})
}

// house moves a replica to a host, or to nowhere.
func (r *run) house(id podID, h hostID) {
	rep := &r.replicas[id]
	if len(r.crowds.byBreed) > 0 && rep.phase != finished {
		for _, c := range r.crowds.byBreed[r.podOf(id).breed] {
			r.add(c, rep.host, -1)
			r.add(c, h, 1)
		}
	}
	rep.host = h
}

// cordon shuts a host, whose pods some spreads then cease to count.
func (r *run) cordon(h hostID) {
	residents := slices.Collect(r.residents(h))
	for _, id := range residents {
		r.house(id, nowhere)
	}
	r.cordoned[h] = true
	for _, id := range residents {
		r.house(id, h)
	}
}
