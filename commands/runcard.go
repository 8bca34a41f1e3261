package commands

import (
	"fmt"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// runCard says in one screen where a run is, what holds it up and what is in force.
func runCard(tx *store.Tx, id string) (view.View, error) {
	r, err := tx.Run(id)
	if err != nil {
		return view.View{}, err
	}
	changes, err := tx.ChangesByID(r.Changes)
	if err != nil {
		return view.View{}, err
	}
	v := view.View{Title: runTitle(r)}
	v.Tone, v.Lead = runState(r)
	facts := view.Facts{{Label: "Steps", Value: view.T("{}", stepTrack(r))}}
	if p := r.Progress; p.Total > 0 {
		nodes := view.T("{} {} of {} upgraded", view.Bar(float64(p.Done)/float64(p.Total), 10), p.Done, p.Total)
		if p.Draining != "" && r.Open() {
			nodes = view.T("{}, draining {}", nodes, view.Code(p.Draining))
		}
		facts = append(facts, view.Fact{Label: "Nodes", Value: nodes})
	}
	facts = append(facts, view.Fact{Label: "Window", Value: windowText(r.Scope.Window)}, view.Fact{Label: "Rollback owner", Value: view.T("{}", r.Owner)})
	if r.Approved {
		facts = append(facts, view.Fact{Label: "Approval", Value: view.T("{}", view.Code(r.ApprovalID))})
	}
	v.Add(facts)
	addList(&v, "Temporary changes", changes, changeItem)
	addList(&v, "Follow up", r.Decision.FollowUps, func(text string) view.Item { return view.Item{Text: view.T("{}", text)} })
	if !r.Closing() {
		v.Actions = []view.Action{
			{Label: "Defer", Command: []string{"defer", r.ID}, Confirm: "Abort the upgrade and restore every change, to go on in another window?"},
			{Label: "Stop", Command: []string{"stop", r.ID}, Tone: view.Bad, Confirm: "Abort the upgrade and restore every change? Nodes that are done stay upgraded."},
		}
	}
	return v, nil
}

func runTitle(r model.Run) string {
	return fmt.Sprintf("%s · %s · %s → %s", r.ID, r.Cluster, prose.List(r.Scope.Pools, 3), r.Scope.Version)
}

func runState(r model.Run) (view.Tone, view.Text) {
	if !r.Open() {
		tone := view.Warn
		if r.Decision.Outcome == model.Completed {
			tone = view.Good
		}
		return tone, view.T("{} {}", view.Strong(capital(string(r.Decision.Outcome))+"."), r.Decision.Reason)
	}
	return view.Busy, view.T("{} {}", view.Strong(fmt.Sprintf("Step %d of %d: %s.", r.Step, model.StepDecide, r.Step)), r.Waiting)
}

// stepTrack draws the ten steps: done, in hand, and not reached.
func stepTrack(r model.Run) string {
	var track strings.Builder
	for step := model.StepScope; step <= model.StepDecide; step++ {
		switch {
		case step == r.Step && r.Open():
			track.WriteString("◉")
		case step > r.Step, r.Closing() && step > r.Decision.At && step < model.StepRestore:
			track.WriteString("○")
		default:
			track.WriteString("●")
		}
	}
	return track.String()
}

func windowText(w model.Window) view.Text {
	return view.T("{} to {}", view.Time(w.Start), view.Time(w.End))
}

// addList adds a heading and a list, unless there is nothing to list.
func addList[T any](v *view.View, heading string, all []T, item func(T) view.Item) {
	if len(all) == 0 {
		return
	}
	list := make(view.List, len(all))
	for i, one := range all {
		list[i] = item(one)
	}
	v.Add(view.Heading(heading), list)
}
