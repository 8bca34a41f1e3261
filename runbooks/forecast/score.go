package forecast

import "math"

// score is a candidate's raw marks from the scheduler's default plugins.
type score struct {
	room, crowding, company, liked, disliked float32
}

// best scores the candidates with the default scheduler's plugins and weights. Ties
// are broken at random, as there.
func (r *run) best(next *recipe) hostID {
	if len(r.candidates) == 1 {
		return r.candidates[0]
	}
	r.scores = r.scores[:0]
	for _, h := range r.candidates {
		host := &r.hosts[h]
		cpu, memory := (r.load[h][0]+next.cost.load[0])*host.share[0], (r.load[h][1]+next.cost.load[1])*host.share[1]
		// Least allocated plus balanced allocation comes to this.
		r.scores = append(r.scores, score{room: 200 - 100*larger(cpu, memory), liked: next.liked[host.kind], disliked: next.disliked[host.kind]})
	}
	for nth := range next.soft {
		soft := &next.soft[nth]
		t, weight := r.count(len(next.hard), soft), logs[min(len(r.candidates), soft.domains, len(logs)-1)]
		for i, h := range r.candidates {
			switch d := soft.domain[h]; {
			case d < 0:
			case soft.rule == Spread:
				r.scores[i].crowding += float32(t.count[d])*weight + float32(soft.maxSkew-1)
			default:
				r.scores[i].company += float32(t.count[d]) * soft.weight
			}
		}
	}
	high, loneliest := r.scores[0], r.scores[0].company
	for _, s := range r.scores[1:] {
		high.crowding, high.liked = larger(high.crowding, s.crowding), larger(high.liked, s.liked)
		high.company, loneliest = larger(high.company, s.company), -larger(-loneliest, -s.company)
	}
	best, top, ties := nowhere, math.MinInt, 0
	for i, s := range r.scores {
		preference := ratio(s.liked, high.liked) + 1 - ratio(s.crowding, high.crowding) + ratio(s.company-loneliest, high.company-loneliest)
		total := int(s.room + 300*(1-s.disliked) + 200*preference)
		if total > top {
			top, ties = total, 0
		}
		if total == top {
			if ties++; ties == 1 || r.random.IntN(ties) == 0 {
				best = r.candidates[i]
			}
		}
	}
	return best
}

// logs holds the weight of one pod in a spread over so many domains.
var logs = func() (table [smallSet]float32) {
	for domains := range table {
		table[domains] = float32(math.Log(float64(domains + 2)))
	}
	return table
}()

// larger is max without the care for NaN, which is slow.
func larger(a, b float32) float32 {
	if a > b {
		return a
	}
	return b
}

func ratio(part, whole float32) float32 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
