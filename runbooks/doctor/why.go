package doctor

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// Answer says why one object is as it is.
type Answer struct {
	Object model.Ref `json:"object"`
	// Verdict completes a sentence that starts with the object, as in "cannot be evicted".
	Verdict string `json:"verdict"`
	// State is its numbers as they stand.
	State []string `json:"state"`
	// Chain runs from the symptom to the cause. The last link's Do is the next step.
	Chain []*Finding `json:"chain"`
	// Change is a temporary change that would help with the cause.
	Change *Change `json:"change,omitempty"`
	// Also holds the object's other findings.
	Also   []*Finding `json:"also,omitempty"`
	NotRun []Gap      `json:"notRun,omitempty"`
	Notes  []string   `json:"notes,omitempty"`
}

// inquiry builds an answer out of an exam's findings.
type inquiry struct {
	*exam
	Answer
}

// Why explains a subject that Find returned for in.Snap.
func Why(in Input, s Subject) Answer {
	var node *snapshot.Node
	if s.Ref.Kind == model.KindNode {
		node = in.Snap.Node(s.Ref.Name)
		s.workloads = tenants(node)
	}
	q := &inquiry{newExam(in, s.workloads), Answer{Object: s.Ref, State: []string{}, Chain: []*Finding{}}}
	q.node, q.plans = node, true
	q.NotRun, q.Notes = q.run(Checks...), q.notes()
	q.askEviction(s)
	sorted(q.findings)
	switch {
	case node != nil:
		q.traceNode(node)
	case len(s.workloads) == 0 && s.Ref.Kind == model.KindBudget:
		f := q.observe("protects nothing", s.Ref, "Its selector, %s, matches no pod.", metav1.FormatLabelSelector(in.Snap.Budget(s.Ref).Spec.Selector))
		f.Effect, f.Do, f.Command = model.Advice, "Correct the selector, unless the workload is at zero.", "kubectl -n "+s.Ref.Namespace+" get pods --show-labels"
	case len(s.workloads) == 0:
		if len(q.link("cannot scale", s.Ref, 1, hpaConditionsCheck.Causes...)) == 0 {
			q.observe("has no pods to scale", s.Ref, "Its target is at zero, or does not exist.").Do = hpaCannotScale.Do
		}
	case s.Ref.Kind == model.KindAutoscaler:
		q.describe(s.workloads[0])
		q.traceHPA(hpa{s.workloads[0].Autoscaler, s.workloads[0]})
	default:
		q.traceWorkloads(s)
	}
	for _, f := range q.findings {
		related := f.concerns(s.Ref) || node == nil && slices.ContainsFunc(s.workloads, func(w *snapshot.Workload) bool { return f.concerns(w.Ref) })
		// These come with every workload of a namespace, or once for each node.
		noise := f.Code == noDefaults.Code || f.Code == nodeFull.Code && f.Object != s.Ref
		if related && !noise && !slices.Contains(q.Chain, f) && q.acceptance(f) == "" {
			q.Also = append(q.Also, f)
		}
	}
	if worst := first(q.Also, func(f *Finding) bool { return f.Effect != model.Advice }); worst != nil && len(q.Chain) == 0 {
		q.Chain, q.Also = append(q.Chain, worst), where(q.Also, func(f *Finding) bool { return f != worst })
		q.Verdict = cmp.Or(q.Verdict, "is sound now") + ", but has trouble ahead"
	}
	if q.Verdict = cmp.Or(q.Verdict, "shows nothing wrong"); len(q.Chain) > 0 {
		q.Change = q.Chain[len(q.Chain)-1].Change // One from further up would treat a symptom.
	}
	return q.Answer
}

// askEviction finds what would refuse the subject's pods now. It needs no nodes.
func (q *inquiry) askEviction(s Subject) {
	var pods []*snapshot.Pod
	for _, w := range s.workloads {
		pods = append(pods, where(w.Pods, func(p *snapshot.Pod) bool { return q.node == nil || p.Node == q.node.Name })...)
	}
	for _, o := range diagnose.Standing(q.census(), pods...) {
		q.adopt(o.Finding, o.Fix).about(s.Ref)
	}
}

// link adds to the chain up to so many findings that concern an object, in the order
// of the causes. The first link's verdict stands. It returns those that it added.
func (q *inquiry) link(verdict string, object model.Ref, limit int, causes ...Cause) []*Finding {
	before := len(q.Chain)
	for _, c := range causes {
		for _, f := range q.findings {
			if f.Code == c.Code && f.concerns(object) && !f.latent && !slices.Contains(q.Chain, f) && len(q.Chain)-before < limit {
				q.Chain, q.Verdict = append(q.Chain, f), cmp.Or(q.Verdict, verdict)
			}
		}
	}
	return q.Chain[before:]
}

// observe adds a link that is no check's finding, but leads to one or ends the chain.
func (q *inquiry) observe(verdict string, object model.Ref, format string, args ...any) *Finding {
	f := &Finding{Finding: model.Finding{Effect: model.MayBlock, Object: object, Summary: fmt.Sprintf(format, args...)}}
	q.Chain, q.Verdict = append(q.Chain, f), cmp.Or(q.Verdict, verdict)
	return f
}

func (q *inquiry) state(format string, args ...any) {
	q.State = append(q.State, fmt.Sprintf(format, args...))
}

// linkBlock starts the chain with the worst of what stops a drain, if anything does.
func (q *inquiry) linkBlock(certain, possible string, concerns func(*Finding) bool) {
	var worst *Finding
	for _, f := range q.findings {
		if q.adopted[f.Name()] == f && stops(f.Finding) && concerns(f) && (worst == nil || f.Effect.Rank() < worst.Effect.Rank()) {
			worst = f
		}
	}
	if worst != nil {
		if q.Chain, q.Verdict = append(q.Chain, worst), certain; worst.Effect != model.Blocks {
			q.Verdict = possible
		}
	}
}
