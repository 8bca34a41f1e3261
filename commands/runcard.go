package commands

import (
	"fmt"
	"regexp"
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
	if r.Guard.Concern != "" {
		v.Add(view.List{{Tone: view.Warn, Text: view.T("{}", r.Guard.Concern)}})
	}
	var all view.Facts
	if len(r.Scope.Pools) > 1 {
		all = append(all, fact("Pools", poolTrack(r)))
	}
	if r.Progress.Total > 0 {
		all = append(all, fact("Nodes", nodeTrack(r)))
	}
	if len(r.Progress.Left) > 0 && r.Block.Node == "" && !r.Closing() {
		all = append(all, fact("Pool done at about", r.Progress.Ends))
	}
	all = append(all, fact("Window", windowText(r.Scope.Window)), fact("Rollback owner", r.Owner))
	if r.Approved {
		all = append(all, fact("Approval", view.Code(r.ApprovalID)))
	}
	v.Add(facts(append(all, fact("Resumes", r.Resumes))...))
	addList(&v, "Temporary changes", changes, changeItem)
	addList(&v, "Follow up", r.Decision.FollowUps, followUpItem)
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
	return append(actions, button("Defer", "defer", r.ID), button("Stop", "stop", r.ID))
}

// button is a command's button, wherever it is offered. One that aborts an upgrade
// asks first: on a phone it is a slip of the thumb away.
func button(label string, command ...string) view.Action {
	action := view.Action{Label: label, Command: command}
	switch verb, run, _ := strings.Cut(strings.Join(command, " "), " "); verb {
	case "defer":
		action.Confirm = "Put " + run + " off to another window? Sluice aborts the upgrade and restores every change, then offers Resume."
	case "stop":
		action.Tone, action.Confirm = view.Bad, "Give "+run+" up? Sluice aborts the upgrade and restores every change. Nodes that are done stay upgraded."
	}
	return action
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

var endsInCommand = regexp.MustCompile(`^(.*?:) ((?:az|kubectl) .*)$`)

// followUpItem sets a command apart, so that it can be copied.
func followUpItem(text string) view.Item {
	if m := endsInCommand.FindStringSubmatch(text); m != nil {
		return view.Item{Text: view.T("{}", m[1]), Detail: []view.Text{view.T("{}", view.Code(m[2]))}}
	}
	return plainItem(text)
}
