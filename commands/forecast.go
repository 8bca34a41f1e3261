package commands

import (
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
)

// How much of a forecast a view spells out. The JSON has all of it.
const (
	findingsPerCause = 3
	findingsInFull   = 12
	stepsShown       = 10
	nodesShown       = 12
)

// ForecastView leads with the verdict, then the findings worst first, the plan, and the
// drain node by node.
func ForecastView(f model.Forecast) view.View {
	subject := "drain"
	if f.Verdict != f.Drain && f.Drain != "" {
		subject = "upgrade"
	}
	v := view.Say(verdictColour(f.Verdict), "The {} of {} is {}.", subject, view.Code(f.Pool), view.Strong(string(f.Verdict)))
	if facts := forecastFacts(f); len(facts) > 0 {
		v.Add(facts)
	}
	if len(f.Findings) > 0 {
		v.Add(view.Heading("Findings"), groupedFindings(f.Findings))
	}
	addList(&v, "Plan", f.Plan[:min(len(f.Plan), stepsShown)], planItem)
	if more := len(f.Plan) - stepsShown; more > 0 {
		v.Add(view.Note(view.T("And {}.", prose.Count(more, "more step"))))
	}
	if len(f.Nodes) > 0 {
		v.Add(view.Heading("Node by node"), drainPicture(f.Nodes))
	}
	if len(f.Assumptions) > 0 {
		v.Add(view.Note(view.T("{}", strings.Join(f.Assumptions, " "))))
	}
	return v
}

func verdictColour(v model.Verdict) view.Tone {
	switch v {
	case model.Clear:
		return view.Good
	case model.Blocked:
		return view.Bad
	}
	return view.Warn
}

func forecastFacts(f model.Forecast) (facts view.Facts) {
	add := func(label, format string, args ...any) {
		facts = append(facts, view.Fact{Label: label, Value: view.T(format, args...)})
	}
	if f.Replays > 0 && f.Drain != model.Unknown {
		switch f.Stalled {
		case 0:
			add("Replays", "none of {} stalled", f.Replays)
		case f.Replays:
			add("Replays", "all {} stalled", f.Replays)
		default:
			add("Replays", "{} of {} stalled", f.Stalled, f.Replays)
		}
	}
	if len(f.Changes()) > 0 {
		add("With the plan", "the drain is {}", f.DrainAfterPlan)
	}
	if len(f.Outages) > 0 {
		add("Goes down", "{}", prose.List(refPaths(f.Outages), 5))
	}
	if len(f.PossibleOutages) > 0 {
		add("May go down", "{}", prose.List(refPaths(f.PossibleOutages), 5))
	}
	if f.Minutes > 0 && f.Drain != model.Unknown {
		condition := ""
		if f.Drain != model.Clear {
			condition = ", once nothing blocks"
		}
		add("Takes", "about {}{}", prose.Duration(time.Duration(f.Minutes)*time.Minute), condition)
	}
	return facts
}

func refPaths(refs []model.Ref) []string { return each(refs, model.Ref.Path) }

// groupedFindings spells out the first few findings of each cause and names the rest,
// so that hundreds of one kind cannot crowd out one of another.
func groupedFindings(findings []model.Finding) (list view.List) {
	var groups [][]model.Finding
	for _, f := range findings {
		i := slices.IndexFunc(groups, func(g []model.Finding) bool { return g[0].Code == f.Code && g[0].Effect == f.Effect })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], f)
	}
	apiece, spelt := findingsPerCause, 0
	if len(findings) > findingsInFull {
		apiece = 1
	}
	for _, group := range groups {
		n := min(apiece, len(group), findingsInFull-spelt)
		if len(group) == n+1 && spelt+n < findingsInFull {
			n++
		}
		for _, f := range group[:n] {
			list = append(list, findingItem(f))
		}
		if spelt += n; n == len(group) {
			continue
		}
		var rest []model.Ref
		for _, f := range group[n:] {
			rest = append(rest, f.Object)
		}
		list = append(list, view.Item{
			Tone: effectTone(group[0].Effect),
			Text: view.T("{} · {} · {} more: {}", view.Strong(string(group[0].Code)), group[0].Effect, len(rest), prose.List(refPaths(rest), 5)),
		})
	}
	return list
}

func findingItem(f model.Finding) view.Item {
	item := view.Item{
		Tone:   effectTone(f.Effect),
		Text:   view.T("{} · {} · {} {}", view.Strong(string(f.Code)), f.Effect, f.Object.Kind, view.Code(f.Object.Path())),
		Detail: []view.Text{view.T("{}", f.Summary)},
	}
	if f.Do != "" || f.Avoid != "" {
		item.Detail = append(item.Detail, view.T("{}", strings.TrimSpace(f.Do+" "+f.Avoid)))
	}
	if f.Command != "" {
		item.Detail = append(item.Detail, view.T("{}", view.Code(f.Command)))
	}
	return item
}

func planItem(fix model.Fix) view.Item {
	item := view.Item{Text: view.T("{} {}", view.Code(string(fix.Kind)), fix.Summary)}
	if fix.Lasting != "" {
		item.Detail = []view.Text{view.T("Lasting fix: {}", fix.Lasting)}
	}
	return item
}

func effectTone(e model.Effect) view.Tone {
	switch e {
	case model.Blocks, model.Outage:
		return view.Bad
	case model.Advice:
		return view.Pending
	}
	return view.Warn
}

// drainPicture is a line for each node or, in a large pool, for the first that meet
// trouble. Lines are short, for a phone.
func drainPicture(nodes []model.NodeDrain) (list view.List) {
	quiet, troubled := 0, 0
	for _, n := range nodes {
		// The rest of a name is the same throughout the pool.
		item := view.Item{Tone: view.Good, Text: view.T("{} · {}", view.Code(n.Name[strings.LastIndex(n.Name, "-")+1:]), prose.Count(n.Evicted, "pod"))}
		if n.Surge {
			item.Text = view.T("surge node · {}", prose.Count(n.Evicted, "pod"))
		}
		if len(n.Down) > 0 {
			item.Tone, item.Text = view.Warn, view.T("{} · takes down {}", item.Text, prose.List(refPaths(n.Down), 2))
		}
		if len(n.Stalled) > 0 {
			item.Tone, item.Text = view.Bad, view.T("{} · stalls on {}", item.Text, prose.List(refPaths(n.Stalled), 2))
		}
		switch {
		case len(nodes) > nodesShown && item.Tone == view.Good:
			quiet++
		case len(list) == nodesShown:
			troubled++
		default:
			list = append(list, item)
		}
	}
	if troubled > 0 {
		list = append(list, view.Item{Tone: view.Bad, Text: view.T("{} with trouble", prose.Count(troubled, "more node"))})
	}
	if quiet > 0 {
		list = append(list, view.Item{Tone: view.Good, Text: view.T("{} without trouble", prose.Count(quiet, "node"))})
	}
	return list
}
