package diagnose

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// stall words one cause of a stopped drain.
func (e *exam) stall(s *forecast.Stall, runs int) model.Finding {
	var f model.Finding
	switch s.Cause {
	case forecast.Returns:
		f = returning(s.Pod)
	case forecast.Unanswered:
		f = unanswered(s)
	case forecast.Overlap:
		f = overlapping(s.Pod)
	case forecast.Unsynced:
		f = unsynced(s)
	case forecast.Tight:
		f = e.tight(s)
	case forecast.Broken:
		f = model.Finding{
			Code: model.PodsNotReady, Summary: tally(s) + " " + s.Culprit.Name + ": " + prose.Sentence(s.Culprit.Trouble()),
			Do: "Repair the workload, or roll it back.", Avoid: "Do not relax the budget: it is protecting the pods that still work.",
			Command: kubectl("describe", s.Culprit.Ref()),
		}
		if s.Healthy == 0 {
			f.Avoid = "No replica count or budget size frees these pods; only unhealthyPodEvictionPolicy: AlwaysAllow does."
		}
	case forecast.Unreplaced:
		f = e.waiting(s.Wait)
		f.Summary = fmt.Sprintf("The drain of %s stops: %s %s", s.Node, tally(s), f.Summary)
	}
	if s.Budget != nil {
		f.Object = s.Budget.Ref()
	}
	if f.Effect = model.Blocks; s.Runs < runs {
		f.Effect = model.MayBlock
	}
	f.Summary, f.Command = f.Summary+sometimes(s.Frequency, runs), cmp.Or(f.Command, kubectl("describe", f.Object))
	return f
}

func tally(s *forecast.Stall) string {
	return fmt.Sprintf("%d of %s are Ready and the budget needs %d.", s.Healthy, prose.Count(s.Pods, "pod"), s.Needed)
}

func overlapping(p *snapshot.Pod) model.Finding {
	var covers []string
	for _, b := range p.Budgets {
		covers = append(covers, fmt.Sprintf("%s (%s: %s)", b.Name, selectorOf(b), prose.Count(len(b.Pods), "pod")))
	}
	return model.Finding{
		Code:    model.BudgetsOverlap,
		Summary: fmt.Sprintf("Pod %s is under %d budgets, and the API evicts no such pod: %s.", p.Name, len(p.Budgets), prose.List(covers, 4)),
		Do:      "Narrow the selectors so that each pod has one budget.", Avoid: "Loosening either budget changes nothing.",
		Command: "kubectl -n " + word(p.Namespace) + " get pdb -o wide",
	}
}

func selectorOf(b *snapshot.Budget) string {
	if s := b.Spec.Selector; s != nil && len(s.MatchLabels)+len(s.MatchExpressions) == 0 {
		return "the whole namespace"
	}
	return metav1.FormatLabelSelector(b.Spec.Selector)
}

func unsynced(s *forecast.Stall) model.Finding {
	field, value := limit(s.Budget)
	owner := "has no controller"
	if c := s.Culprit.Controller; c != nil {
		owner = fmt.Sprintf("belongs to %s %s, which has no scale", c.Kind, c.Name)
	}
	return model.Finding{
		Code:    model.BudgetCannotSync,
		Summary: fmt.Sprintf("%s: %s needs a replica count, but pod %s %s. The budget allows no eviction while it selects that pod.", field, value, s.Culprit.Name, owner),
		Do:      fmt.Sprintf("Narrow the selector (%s) to leave such pods out, or use a whole number for minAvailable.", selectorOf(s.Budget)),
		Avoid:   "Neither more replicas nor a looser budget helps.",
	}
}

// tight words a budget that would allow nothing even if every pod were Ready.
func (e *exam) tight(s *forecast.Stall) model.Finding {
	b, w := s.Budget, s.Pod.Workload
	field, value := limit(b)
	f := model.Finding{Summary: fmt.Sprintf("%s: %s needs all %s, so no pod may be evicted.", field, value, prose.Count(s.Pods, "replica"))}
	switch {
	case value == model.Absent:
		f.Summary = "The budget sets neither minAvailable nor maxUnavailable, so no pod may be evicted."
	case s.Needed > s.Pods:
		f.Summary = fmt.Sprintf("%s: %s needs %d Ready and the budget selects %s, so no pod may be evicted.", field, value, s.Needed, prose.Count(s.Pods, "pod"))
	case s.Pods == 1:
		f.Summary = fmt.Sprintf("%s: %s needs the only replica, so it may not be evicted.", field, value)
	}
	extra := spareReplicas(s)
	switch keeper := keeperOf(b); {
	case keeper != "":
		f.Code, f.Summary = model.OperatorManaged, f.Summary+" "+keeper
		f.Do = "Ask its owner for a switchover, or for a second copy on another node, and wait for the budget to open."
		f.Avoid = "Never edit or delete this budget: it may guard a leader or the last copy of some data."
	case extra == 0:
		f.Code, f.Do, f.Avoid = model.BudgetTooStrict, "Relax the budget to allow one disruption, with its owner's consent.", "No replica count helps."
		if snapshot.NodesOf(b.Pods) < 2 {
			f.Do = "Run replicas on two nodes and then relax the budget, or have its owner accept the downtime."
		}
	default:
		f.Code, f.Do = model.TooFewReplicas, fmt.Sprintf("Run %d replicas.", s.Pods+extra)
		if why := e.unscalable(w); why != "" {
			f.Do, f.Avoid = fmt.Sprintf("Have its owner run %d replicas, or relax the budget.", s.Pods+extra), why
			if snapshot.NodesOf(b.Pods) < 2 {
				f.Do = fmt.Sprintf("Have its owner run %d replicas, or accept the downtime and relax the budget by name.", s.Pods+extra)
			}
		} else if w.Autoscaler != nil {
			f.Avoid = fmt.Sprintf("Do not scale the %s: autoscaler %s would undo that. Raise its floor.", w.Ref.Kind, w.Autoscaler.Name)
		}
	}
	return f
}

// spareReplicas is how many more replicas would open a tight budget, or 0 if none would.
func spareReplicas(s *forecast.Stall) int {
	spec := &s.Budget.Spec
	if spec.MinAvailable == nil || forecast.Needed(spec, s.Pods) < s.Needed {
		return 0
	}
	for n := max(s.Pods, s.Needed) + 1; n <= s.Needed+100; n++ { // 99% needs 100.
		if forecast.Needed(spec, n) < n {
			return n - s.Pods
		}
	}
	return 0
}

// keeperOf says, if it is so, that a controller holds the budget shut on purpose.
func keeperOf(b *snapshot.Budget) string {
	if operator := snapshot.Operator(b); operator != "" {
		return operator + " manages the budget."
	}
	selector, _ := metav1.LabelSelectorAsSelector(b.Spec.Selector) // It has matched pods, so it parses.
	for _, w := range b.Workloads() {
		if w.Ref.Kind == "InstanceManager" {
			return "Longhorn holds it shut while the node has a volume's last healthy copy."
		}
		if w.Template != nil && !selector.Matches(labels.Set(w.Template.Labels)) && len(b.Pods) < len(w.Pods) {
			return fmt.Sprintf("It selects by a label (%s) that is given to some pods as they run, so a new replica would not count.", selectorOf(b))
		}
	}
	return ""
}

// unscalable says why a plan may not add replicas to a workload, or "".
func (e *exam) unscalable(w *snapshot.Workload) string {
	switch {
	case w.Ref.Kind == model.KindStatefulSet:
		return "A plan never scales a StatefulSet: a new member joins its cluster, and leaves a claim behind."
	case w.Replicas == nil:
		return fmt.Sprintf("Sluice cannot scale a %s.", w.Ref.Kind)
	case snapshot.Operator(&w.Meta) != "":
		return fmt.Sprintf("Do not scale it directly: %s would undo that.", snapshot.Operator(&w.Meta))
	}
	if hpa := w.Autoscaler; hpa != nil {
		if keda, _ := scaledObjectOf(hpa); keda == "" && snapshot.Operator(hpa) != "" {
			return fmt.Sprintf("Do not edit autoscaler %s: %s would undo that.", hpa.Name, snapshot.Operator(hpa))
		}
		if _, paused := hpa.Annotations["autoscaling.keda.sh/paused-replicas"]; paused {
			return "KEDA is paused at a fixed count, which overrides any floor."
		}
	}
	for name, claim := range forecast.Claims(e.snap, w.Ref.Namespace, &w.Template.Spec) {
		if claim == nil || forecast.SingleAttach(claim) {
			return fmt.Sprintf("Do not scale it as it is: claim %s attaches to one node, so a second replica could not start elsewhere.", name)
		}
	}
	return ""
}
