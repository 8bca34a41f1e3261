package forecast

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluice/sluice/internal/snapshot"
)

// noteWaits records the replicas that are not up: before the upgrade those that were
// added, and later those that it displaced.
func (r *run) noteWaits(when topic) {
	for _, id := range r.waiting {
		rep, o := &r.replicas[id], r.podOf(id).owner
		if when == notAdded && !rep.added || when != notAdded && !rep.displaced || when == waited && (rep.noted || r.excused[o.id]) {
			continue
		}
		rep.noted = when == waited
		r.result.note(eventKey{when, o, 0}, func() *Frequency {
			w := r.explain(id)
			w.Added, w.Lasting = when == notAdded, when == stranded
			r.result.Waits = append(r.result.Waits, w)
			return &w.Frequency
		})
	}
}

// obstacle says in short what a waiting replica waits for.
func (r *run) obstacle(id podID) Wait {
	switch r.replicas[id].phase {
	case wanted:
		w, _ := r.refusal(id)
		return w
	case starting:
		if claim := r.diskInUse(id); claim != nil {
			return Wait{Obstacle: DiskInUse, Object: snapshot.RefOf("PersistentVolumeClaim", claim)}
		}
	}
	return Wait{Obstacle: NoRoom}
}

// explain says it in full.
func (r *run) explain(id podID) *Wait {
	w := r.obstacle(id)
	w.Pod = r.podOf(id).Pod
	switch {
	case w.Obstacle == OverQuota:
		w.Ceilings = r.ceilingsFor(id)
	case w.Obstacle == NoRoom && !r.replicas[id].barred:
		w.Misfits, w.LostLabels = r.misfits(id), r.lostLabels(id)
	}
	return &w
}

func (r *run) misfits(id podID) []Misfit {
	next, counts := r.recipeOf(id), map[Misfit]int{}
	r.survey(next)
	var last Misfit // Neighbours mostly fail alike, so the map is touched once for each stretch.
	stretch := 0
	for h := range hostID(len(r.hosts)) {
		if !r.up[h] {
			continue
		}
		m := Misfit{Rule: Selector}
		if next.selected.has[h] {
			m.Rule, m.Name = r.misfit(id, next, h)
		}
		if m != last {
			counts[last] += stretch
			last, stretch = m, 0
		}
		stretch++
	}
	counts[last] += stretch
	delete(counts, Misfit{Rule: Fits})
	misfits := slices.SortedFunc(maps.Keys(counts), func(a, b Misfit) int { return cmp.Or(int(b.Rule-a.Rule), cmp.Compare(a.Name, b.Name)) })
	for i, m := range misfits {
		misfits[i].Nodes = counts[m]
	}
	return misfits
}

// lostLabels lists the labels that a pod selects, and that its node loses when reimaged.
func (r *run) lostLabels(id podID) (lost []string) {
	p := r.podOf(id)
	h, bound := r.byName[p.Node]
	after, reimaged := r.reimaged[h]
	if !bound || !reimaged {
		return nil
	}
	for key, value := range r.hosts[h].node.Labels {
		_, selects := p.Shape.Spec.NodeSelector[key]
		if _, kept := r.hosts[after].node.Labels[key]; !kept && (selects || mentions(requiredTerms(&p.Shape.Spec), key)) {
			lost = append(lost, key+"="+value)
		}
	}
	slices.Sort(lost)
	return lost
}
