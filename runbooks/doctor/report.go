package doctor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
)

// Report is what every check found.
type Report struct {
	Namespace string `json:"namespace,omitempty"`
	// Findings are worst first, and those of one cause are together.
	Findings []*Finding `json:"findings"`
	Accepted []Accepted `json:"accepted,omitempty"`
	NotRun   []Gap      `json:"notRun,omitempty"`
	// Notes are caveats: kinds that a dump lacked, and acceptances that name no check.
	Notes []string `json:"notes,omitempty"`
	// Nodes are fullest first. With a namespace, they are those that run its pods.
	Nodes           []*NodeLoad `json:"nodes"`
	Priorities      []*Tier     `json:"priorities"`
	DefaultPriority Priority    `json:"defaultPriority"`
}

// Accepted is a finding that the configuration sets aside.
type Accepted struct {
	*Finding
	Reason string `json:"reason"`
}

// Examine runs every check on a cluster or, unless it is "", one namespace of it.
func Examine(in Input, namespace string) Report {
	e := newExam(in, where(in.Snap.Workloads, func(w *snapshot.Workload) bool { return namespace == "" || w.Ref.Namespace == namespace }))
	r := Report{Namespace: namespace, Findings: []*Finding{}, NotRun: e.run(Checks...), Notes: e.notes()}
	r.Priorities, r.DefaultPriority = append([]*Tier{}, e.tiers()...), e.defaultPriority()
	hosts := map[model.Ref]bool{StatusRef: true, metricsService: true}
	r.Nodes = append([]*NodeLoad{}, where(e.nodes, func(n *NodeLoad) bool {
		return namespace == "" || slices.ContainsFunc(n.node.Pods, func(p *snapshot.Pod) bool { return p.Namespace == namespace })
	})...)
	slices.SortStableFunc(r.Nodes, func(a, b *NodeLoad) int { return cmp.Compare(b.fullness(), a.fullness()) })
	for _, n := range r.Nodes {
		hosts[n.node.Ref()], hosts[model.Ref{Kind: model.KindAgentPool, Name: n.Pool}] = true, true
	}
	inside := func(ref model.Ref) bool { return ref.Namespace == namespace }
	for _, f := range sorted(e.findings) {
		// What is wrong around a namespace is its concern too, but advice on that is not.
		if namespace != "" && !inside(f.Object) && !slices.ContainsFunc(f.About, inside) && (!hosts[f.Object] || f.Effect == model.Advice) {
			continue
		}
		if reason := e.acceptance(f); reason != "" {
			r.Accepted = append(r.Accepted, Accepted{f, reason})
		} else {
			r.Findings = append(r.Findings, f)
		}
	}
	return r
}

// sorted orders findings by the worst effect of their cause, then by cause, then worst first.
func sorted(findings []*Finding) []*Finding {
	worst, place := map[model.Code]int{}, map[model.Code]int{}
	for i, c := range Causes() {
		place[c.Code] = i
	}
	for _, f := range findings {
		if rank, seen := worst[f.Code]; !seen || f.Effect.Rank() < rank {
			worst[f.Code] = f.Effect.Rank()
		}
	}
	slices.SortStableFunc(findings, func(a, b *Finding) int {
		if a.Code != b.Code {
			return cmp.Or(worst[a.Code]-worst[b.Code], place[a.Code]-place[b.Code], cmp.Compare(a.Code, b.Code))
		}
		return cmp.Or(a.Effect.Rank()-b.Effect.Rank(), cmp.Compare(b.weight, a.weight), a.Object.Compare(b.Object))
	})
	return findings
}

// Group is the findings of one cause, worst first.
type Group struct {
	Cause
	Findings []*Finding
}

// Groups returns the report's findings by cause, worst first.
func (r Report) Groups() (groups []Group) {
	for _, f := range r.Findings {
		if len(groups) == 0 || groups[len(groups)-1].Code != f.Code {
			cause := first(Causes(), func(c Cause) bool { return c.Code == f.Code })
			groups = append(groups, Group{Cause: Cause{Code: f.Code, Title: cmp.Or(cause.Title, string(f.Code))}})
		}
		last := &groups[len(groups)-1]
		last.Findings = append(last.Findings, f)
	}
	return groups
}

// FindCode returns the code that someone typed, or refuses with the nearest.
func FindCode(typed string) (model.Code, error) {
	var codes []string
	for _, c := range Causes() {
		codes = append(codes, string(c.Code))
	}
	code, err := suggest.Pick("finding", typed, codes)
	return model.Code(code), err
}

// acceptance returns the reason for which a finding is accepted, or "".
func (e *exam) acceptance(f *Finding) string {
	for _, a := range e.Accept {
		if a.Covers(f.Finding) {
			return a.Reason
		}
	}
	return ""
}

func (e *exam) notes() (notes []string) {
	if len(e.Snap.Absent) > 0 {
		notes = append(notes, e.Snap.Caveat())
	}
	for _, a := range e.Accept {
		if _, err := FindCode(string(a.Code)); err != nil {
			advice, _, _ := strings.Cut(err.Error(), " Others:")
			notes = append(notes, "An entry of doctor.accept has no effect. "+advice)
		}
	}
	return notes
}

// Only returns the report with the findings of one cause.
func (r Report) Only(code model.Code) Report {
	r.Findings = append([]*Finding{}, where(r.Findings, func(f *Finding) bool { return f.Code == code })...)
	r.Accepted = where(r.Accepted, func(a Accepted) bool { return a.Code == code })
	return r
}
