package forecast

import "slices"

// vacancies lists the hosts of a set that may have the resources for pods of one size,
// so that a full cluster is not searched afresh for each of them.
type vacancies struct {
	hosts []hostID
	// seen is how much of state.opened has been added.
	seen int
}

type vacancyKey struct {
	set *hostSet
	// size is what the pods need of each resource, by its number.
	size [16]int64
	// rare is set in place of size if that has no place for some resource.
	rare *cost
}

// searchVacancies adds the first host that fits to the candidates. It reports whether
// any host has the resources, whatever the other rules say.
func (r *run) searchVacancies(id podID, next *recipe) bool {
	k, key := r.costNow(id), vacancyKey{set: next.allowed}
	for _, a := range k.needs {
		if a.index < 0 || a.index >= len(key.size) {
			key.rare = k
		} else {
			key.size[a.index] = a.n
		}
	}
	vacant := func(h hostID) bool { return r.up[h] && !r.cordoned[h] && next.allowed.has[h] && r.lacks(h, k) == "" }
	v, news := r.vacancies[key], next.allowed.hosts
	if v == nil {
		v = &vacancies{}
		r.vacancies[key] = v
	} else {
		news = r.opened[v.seen:]
	}
	for _, h := range news {
		if vacant(h) {
			v.hosts = append(v.hosts, h)
		}
	}
	v.seen = len(r.opened)
	for i, h := range slices.Backward(v.hosts) {
		if !vacant(h) {
			v.hosts = slices.Delete(v.hosts, i, i+1)
		} else if rule, _ := r.misfit(id, next, h); rule == Fits {
			r.candidates = append(r.candidates, h)
			break
		}
	}
	return len(v.hosts) > 0
}
