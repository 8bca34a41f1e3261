package diagnose

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// planner looks for the least invasive fixes that clear the drain. It proposes for
// every block at once, replays, and moves on from each fix that failed, so the number
// of replays does not grow with the number of blocks.
type planner struct {
	*exam
	// before is the replay with no fix, and after the one with the present fixes.
	before, after *forecast.Result

	// options holds each tight budget's fixes that have not failed. The first is in the plan.
	options  map[*snapshot.Budget][]model.Fix
	ceilings map[*corev1.ResourceQuota]corev1.ResourceList
	// surge is the maxSurge to set, or 0.
	surge int
	// uncovered holds what made fixes fail.
	uncovered []model.Finding
}

// maxRounds is more than the longest chain: scale, quota, surge, relax, give up.
const maxRounds = 8

func (p *planner) search() {
	p.options, p.ceilings = map[*snapshot.Budget][]model.Fix{}, map[*corev1.ResourceQuota]corev1.ResourceList{}
	for range maxRounds {
		helped := p.addRoom()
		dropped := p.dropFailures(helped)
		if proposed := p.propose(); len(helped) == 0 && !dropped && !proposed {
			break
		}
		p.replay()
	}
	// A new surge stays only if it helps. A lower one costs time, so it must lift a stall.
	if with, surge := p.after, p.surge; surge > 0 {
		p.surge = 0
		p.replay()
		gain := len(stalledBudgets(p.after)) - len(stalledBudgets(with))
		if gain > 0 || gain == 0 && surge >= p.upgrade.Surge && harm(with) < harm(p.after) {
			p.surge, p.after = surge, with
		}
	}
}

func (p *planner) replay() {
	if p.after = p.before; len(p.fixes()) > 0 {
		p.after = p.cluster.Replay(p.edits(p.fixes()))
	}
}

// harm ranks replays: stalls first, then outages.
func harm(r *forecast.Result) int { return r.Stalled<<20 + len(r.Losses) + len(r.Preemptions) }

// betterSurge is the maxSurge that may give displaced pods more room, or 0. More surge
// nodes do not, since as many more are drained; one at a time leaves most zones whole.
func (p *planner) betterSurge() int {
	switch u := p.upgrade; {
	case p.surge > 0 || u.Running() || forecast.Spot(p.nodes): // AKS takes no new setting while it is at work.
		return 0
	case u.Unavailable > 0:
		return max(u.Surge, 1)
	case u.Surge != 1:
		return 1
	}
	return 0
}

// propose gives options to the tight budgets that have had none.
func (p *planner) propose() (proposed bool) {
	broken := map[*snapshot.Budget]bool{}
	for _, s := range p.after.Stalls {
		broken[s.Budget] = broken[s.Budget] || s.Cause == forecast.Broken
	}
	for _, s := range p.after.Stalls {
		if _, seen := p.options[s.Budget]; s.Cause == forecast.Tight && !seen && !broken[s.Budget] {
			p.options[s.Budget] = p.optionsFor(s)
			proposed = proposed || len(p.options[s.Budget]) > 0
		}
	}
	return proposed
}

// optionsFor lists the safe ways to open a tight budget. Adding replicas comes first,
// since it takes no protection away, unless it would take very many.
func (e *exam) optionsFor(s *forecast.Stall) (options []model.Fix) {
	b := s.Budget
	if keeperOf(b) != "" {
		return nil
	}
	owners, extra := b.Workloads(), spareReplicas(s)
	// Only a ReplicaSet shows that a custom resource's pods are interchangeable.
	if forecast.Needed(&b.Spec, s.Pods) >= s.Needed && snapshot.NodesOf(snapshot.Healthy(b.Pods)) > 1 && !slices.ContainsFunc(b.Pods, func(p *snapshot.Pod) bool {
		return p.Workload.Object == nil && (p.Controller == nil || p.Controller.Kind != model.KindReplicaSet)
	}) {
		options = append(options, AllowOne(b, s.Pods))
	}
	i := slices.IndexFunc(owners, func(w *snapshot.Workload) bool { return e.unscalable(w) == "" })
	if i < 0 || extra == 0 {
		return options
	}
	add := Scale
	if owners[i].Autoscaler != nil {
		add = RaiseFloor
	}
	fix := add(owners[i], int(*owners[i].Replicas)+extra)
	if fix.Opens = []model.Ref{b.Ref()}; extra > max(9, s.Pods) {
		return append(options, fix)
	}
	return append([]model.Fix{fix}, options...)
}

// addRoom raises quotas and adds a surge node for the pods that want them, and returns
// the workloads that this may help.
func (p *planner) addRoom() map[*snapshot.Workload]bool {
	helped := map[*snapshot.Workload]bool{}
	surge := p.betterSurge()
	waits, down := slices.Clone(p.after.Waits), lostWorkloads(p.after)
	waits = slices.DeleteFunc(waits, func(w *forecast.Wait) bool {
		return !w.Added && !w.Lasting && (!down[w.Pod.Workload] || surge < p.upgrade.Surge)
	})
	for _, s := range p.after.Stalls {
		if s.Wait != nil {
			waits = append(waits, s.Wait)
		}
	}
	for _, w := range waits {
		if surge > 0 && w.Obstacle == forecast.NoRoom && !w.Added {
			p.surge, helped[w.Pod.Workload] = surge, true
		}
		for q, ceilings := range w.Ceilings {
			if snapshot.Operator(q) == "" {
				helped[w.Pod.Workload] = true
				p.raise(q, ceilings)
			}
		}
	}
	for _, event := range p.after.Preemptions {
		if surge >= max(p.upgrade.Surge, 1) {
			p.surge, helped[event.By.Workload] = surge, true
		}
	}
	return helped
}

func (p *planner) raise(q *corev1.ResourceQuota, ceilings corev1.ResourceList) {
	if p.ceilings[q] == nil {
		p.ceilings[q] = corev1.ResourceList{}
	}
	for name, ceiling := range ceilings {
		if ceiling.Cmp(p.ceilings[q][name]) > 0 {
			p.ceilings[q][name] = ceiling
		}
	}
}

// dropFailures takes out each fix that left its budget stalling or did new harm, unless
// its workload has just been given room.
func (p *planner) dropFailures(helped map[*snapshot.Workload]bool) (dropped bool) {
	failed, hidden := map[*snapshot.Workload]bool{}, map[*snapshot.Workload][]model.Finding{}
	wasStalled, wasLost, crowded := stalledBudgets(p.before), lostWorkloads(p.before), false
	for _, s := range p.after.Stalls {
		switch w := s.Pod.Workload; {
		case len(p.options[s.Budget]) > 0:
			if failed[w] = true; s.Cause != forecast.Tight && p.options[s.Budget][0].Kind == model.RelaxBudget {
				f := p.stall(s, p.after.Runs)
				f.Summary = "Even with the budget relaxed: " + f.Summary
				hidden[w] = append(hidden[w], f)
			}
		case s.Wait != nil && s.Wait.Obstacle == forecast.NoRoom && !wasStalled[s.Budget] && !helped[w]:
			crowded = true
		}
	}
	for _, w := range p.after.Waits {
		if w.Added {
			f := p.waiting(w)
			f.Effect, f.Avoid = model.Advice, ""
			failed[w.Pod.Workload], hidden[w.Pod.Workload] = true, append(hidden[w.Pod.Workload], f)
		} else if w.Lasting {
			failed[w.Pod.Workload] = true
		}
	}
	for _, loss := range p.after.Losses {
		if !wasLost[loss.Pod.Workload] {
			failed[loss.Pod.Workload] = true
			crowded = crowded || len(loss.Pod.Budgets) == 0 && loss.Runs == p.after.Runs
		}
	}
	for _, event := range p.after.Preemptions {
		failed[event.By.Workload] = failed[event.By.Workload] || event.Added
	}
	for _, b := range p.snap.Budgets {
		options := p.options[b]
		if len(options) == 0 {
			continue
		}
		owners, adds := b.Workloads(), options[0].Kind != model.RelaxBudget
		if slices.ContainsFunc(owners, func(w *snapshot.Workload) bool { return helped[w] }) ||
			!slices.ContainsFunc(owners, func(w *snapshot.Workload) bool { return failed[w] }) && (!crowded || !adds || len(options) == 1) {
			continue
		}
		for _, w := range owners {
			p.uncovered = append(p.uncovered, hidden[w]...)
		}
		if p.options[b], dropped = options[1:], true; adds { // The next round asks again for what is still needed.
			maps.DeleteFunc(p.ceilings, func(q *corev1.ResourceQuota, _ corev1.ResourceList) bool { return q.Namespace == b.Namespace })
		}
	}
	return dropped
}

// fixes is the plan so far, in the order to apply it: room before what needs room.
func (p *planner) fixes() []model.Fix {
	fixes := []model.Fix{}
	if p.surge > 0 {
		fixes = append(fixes, SetSurge(p.upgrade.Pool, p.surge))
	}
	for _, q := range p.snap.Quotas {
		if ceilings := p.ceilings[q]; ceilings != nil {
			fixes = append(fixes, RaiseQuota(q, ceilings))
		}
	}
	for _, b := range p.snap.Budgets {
		if options := p.options[b]; len(options) > 0 {
			fixes = append(fixes, options[0])
		}
	}
	return fixes
}
