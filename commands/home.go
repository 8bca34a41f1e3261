package commands

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// App Home lists this many closed runs and coming windows.
const homeDecisions, homeWindows = 5, 10

// home is what one person's App Home shows.
type home struct {
	// yours are the requests that the person can approve.
	yours   []model.Request
	runs    []model.Run
	changes []model.Change
	// decisions is for readers of the record.
	reader    bool
	decisions []model.Entry
}

// Home draws a user's App Home. It reads only the store, so it is quick, and it is
// not recorded: it shows nothing that status and audit would refuse.
func (s *Service) Home(ctx context.Context, user string) view.View {
	h, err := s.home(ctx, user)
	if err != nil {
		return Explain(err)
	}
	v := view.View{Title: "Sluice", Lead: view.T("{}, {} in force.", prose.Count(len(h.runs), "open run"), prose.Count(len(h.changes), "temporary change"))}
	if len(h.runs)+len(h.changes) == 0 {
		v.Lead = view.T("No run is open, and no temporary change is in force.")
	}
	v.More = s.Config.Slack.Command + " status lists all of it."
	buttons := view.Buttons{{Label: "Check a pool", Command: []string{"check"}}, {Label: "Status", Command: []string{"status"}}}
	if h.reader {
		buttons = append(buttons, view.Action{Label: "Audit trail", Command: []string{"audit"}},
			view.Action{Label: "Last quarter's changes", Command: []string{"audit", "last quarter"}})
	}
	v.Add(append(buttons, view.Action{Label: "All commands", Command: []string{"help"}}))
	addRows(&v, "Waiting for your approval", h.yours, func(r model.Request) (view.Item, view.Buttons) {
		return requestItem(r), view.Buttons{{Label: "Review " + r.ID, Command: []string{"approve", r.ID}, Tone: view.Good}, {Label: "Deny " + r.ID, Command: []string{"deny", r.ID}}}
	})
	addRows(&v, "Open runs", h.runs, func(r model.Run) (view.Item, view.Buttons) {
		return runItem(r), view.Buttons{{Label: "Show " + r.ID, Command: []string{"status", r.ID}}}
	})
	addList(&v, "Temporary changes in force", h.changes, func(c model.Change) view.Item {
		item := changeItem(c)
		item.Text = view.T("{} · {}", item.Text, c.Cluster)
		return item
	})
	addList(&v, "Coming windows", s.comingWindows(), func(w comingWindow) view.Item {
		return view.Item{Tone: view.Pending, Text: view.T("{} · {}", view.Strong(w.cluster), windowText(w.Window))}
	})
	addRows(&v, "Recent decisions", h.decisions, func(e model.Entry) (view.Item, view.Buttons) {
		return entryItem(e, Slack), view.Buttons{{Label: "Report on " + e.Run, Command: []string{"report", e.Run}}}
	})
	return v
}

func (s *Service) home(ctx context.Context, user string) (h home, err error) {
	c := &Call{From: Slack}
	if c.By, err = s.Gate.Member(ctx, user); err != nil {
		return h, err
	}
	readable, err := s.readable(ctx, c)
	if h.reader = err == nil; !h.reader && !model.Refused(err) {
		return h, err
	}
	var pending []model.Request
	err = s.Store.View(func(tx *store.Tx) (err error) {
		var failed [4]error
		pending, failed[0] = tx.PendingRequests()
		h.runs, failed[1] = tx.OpenRuns()
		h.changes, failed[2] = tx.OpenChanges()
		if readable.Require(store.ByKind.Is(string(model.EntryDecision))); h.reader {
			h.decisions, failed[3] = tx.Take(tx.Select(readable).Before(math.MaxInt), homeDecisions)
		}
		return errors.Join(failed[:]...)
	})
	h.changes = slices.DeleteFunc(h.changes, func(c model.Change) bool { return !c.State.Live() })
	for _, r := range pending {
		if _, err := s.Desk.Approver(ctx, r, user); err == nil && !r.ApprovedBy(user) {
			h.yours = append(h.yours, r)
		} else if err != nil && !model.Refused(err) {
			return h, err
		}
	}
	return h, err
}

type comingWindow struct {
	model.Window
	cluster string
}

// comingWindows lists each cluster's next window, soonest first.
func (s *Service) comingWindows() (all []comingWindow) {
	for _, cluster := range s.Config.Clusters {
		for _, w := range window.Coming(cluster.Upgrade, time.Now(), 1) {
			all = append(all, comingWindow{w, cluster.Name})
		}
	}
	slices.SortStableFunc(all, func(a, b comingWindow) int { return a.Start.Compare(b.Start) })
	return all[:min(len(all), homeWindows)]
}

// addRows is addList for items that have buttons of their own.
func addRows[T any](v *view.View, heading string, all []T, row func(T) (view.Item, view.Buttons)) {
	for i, one := range all {
		if i == 0 {
			v.Add(view.Heading(heading))
		}
		item, buttons := row(one)
		v.Add(view.List{item}, buttons)
	}
}
