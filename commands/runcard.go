package commands

import (
	"fmt"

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
	if r.Guard.Concern != "" {
		v.Add(view.List{{Tone: view.Warn, Text: view.T("{}", r.Guard.Concern)}})
	}
	var facts view.Facts
	if len(r.Scope.Pools) > 1 {
		facts = append(facts, view.Fact{Label: "Pools", Value: poolTrack(r)})
	}
	if r.Progress.Total > 0 {
		facts = append(facts, view.Fact{Label: "Nodes", Value: nodeTrack(r)})
	}
	if ends := r.Progress.Ends; len(r.Progress.Left) > 0 && !ends.IsZero() && r.Block.Node == "" && !r.Closing() {
		facts = append(facts, view.Fact{Label: "Pool done at about", Value: view.T("{}", view.Time(ends))})
	}
	facts = append(facts, view.Fact{Label: "Window", Value: windowText(r.Scope.Window)}, view.Fact{Label: "Rollback owner", Value: view.T("{}", r.Owner)})
	if r.Approved {
		facts = append(facts, view.Fact{Label: "Approval", Value: view.T("{}", view.Code(r.ApprovalID))})
	}
	if r.Resumes != "" {
		facts = append(facts, view.Fact{Label: "Resumes", Value: view.T("{}", r.Resumes)})
	}
	v.Add(facts)
	addList(&v, "Temporary changes", changes, changeItem)
	addList(&v, "Follow up", r.Decision.FollowUps, func(text string) view.Item { return view.Item{Text: view.T("{}", text)} })
	v.Actions = runActions(r)
	return v, nil
}

func runActions(r model.Run) (actions []view.Action) {
	switch {
	case !r.Open() && r.Decision.Outcome == model.Deferred:
		return []view.Action{{Label: "Resume", Command: []string{"resume", r.ID}}}
	case r.Lingering():
		return []view.Action{{Label: "Stop", Command: []string{"stop", r.ID}, Tone: view.Bad, Confirm: "Abort the upgrade that was started outside Sluice?"}}
	case r.Closing():
		return nil
	case r.Approved:
		actions = []view.Action{{Label: "Extend", Command: []string{"extend", r.ID}}}
	}
	return append(actions,
		view.Action{Label: "Defer", Command: []string{"defer", r.ID}, Confirm: "Pause until another window? Sluice aborts the upgrade and restores every change, then offers Resume."},
		view.Action{Label: "Stop", Command: []string{"stop", r.ID}, Tone: view.Bad, Confirm: "Give this upgrade up? Sluice aborts it and restores every change. Nodes that are done stay upgraded."})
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
	step := view.Strong(fmt.Sprintf("Step %d of %d: %s.", r.Step, model.StepDecide, r.Step))
	if r.Block.Node != "" && !r.Closing() {
		return view.Warn, view.T("{} {}. {} {}", view.Strong("Blocked on"), view.Code(r.Block.Node), step, r.Waiting)
	}
	return view.Busy, view.T("{} {}", step, r.Waiting)
}

// poolTrack draws the pools in their order: done, in hand, and not reached.
func poolTrack(r model.Run) view.Text {
	pools := make([]view.Text, len(r.Scope.Pools))
	for i, name := range r.Scope.Pools {
		switch {
		case i < len(r.Done):
			pools[i] = view.T("● {}", name)
		case name == r.Pool:
			pools[i] = view.T("◉ {}", view.Strong(name))
		default:
			pools[i] = view.T("○ {}", name)
		}
	}
	return view.Join(pools, "  ")
}

func nodeTrack(r model.Run) view.Text {
	p := r.Progress
	nodes := view.T("{} {} of {} upgraded", view.Bar(float64(p.Done)/float64(p.Total), 10), p.Done, p.Total)
	switch {
	case r.Closing():
	case r.Block.Node != "":
		return view.T("{}, blocked", nodes)
	case len(p.Draining) > 0 && len(p.Left) == 0:
		return view.T("{}, removing the surge", nodes)
	case len(p.Draining) > 0:
		return view.T("{}, now on {}", nodes, view.Code(prose.List(p.Draining, 2)))
	}
	return nodes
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
