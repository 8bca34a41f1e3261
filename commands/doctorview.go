package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/doctor"
)

// depth is how much of a report is spelled out. The rest is counted.
type depth struct{ causes, findings, nodes, tiers int }

var (
	terminalDepth = depth{causes: 100, findings: 3, nodes: 6, tiers: 20}
	// A Slack message holds about 10,000 bytes of blocks.
	slackDepth = depth{causes: 3, findings: 2, nodes: 4, tiers: 5}
)

// reportView groups a report by cause, worst first. Given a code, it lists that cause in full.
func (c Consultation) reportView(r doctor.Report, only model.Code) view.View {
	groups, limit, option := r.Groups(), terminalDepth, "--only "
	if c.site != nil {
		limit, option = slackDepth, "only="
	}
	v := reportLead(r, groups, only)
	if only != "" {
		for _, g := range groups {
			v.Add(groupBlocks(g, len(g.Findings))...)
		}
		addList(&v, "Accepted", r.Accepted, func(a doctor.Accepted) view.Item { return view.Item{Text: view.T("{}: {}", named(a.Object), a.Reason)} })
		v.Add(caveats(r.NotRun, r.Notes)...)
		return v
	}
	shown := min(len(groups), limit.causes)
	for _, g := range groups[:shown] {
		v.Add(groupBlocks(g, limit.findings)...)
		if buttons := c.groupButtons(r, g, limit.findings); len(buttons) > 0 {
			v.Add(buttons)
		}
	}
	if rest := groups[shown:]; len(rest) > 0 {
		var lines []string
		for _, g := range rest {
			lines = append(lines, fmt.Sprintf("%s · %s · %s", g.Code, g.Findings[0].Effect, prose.Count(len(g.Findings), "finding")))
		}
		v.Add(view.Heading("Other causes"), view.Paragraph(view.T("{}", strings.Join(lines, "\n"))))
	}
	notes := r.Notes
	if len(groups) > shown || slices.ContainsFunc(groups, func(g doctor.Group) bool { return len(g.Findings) > limit.findings }) || len(r.Accepted) > 0 {
		notes = append([]string{option + "CODE lists every finding of one cause."}, notes...)
	}
	// Ahead of the tables: a long message loses its end.
	v.Add(caveats(r.NotRun, notes)...)
	addNodes(&v, r.Nodes, limit.nodes)
	addTiers(&v, r, limit.tiers)
	return v
}

func reportLead(r doctor.Report, groups []doctor.Group, only model.Code) view.View {
	scope, grave := "The cluster", serious(r.Findings)
	if r.Namespace != "" {
		scope = "Namespace " + r.Namespace
	}
	tone, text := view.Good, scope+" has "
	switch advice := len(r.Findings) - grave; {
	case len(r.Findings) == 0:
		text += "no " + strings.TrimSpace(string(only)+" findings")
	case grave == 0:
		text += "nothing to act on, and " + prose.Count(advice, "finding") + " for advice"
	default:
		tone, text = effectTone(r.Findings[0].Effect), text+prose.Count(grave, "finding")+" to act on"
		if advice > 0 {
			text += fmt.Sprintf(", and %d for advice", advice)
		}
	}
	if len(groups) < len(r.Findings) {
		text += ", from " + prose.Count(len(groups), "cause")
	}
	if len(r.Accepted) > 0 {
		text += fmt.Sprintf(". The configuration accepts %d more", len(r.Accepted))
	}
	return view.Say(tone, "{}.", text)
}

// groupBlocks shows a cause's worst findings. What they all advise is said once.
func groupBlocks(g doctor.Group, limit int) []view.Block {
	shown, rest := g.Findings[:min(limit, len(g.Findings))], g.Findings[min(limit, len(g.Findings)):]
	advice := func(f *doctor.Finding) string { return strings.TrimSpace(f.Do + " " + f.Avoid) }
	common := len(shown) > 1 && !slices.ContainsFunc(shown, func(f *doctor.Finding) bool { return advice(f) != advice(shown[0]) })
	var list view.List
	for _, f := range shown {
		item := view.Item{Tone: effectTone(f.Effect), Text: view.T("{}: {}", named(f.Object), f.Summary)}
		if !common && advice(f) != "" {
			item.Detail = append(item.Detail, view.T("{}", advice(f)))
		}
		if len(g.Findings) == 1 && f.Command != "" {
			item.Detail = append(item.Detail, view.T("{}", view.Code(f.Command)))
		}
		list = append(list, item)
	}
	if len(rest) > 0 {
		names := each(rest, func(f *doctor.Finding) string { return f.Object.Path() })
		list = append(list, view.Item{Tone: effectTone(rest[0].Effect), Text: view.T("Likewise {}.", prose.List(names, 2))})
	}
	if last := &list[len(list)-1]; common {
		last.Detail = append(last.Detail, view.T("{}", advice(shown[0])))
	}
	heading := g.Title + " · " + string(g.Code)
	if len(g.Findings) > 1 {
		heading += " · " + prose.Count(len(g.Findings), "finding")
	}
	return []view.Block{view.Heading(heading), list}
}

// groupButtons lead on from a cause's worst finding.
func (c Consultation) groupButtons(r doctor.Report, g doctor.Group, shown int) (buttons view.Buttons) {
	worst := g.Findings[0]
	if doctor.CanAsk(worst.Object) {
		buttons = c.button("Why "+prose.Clip(worst.Object.Name, 40)+"?", "why", worst.Object.String())
	}
	if len(g.Findings) == 1 {
		buttons = append(buttons, c.changeButton(worst.Change)...)
	}
	if len(g.Findings) > shown {
		buttons = append(buttons, c.button(fmt.Sprint("All ", len(g.Findings)), "doctor", "namespace="+r.Namespace, "only="+string(g.Code))...)
	}
	return buttons
}

// caveats names each source that was not read, why, and the checks that went without it.
func caveats(gaps []doctor.Gap, notes []string) []view.Block {
	var lines []string
	for _, gap := range gaps {
		line := fmt.Sprintf("%s not read: %s", capital(string(gap.Source)), prose.Sentence(gap.Reason))
		if len(gap.Skipped) > 0 {
			line += " Not checked: " + strings.Join(gap.Skipped, ", ") + "."
		}
		if len(gap.Partial) > 0 {
			line += " Checked in part: " + strings.Join(gap.Partial, ", ") + "."
		}
		lines = append(lines, line)
	}
	if lines = append(lines, notes...); len(lines) == 0 {
		return nil
	}
	return []view.Block{view.Note(view.T("{}", strings.Join(lines, "\n")))}
}

// addNodes draws the fullest nodes. No line is wider than a phone's 36 columns.
func addNodes(v *view.View, nodes []*doctor.NodeLoad, limit int) {
	if len(nodes) == 0 {
		return
	}
	var all doctor.NodeLoad
	for _, n := range nodes {
		all.Allocatable, all.Requests, all.Limits, all.Use = all.Allocatable.Plus(n.Allocatable), all.Requests.Plus(n.Requests), all.Limits.Plus(n.Limits), all.Use.Plus(n.Use)
		all.Unbounded += n.Unbounded
	}
	if all.Name = "all " + prose.Count(len(nodes), "node"); len(nodes) > limit {
		nodes = append(nodes[:limit:limit], &all)
	}
	lines := []string{"     requests     limits"}
	if all.Use.Memory > 0 {
		lines[0] += "       use"
	}
	row := func(label string, requests, limits, use, whole int64) {
		line := " " + label
		for _, part := range []int64{requests, limits} {
			line += fmt.Sprintf(" %s %4s ", view.Bar(doctor.Share(part, whole), 6), doctor.Percent(doctor.Share(part, whole)))
		}
		if use > 0 {
			line += fmt.Sprintf("%4s", doctor.Percent(doctor.Share(use, whole)))
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	for _, n := range nodes {
		lines = append(lines, n.Name)
		row("cpu", n.Requests.CPU, n.Limits.CPU, n.Use.CPU, n.Allocatable.CPU)
		row("mem", n.Requests.Memory, n.Limits.Memory, n.Use.Memory, n.Allocatable.Memory)
		if n.Unbounded > 0 {
			lines = append(lines, "     "+prose.Count(n.Unbounded, "pod")+" with no memory limit")
		}
	}
	v.Add(view.Heading("Nodes against allocatable, fullest first"), view.Pre(strings.Join(lines, "\n")))
}

func addTiers(v *view.View, r doctor.Report, limit int) {
	if len(r.Priorities) == 0 {
		return
	}
	var lines []string
	for _, t := range r.Priorities[:min(limit, len(r.Priorities))] {
		var counts []string
		for i, n := range []int{t.Guaranteed, t.Burstable, t.BestEffort} {
			if n > 0 {
				counts = append(counts, fmt.Sprint(n, " ", []string{"Guaranteed", "Burstable", "BestEffort"}[i]))
			}
		}
		lines = append(lines, fmt.Sprintf("%s (%d): %s.", cmp.Or(t.Class, "No class"), t.Value, strings.Join(counts, ", ")))
	}
	if lower := len(r.Priorities) - limit; lower > 0 {
		lines = append(lines, fmt.Sprintf("And %d lower.", lower))
	}
	usual := "No class is the default, so a pod that names none gets 0."
	if d := r.DefaultPriority; d.Class != "" {
		usual = fmt.Sprintf("The default is %s (%d).", d.Class, d.Value)
	}
	v.Add(view.Heading("Pods by priority and QoS class"), view.Paragraph(view.T("{}", strings.Join(append(lines, usual), "\n"))))
}
