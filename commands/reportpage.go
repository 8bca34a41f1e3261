package commands

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/report"
	"github.com/sluice/sluice/internal/view"
)

// page answers a manager's questions first, and an engineer's after them.
func (d Dossier) page(withEntries bool) report.Page {
	p := report.Page{Kicker: "Sluice · upgrade report", Summary: d.summary(), Timeline: d.timeline()}
	p.Add("Approvals", each(d.Requests, approvalView)...)
	p.Add("Temporary changes", each(d.Changes, d.changeView)...)
	p.Add("Validation", d.validation()...)
	for _, e := range d.Evidence {
		if e.Forecast != nil {
			p.Add("Diagnosis at "+prose.Time(e.Time), ForecastView(*e.Forecast))
		}
	}
	if withEntries {
		log := view.Table{Header: []string{"Time (UTC)", "Entry", "What happened"}}
		for _, e := range d.Entries {
			log.Rows = append(log.Rows, []string{timeCell(e.Time), strconv.FormatUint(e.Seq, 10), e.Text})
		}
		p.Add("Audit entries", view.View{Blocks: []view.Block{log}})
	}
	p.Footer = view.T("Written {}, when the audit trail ended with entry {}. To prove that it has not changed since: {}",
		view.Time(d.Written), d.Head.Seq, view.Code("sluice audit verify --head "+d.Head.Hash))
	return p
}

func each[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

// facts leaves out those that have no value.
func facts(all ...view.Fact) view.Facts {
	return slices.DeleteFunc(all, func(f view.Fact) bool { return len(f.Value) == 0 })
}

func fact(label string, value any) view.Fact {
	if t, ok := value.(time.Time); ok {
		if value = view.Time(t); t.IsZero() {
			value = ""
		}
	}
	return view.Fact{Label: label, Value: view.T("{}", value)}
}

func (d Dossier) summary() view.View {
	r := d.Run
	v := view.View{Title: runTitle(r)}
	v.Tone, v.Lead = runState(r)
	var approvers []model.Person
	var ids []string
	for _, request := range d.Requests {
		if request.State == model.RequestApproved {
			approvers, ids = append(approvers, request.Approvers()...), append(ids, request.ApprovalID)
		}
	}
	approved := view.T("Nobody")
	if len(ids) > 0 {
		approved = view.T("{}, under {}", distinct(each(approvers, model.Person.String)), view.Code(distinct(ids)))
	}
	ran := view.T("Since {}", view.Time(r.Opened))
	if !r.Open() {
		ran = view.T("{} ({})", windowText(model.Window{Start: r.Opened, End: r.Closed}), prose.Duration(r.Closed.Sub(r.Opened)))
	}
	v.Add(facts(
		fact("Is it all back?", d.allBack()), fact("Asked by", r.Requester), fact("Approved by", approved), fact("Rollback owner", r.Owner),
		fact("Decided by", r.Decision.By), fact("Window", windowText(r.Scope.Window)), fact("Ran", ran),
	))
	addList(&v, "Follow up", r.Decision.FollowUps, func(text string) view.Item { return view.Item{Text: view.T("{}", text)} })
	return v
}

func distinct(names []string) string {
	slices.Sort(names)
	return prose.List(slices.Compact(names), len(names))
}

func (d Dossier) allBack() view.Text {
	var restored int
	var left []string
	for _, c := range d.Changes {
		switch {
		case c.State == model.ChangeRestored:
			restored++
		case c.State.Live(), c.State == model.ChangeSuperseded, c.State == model.ChangeKept:
			left = append(left, fmt.Sprintf("%s is %s", c.ID, c.State))
		}
	}
	switch {
	case len(left) > 0:
		return view.T("{} {}.", view.Strong("No."), prose.List(left, len(left)))
	case restored == 0:
		return view.T("No temporary change was made.")
	}
	return view.T("{} {} made and put back.", view.Strong("Yes."), prose.Count(restored, "temporary change"))
}

func approvalView(r model.Request) view.View {
	v := view.View{Lead: view.T("{}", prose.Sentence(r.Title))}
	v.Tone, v.Title = requestHeading(r)
	answers := facts(fact("Asked by", view.T("{}, {}", r.Requester, view.Time(r.Opened))))
	for _, a := range r.Approvals {
		answers = append(answers, fact("Approved by", view.T("{}, {}", personCell(a.By), view.Time(a.At))))
	}
	if r.State != model.RequestApproved && r.State != model.RequestPending {
		answers = append(answers, fact(capital(string(r.State)), view.T("{}, {}. {}", r.ClosedBy, view.Time(r.Closed), r.Reason)))
	}
	id := view.Code(r.ApprovalID)
	if r.Ticket != "" {
		id = view.Link(r.ApprovalID, r.Ticket)
	}
	covers := each(slices.Concat(r.Changes, r.Amends), func(g model.Grant) string { return g.Change })
	v.Add(append(answers, facts(fact("Approval ID", id), fact("Covers", prose.List(covers, len(covers))))...))
	accepted := slices.Concat(r.Accept, each(r.Findings, func(f model.Finding) string { return f.Name() + ": " + f.Summary }))
	addList(&v, "Approving confirms", accepted, func(text string) view.Item { return view.Item{Text: view.T("{}", text)} })
	return v
}

func (d Dossier) changeView(c model.Change) view.View {
	v := view.View{Tone: changeItem(c).Tone, Title: c.ID + " · " + c.Fix.Summary, Blocks: diffs(c.Fix)}
	var asked model.Request
	if i := slices.IndexFunc(d.Requests, func(r model.Request) bool { return r.ID == c.Request }); i >= 0 {
		asked = d.Requests[i]
	}
	v.Add(facts(
		fact("Reason", c.Reason), fact("Applied", c.Applied), fact("Expiry", c.Expires), fact("Outcome", changeState(c)),
		fact("Exceptions", strings.Join(exceptions(c, asked), " ")),
	))
	return v
}

// validation sets each pool's first capture beside its last.
func (d Dossier) validation() (views []view.View) {
	for _, name := range d.Run.Scope.Pools {
		seen := slices.DeleteFunc(slices.Clone(d.Evidence), func(e model.Evidence) bool { return e.Pool.Name != name })
		if len(seen) == 0 {
			continue
		}
		first, last := seen[0], seen[len(seen)-1]
		table := view.Table{Header: []string{"Pool " + name, "First capture", "Last capture"}, Rows: [][]string{
			{"Time (UTC)", timeCell(first.Time), timeCell(last.Time)},
			{"State in Azure", first.Pool.State, last.Pool.State},
			{"Version asked of Azure", first.Pool.Version, last.Pool.Version},
			{"Node image", first.Pool.NodeImage, last.Pool.NodeImage},
			{"Nodes", strconv.Itoa(first.Pool.Count), strconv.Itoa(last.Pool.Count)},
		}}
		views = append(views, view.View{Blocks: []view.Block{table}})
	}
	var checks view.List
	for _, e := range d.Entries {
		if found, ok := strings.CutPrefix(e.Text, model.StepValidate.String()+": "); ok && e.Kind == model.EntryStep {
			checks = append(checks, view.Item{Text: view.T("{}", capital(found))})
		}
	}
	if p := d.Run.Progress; len(checks) == 0 {
		checks = view.List{{Tone: view.Warn, Text: view.T("The run did not reach validation. Nodes upgraded: {} of {}.", p.Done, p.Total)}}
	}
	return append([]view.View{{Blocks: []view.Block{checks}}}, views...)
}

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
		add("Run", r.ID+" "+string(r.State), report.Bar{From: r.Opened, To: r.Closed, Tone: view.Plain, Label: "Waiting for approval"})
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
	named := map[string]*nodeStory{}
	for _, e := range d.Entries {
		if e.Object.Kind != model.KindNode || e.Kind != model.EntryNode && e.Kind != model.EntryBlock {
			continue
		}
		n := named[e.Object.Name]
		if n == nil {
			n = &nodeStory{name: e.Object.Name, work: report.Bar{From: e.Time, Tone: view.Busy, Label: "Node not finished"}}
			named[n.name], all = n, append(all, n)
		}
		last := len(n.blocks) - 1
		blocked := last >= 0 && n.blocks[last].To.IsZero()
		switch blocks := e.Kind == model.EntryBlock && e.Outcome != outcomeCleared; {
		case blocks && !blocked:
			n.blocks = append(n.blocks, report.Bar{From: e.Time, Tone: view.Bad, Label: "Drain blocked"})
		case !blocks && blocked:
			n.blocks[last].To = e.Time
		}
		if e.Outcome == outcomeUpgraded {
			n.work.To, n.work.Tone, n.work.Label = e.Time, view.Good, "Node drained and upgraded"
		}
	}
	return all
}
