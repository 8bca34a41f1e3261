package commands

import (
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
)

// Rescued is what came of one change that was found by its marker.
type Rescued struct {
	Change   model.Change `json:"change"`
	Restored bool         `json:"restored"`
	Result   string       `json:"result,omitempty"`
}

// RescueReply reports on restore --all or --expired, or previews it. Its status is 1
// while anything is left.
func RescueReply(results []Rescued, done bool) Reply {
	v := view.Say(view.Plain, "Found {} by marker.", prose.Count(len(results), "temporary change"))
	reply := Reply{Model: results}
	for _, r := range results {
		item := view.Item{Tone: view.Warn, Text: view.T("{} {}", view.Strong(r.Change.ID), r.Change.Fix.Subject)}
		for _, p := range r.Change.Fix.Patches {
			item.Detail = append(item.Detail, view.T("{} → {}; expiry {}", p.After(), p.Before(), view.Time(r.Change.Expires)))
		}
		if r.Result != "" {
			item.Detail = append(item.Detail, view.T("{}", r.Result))
		}
		if r.Restored {
			item.Tone = view.Good
		}
		v.Add(view.List{item})
	}
	if slices.ContainsFunc(results, func(r Rescued) bool { return !r.Restored }) {
		reply.Status = 1
	}
	if !done && len(results) > 0 {
		v.Add(view.Paragraph(view.T("Nothing was changed. Add {} to restore these.", view.Code("--yes"))))
	}
	v.Add(view.Note(view.T("A pool takes no marker, so a changed surge is not covered. Look with {}.", view.Code("az aks nodepool list"))))
	reply.View = v
	return reply
}
