// Package diagnose turns a snapshot into findings and a plan. It does no I/O.
package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// Upgrade is the upgrade to be diagnosed.
type Upgrade struct {
	Pool model.Pool
	// Done names the nodes already on the target. The pool's count tells how many
	// of them are surge nodes, which are still to be drained.
	Done map[string]bool
}

// exam is one diagnosis under way.
type exam struct {
	snap    *snapshot.Snapshot
	upgrade forecast.Upgrade
	cluster *forecast.Cluster
	nodes   []*snapshot.Node
	// pods are those that the upgrade will evict, and budgets those that it will consult.
	pods    []*snapshot.Pod
	budgets []*snapshot.Budget
	// samples holds one of pods for each workload and shape.
	samples []*snapshot.Pod
}

func newExam(census *forecast.Census, u Upgrade) *exam {
	snap := census.Snap
	e := &exam{snap: snap, upgrade: forecast.Upgrade{Pool: u.Pool, Done: u.Done}}
	if u.Pool.Name != "" {
		e.nodes = snap.Pool(u.Pool.Name)
		e.upgrade.Surge, e.upgrade.Unavailable = Surge(u.Pool, len(e.nodes))
	}
	e.cluster = forecast.New(census, e.upgrade)
	seen := map[*snapshot.Budget]bool{}
	for _, n := range e.cluster.Draining() {
		for _, p := range n.Pods {
			if !p.Drainable() {
				continue
			}
			e.pods = append(e.pods, p)
			for _, b := range p.Budgets {
				if !seen[b] {
					seen[b], e.budgets = true, append(e.budgets, b)
				}
			}
		}
	}
	e.samples = firstOfEach(e.pods)
	return e
}

// Surge returns a pool's maxSurge and maxUnavailable in nodes. The count is used if the
// pool gives none.
func Surge(pool model.Pool, count int) (surge, unavailable int) {
	pool.Count = cmp.Or(pool.Count, count)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(pool.MaxUnavailable)), pool.Count, true) // Empty is none.
	if pool.MaxSurge == "" && unavailable > 0 {
		return 0, unavailable
	}
	return pool.Surge(), unavailable
}

// Check says what will stop the upgrade's drain or go down in it, and how to clear that.
func Check(snap *snapshot.Snapshot, upgrade Upgrade) model.Forecast {
	return replay(forecast.Take(snap), upgrade).Forecast()
}

// Diagnosis is an upgrade that has been replayed as things stand.
type Diagnosis struct {
	exam   *exam
	before *forecast.Result
	// standing is what needs no replay to be seen.
	gaps, replayed, standing []model.Finding
}

func replay(census *forecast.Census, upgrade Upgrade) *Diagnosis {
	e := newExam(census, upgrade)
	before := e.cluster.Replay(forecast.Edits{})
	return &Diagnosis{e, before, e.gaps(), e.replayed(before), slices.Concat(e.lingering(), e.unmodelled(), e.budgetAdvice(), e.fullQuotas())}
}

// Findings returns the forecast's findings, but for those that only a plan uncovers.
func (d *Diagnosis) Findings() []model.Finding { return d.findings(nil) }

func (d *Diagnosis) findings(uncovered []model.Finding) []model.Finding {
	return merge(d.gaps, d.replayed, uncovered, d.standing, d.exam.precheck(forecast.Edits{}, d.before))
}

// Forecast searches for a plan, which costs more replays, and gives the whole answer.
func (d *Diagnosis) Forecast() model.Forecast {
	e, before, gaps, replayed, standing := d.exam, d.before, d.gaps, d.replayed, d.standing
	plan := &planner{exam: e, before: before, after: before}
	if len(gaps) == 0 { // A plan proved on half a cluster is not proved.
		plan.search()
	}
	f := model.Forecast{
		Pool: e.upgrade.Pool.Name, Outages: []model.Ref{}, Plan: plan.fixes(),
		Replays: before.Runs, Stalled: before.Stalled, Findings: d.findings(plan.uncovered),
	}
	if plan.after != before {
		replayed = e.replayed(plan.after)
	}
	left := merge(gaps, replayed, standing)
	f.Remaining = slices.DeleteFunc(merge(left, e.precheck(e.edits(f.Plan), plan.after)), func(found model.Finding) bool {
		return found.Effect.Rank() > model.Outage.Rank()
	})
	f.Plan = append(f.Plan, manual(left, plan.uncovered)...)

	f.Drain, f.DrainAfterPlan = worst(before.Drain(), standing), worst(plan.after.Drain(), standing)
	f.Drain, f.DrainAfterPlan = worst(f.Drain, e.slowDrains(before)), worst(f.DrainAfterPlan, e.slowDrains(plan.after))
	if f.Verdict = worst(f.Drain, f.Findings); len(gaps) > 0 {
		f.Verdict, f.Drain, f.DrainAfterPlan = model.Unknown, model.Unknown, model.Unknown
	}
	for _, loss := range before.Losses {
		if ref := loss.Pod.Workload.Ref; 2*loss.Runs > before.Runs {
			f.Outages = append(f.Outages, ref)
		} else {
			f.PossibleOutages = append(f.PossibleOutages, ref)
		}
	}
	for _, w := range plan.after.Waits {
		if w.Lasting {
			f.Stranded = append(f.Stranded, w.Pod.Workload.Ref)
		}
	}
	for _, refs := range [][]model.Ref{f.Outages, f.PossibleOutages, f.Stranded} {
		slices.SortFunc(refs, model.Ref.Compare)
	}
	for _, step := range before.Steps {
		f.Nodes = append(f.Nodes, step.Nodes...)
	}
	f.Minutes, f.Assumptions = int(e.duration(plan.after).Round(time.Minute).Minutes()), e.assumptions()
	return f
}

// replayed words what a replay met.
func (e *exam) replayed(r *forecast.Result) []model.Finding {
	var findings []model.Finding
	for _, s := range r.Stalls {
		findings = append(findings, e.stall(s, r.Runs))
	}
	return slices.Concat(findings, e.shortfalls(r), e.outages(r), e.slowDrains(r))
}

// merge keeps the worst finding of each name, and sorts them worst first.
func merge(lists ...[]model.Finding) []model.Finding {
	all := slices.Concat(lists...)
	slices.SortStableFunc(all, model.Finding.Compare)
	seen := make(map[string]bool, len(all))
	return append([]model.Finding{}, slices.DeleteFunc(all, func(f model.Finding) (again bool) {
		name := f.Name()
		again, seen[name] = seen[name], true
		return again
	})...)
}

// worst is the verdict, or what the findings make of it if that is worse.
func worst(v model.Verdict, findings []model.Finding) model.Verdict {
	for _, f := range findings {
		switch f.Effect {
		case model.Blocks:
			v = v.Worse(model.Blocked)
		case model.MayBlock:
			v = v.Worse(model.AtRisk)
		}
	}
	return v
}

// manual is a step for each block that is left, and for each that hides behind one. A
// budget's own step comes after any that would make it fail or do harm.
func manual(left, hidden []model.Finding) (steps []model.Fix) {
	var later []model.Fix
	blocks := slices.DeleteFunc(merge(left, hidden), func(f model.Finding) bool { return f.Effect.Rank() > model.MayBlock.Rank() })
	tight := func(f model.Finding) bool { return f.Code == model.BudgetTooStrict || f.Code == model.TooFewReplicas }
	troubled := map[model.Ref]bool{}
	for _, f := range blocks {
		troubled[f.Object] = troubled[f.Object] || !tight(f)
	}
	for _, f := range blocks {
		if tight(f) && troubled[f.Object] {
			later = append(later, model.Fix{Kind: model.Manual, Subject: f.Object, Summary: f.Object.Path() + ", only after its step above: " + f.Do})
		} else {
			steps = append(steps, model.Fix{Kind: model.Manual, Subject: f.Object, Summary: f.Object.Path() + ": " + f.Do})
		}
	}
	return append(steps, later...)
}

// sometimes qualifies what did not happen in every replay.
func sometimes(f forecast.Frequency, runs int) string {
	if f.Runs == runs {
		return ""
	}
	return fmt.Sprintf(" This happens in %d of %d replays: it turns on drain order, timing or the surge node's zone.", f.Runs, runs)
}

// kubectl is a command about one object.
func kubectl(verb string, ref model.Ref) string {
	kind := cmp.Or(map[string]string{model.KindBudget: "pdb", model.KindAutoscaler: "hpa"}[ref.Kind], strings.ToLower(ref.Kind))
	if ref.Namespace == "" {
		return fmt.Sprintf("kubectl %s %s %s", verb, word(kind), word(ref.Name))
	}
	return fmt.Sprintf("kubectl -n %s %s %s %s", word(ref.Namespace), verb, word(kind), word(ref.Name))
}

// word quotes a name for a shell if it needs that. An owner reference can hold any text.
func word(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

// firstOfEach keeps one unfinished pod of each workload and shape.
func firstOfEach(pods []*snapshot.Pod) (firsts []*snapshot.Pod) {
	type kind struct {
		*snapshot.Workload
		*snapshot.Shape
	}
	seen := map[kind]bool{}
	for _, p := range pods {
		if k := (kind{p.Workload, p.Shape}); !seen[k] && !p.Finished() && !p.Terminating() {
			seen[k], firsts = true, append(firsts, p)
		}
	}
	return firsts
}
