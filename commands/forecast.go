package commands

import (
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// ForecastView leads with the verdict, then the findings worst first, then the plan.
func ForecastView(f model.Forecast) view.View {
	v := view.Say(view.Bad, "The drain of {} is {}.", view.Code(f.Pool), view.Strong(string(f.Verdict)))
	if f.Verdict == model.Clear {
		v.Tone = view.Good
	}
	addList(&v, "Findings", f.Findings, findingItem)
	addList(&v, "Plan", f.Plan, func(fix model.Fix) view.Item {
		return view.Item{Text: view.T("{} {}", view.Code(string(fix.Kind)), fix.Summary)}
	})
	return v
}

func findingItem(f model.Finding) view.Item {
	item := view.Item{
		Tone:   effectTone(f.Effect),
		Text:   view.T("{} · {} {}", view.Strong(string(f.Code)), f.Object.Kind, view.Code(f.Object.Path())),
		Detail: []view.Text{view.T("{}", f.Summary)},
	}
	if f.Do != "" || f.Avoid != "" {
		item.Detail = append(item.Detail, view.T("{} {}", f.Do, f.Avoid))
	}
	if f.Command != "" {
		item.Detail = append(item.Detail, view.T("{}", view.Code(f.Command)))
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
