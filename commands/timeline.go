package commands

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/report"
	"github.com/sluice/sluice/internal/view"
)

func (d Dossier) timeline() report.Timeline {
	end := cmp.Or(d.Run.Closed, d.Written)
	// Days of waiting for the window would squeeze the night itself into a sliver.
	start := d.Run.Opened
	if opens := d.Run.Scope.Window.Start; opens.After(start) && opens.Before(end) {
		start = opens
	}
	var t report.Timeline
	add := func(group, label string, bars ...report.Bar) {
		lane := report.Lane{Group: group, Label: label}
		for _, b := range bars {
			if b.To = cmp.Or(b.To, end); b.From.IsZero() || b.To.Before(start) {
				continue
			}
			b.From = slices.MaxFunc([]time.Time{b.From, start}, time.Time.Compare)
			if lane.Bars = append(lane.Bars, b); !slices.ContainsFunc(t.Legend, func(known report.Bar) bool { return known.Label == b.Label }) {
				t.Legend = append(t.Legend, b)
			}
		}
		if len(lane.Bars) > 0 {
			t.Lanes = append(t.Lanes, lane)
		}
	}
	add("Run", d.Run.ID, report.Bar{From: start, Tone: view.Pending, Label: "Run open"})
	for _, r := range d.Requests {
		add("Run", r.ID+" waiting", report.Bar{From: r.Opened, To: r.Closed, Tone: view.Busy, Label: "Waiting for approval"})
	}
	for _, e := range d.Entries {
		if e.Kind == model.EntryAlarm {
			add("Run", prose.Clip(e.Text, 70), report.Bar{From: e.Time, To: e.Time, Tone: view.Bad, Label: "Block or alarm"})
		}
	}
	for _, c := range d.Changes {
		add("Changes", c.ID+" "+string(c.Fix.Kind)+" "+c.Fix.Subject.Name, report.Bar{From: c.Applied, To: c.Closed, Tone: view.Warn, Label: "Change in force"})
	}
	for _, n := range d.nodes() {
		add("Nodes", n.name, append([]report.Bar{n.work}, n.blocks...)...)
	}
	return t
}

// nodeStory is a node's way through the upgrade. A bar with no end was still going.
type nodeStory struct {
	name   string
	work   report.Bar
	blocks []report.Bar
}

func (d Dossier) nodes() []*nodeStory {
	var all []*nodeStory
	var lastMove time.Time
	named := map[string]*nodeStory{}
	for _, e := range d.Entries {
		before := lastMove
		if e.Kind == model.EntryStep || e.Outcome == model.OutcomeUpgraded {
			lastMove = e.Time
		}
		// AKS has finished a pool, so what it drained and did not upgrade was a surge node.
		if _, validated := validation(e); validated {
			for _, n := range all {
				if n.work.To.IsZero() {
					n.work.To, n.work.Tone, n.work.Label = e.Time, view.Plain, "Surge node drained"
				}
			}
		}
		if e.Object.Kind != model.KindNode || e.Kind != model.EntryNode && e.Kind != model.EntryBlock {
			continue
		}
		n := named[e.Object.Name]
		if n == nil {
			n = &nodeStory{name: e.Object.Name, work: report.Bar{From: e.Time, Tone: view.Plain, Label: "Node not finished"}}
			// A node with no pods to evict is never seen draining. Its turn began with the move before.
			if e.Outcome == model.OutcomeUpgraded {
				n.work.From = cmp.Or(before, e.Time)
			}
			named[n.name], all = n, append(all, n)
		}
		last := len(n.blocks) - 1
		blocked := last >= 0 && n.blocks[last].To.IsZero()
		switch blocks := e.Kind == model.EntryBlock && e.Outcome != model.OutcomeCleared; {
		case blocks && !blocked:
			n.blocks = append(n.blocks, report.Bar{From: d.blockedSince(e), Tone: view.Bad, Label: "Block or alarm"})
		case !blocks && blocked:
			n.blocks[last].To = e.Time
		}
		if e.Outcome == model.OutcomeUpgraded {
			n.work.To, n.work.Tone, n.work.Label = e.Time, view.Good, "Node draining, then upgraded"
		}
	}
	return all
}

// blockedSince is when the drain stopped. Its entry was written once patience ran out.
func (d Dossier) blockedSince(block model.Entry) time.Time {
	for _, e := range d.Evidence {
		if e.Block.Node == block.Object.Name && !e.Time.Before(block.Time) && e.Block.Since.Before(block.Time) {
			return e.Block.Since
		}
	}
	return block.Time
}
