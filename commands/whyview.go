package commands

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/doctor"
)

// alsoShown keeps an answer to a few lines.
const alsoShown = 4

// answerView is the verdict, the chain from symptom to cause, and the next step.
func (c Consultation) answerView(a doctor.Answer) view.View {
	v := view.Say(view.Good, "{} {}.", named(a.Object), a.Verdict)
	if len(a.State) > 0 {
		v.Add(view.Paragraph(view.T("{}", strings.Join(a.State, " "))))
	}
	if len(a.Chain) > 0 {
		v.Tone = max(effectTone(a.Chain[0].Effect), view.Warn)
		var links []view.Text
		for _, link := range a.Chain {
			links = append(links, view.T("{}: {}", named(link.Object), link.Summary))
		}
		cause := a.Chain[len(a.Chain)-1]
		next := view.T("{} {}", view.Strong("Next:"), strings.TrimSpace(cause.Do+" "+cause.Avoid))
		if cause.Command != "" {
			next = view.T("{}\n{}", next, view.Code(cause.Command))
		}
		v.Add(view.Paragraph(view.Join(links, "\n→ ")), view.Paragraph(next))
	}
	v.Actions = c.changeButton(a.Change)
	addList(&v, "Also", a.Also[:min(len(a.Also), alsoShown)], func(f *doctor.Finding) view.Item {
		return view.Item{Tone: effectTone(f.Effect), Text: view.T("{} · {}: {}", view.Strong(string(f.Code)), named(f.Object), f.Summary)}
	})
	if more := len(a.Also) - alsoShown; more > 0 {
		v.Add(view.Note(view.T("doctor shows {}.", prose.Count(more, "more finding"))))
	}
	if note := briefCaveats(a); note != "" {
		v.Add(view.Note(view.T("{}", note)))
	}
	if a.Object.Namespace != "" {
		v.Actions = append(v.Actions, c.button("Check the namespace", "doctor", a.Object.Namespace)...)
	}
	return v
}

var kindWords = map[string]string{model.KindBudget: "Budget", model.KindAutoscaler: "HPA", model.KindQuota: "Quota", model.KindAgentPool: "Pool"}

// named is an object as people say it.
func named(ref model.Ref) view.Text {
	return view.T("{} {}", cmp.Or(kindWords[ref.Kind], ref.Kind), view.Code(ref.Path()))
}

// briefCaveats names the checks that could not run at all, and why.
func briefCaveats(a doctor.Answer) string {
	var skipped, notes []string
	for _, gap := range a.NotRun {
		if gap.Reason == doctor.NotNeeded && gap.Source == doctor.Nodes {
			notes = append(notes, "Only its namespace was read. For a whole drain, use the check command.")
		} else if gap.Reason != doctor.NotNeeded && len(gap.Skipped) > 0 {
			skipped = append(skipped, fmt.Sprintf("%s (%s: %s)", strings.Join(gap.Skipped, ", "), gap.Source, gap.Reason))
		}
	}
	if len(skipped) > 0 {
		notes = append(notes, "Not checked: "+strings.Join(skipped, "; ")+".")
	}
	return strings.Join(append(notes, a.Notes...), " ")
}
