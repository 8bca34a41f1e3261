package commands

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// changeView is all that there is to say of one change.
func changeView(c model.Change, asked model.Request) view.View {
	v := view.View{Tone: changeItem(c).Tone, Title: c.ID + " · " + c.Fix.Summary, Blocks: slices.Concat(diffs(c.Fix), route(c.Fix))}
	v.Add(facts(
		fact("State", changeState(c)), fact("Cluster", c.Cluster), fact("Reason", c.Reason), fact("Applied", c.Applied), fact("Expiry", c.Expires),
		fact("Exceptions", strings.Join(exceptions(c, asked), " ")),
	))
	return v
}

// diffs shows a fix's patches, old → new.
func diffs(fix model.Fix) []view.Block {
	var blocks []view.Block
	for _, p := range fix.Patches {
		diff := view.Diff{Object: p.Object.Kind + " " + p.Object.Path()}
		for _, f := range p.Fields {
			diff.Lines = append(diff.Lines, view.DiffLine{Field: f.Name(), Old: f.Old.String(), New: f.New.String()})
		}
		blocks = append(blocks, diff)
	}
	return blocks
}

// route says how a fix gets past a reconciler, and what else there is to know.
func route(fix model.Fix) []view.Block {
	var notes []view.Text
	switch {
	case fix.Commit != nil:
		notes = append(notes, view.T("Sluice commits this to {} on {} in {}, and undoes it with a second commit.", view.Code(fix.Commit.File), view.Code(fix.Commit.Branch), fix.Commit.Repository))
	case fix.Hold != nil && fix.Hold.Key != "":
		notes = append(notes, view.T("{} is held off this object meanwhile, by {}. To make the change last, merge the diff above.", fix.Hold.Reconciler, view.Code(fix.Hold.Key+": disabled")))
	case fix.Hold != nil:
		notes = append(notes, view.T("{} is held off this field meanwhile, by one element in its {}. To make the change last, merge the diff above.", fix.Hold.Reconciler, view.Code("ignoreDifferences")))
	}
	for _, note := range fix.Notes {
		notes = append(notes, view.T("{}", note))
	}
	if len(notes) == 0 {
		return nil
	}
	return []view.Block{view.Paragraph(view.Join(notes, " "))}
}

// changeState says where a change stands, and until when.
func changeState(c model.Change) view.Text {
	switch {
	case c.Waiting != "":
		return view.T("{}, waiting. {}", c.State, c.Waiting)
	case c.State == model.ChangeActive:
		return view.T("in force until {}", view.Time(c.Expires))
	case c.State == model.ChangeRestored:
		return view.T("restored {}", view.Time(c.Closed))
	case c.State == model.ChangeRestoring:
		return view.T("being restored")
	case c.State.Open():
		return view.T("not applied yet; to be put back {} at the latest", view.Time(c.Expires))
	}
	return view.T("{}. {}", c.State, c.Ending)
}

// changeItem is a change in a list of them.
func changeItem(c model.Change) view.Item {
	tone := view.Pending
	switch {
	case c.State == model.ChangeSuperseded, c.Waiting != "":
		tone = view.Warn
	case c.State == model.ChangeRestored, c.State == model.ChangeKept:
		tone = view.Good
	case c.State.Live():
		tone = view.Busy
	}
	return view.Item{Tone: tone, Text: view.T("{} {} · {}", view.Strong(c.ID), c.Fix.Summary, changeState(c))}
}
