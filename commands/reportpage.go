package commands

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	p.Add("Validation", d.pools()...)
	var diagnoses []view.View
	for _, e := range d.Evidence {
		if e.Forecast != nil {
			v := ForecastView(*e.Forecast)
			v.Title = e.Forecast.Pool + " · " + prose.Time(e.Time)
			diagnoses = append(diagnoses, v)
		}
	}
	p.Add("Diagnoses", diagnoses...)
	if withEntries {
		log := view.Table{Header: []string{"Time (UTC)", "Entry", "What happened"}}
		for _, e := range d.Entries {
			log.Rows = append(log.Rows, []string{timeCell(e.Time), strconv.FormatUint(e.Seq, 10), e.Text})
		}
		p.Add("Audit entries", view.View{Blocks: []view.Block{log}})
	}
	p.Footer = view.T("Written {}, when the audit trail ended with entry {}. To prove that the trail has not changed since: {}",
		view.Time(d.Written), d.Head.Seq, view.Code("sluice audit verify --head "+d.Head.Hash))
	return p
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
		fact("Decided by", r.Decision.By), fact("Window", windowText(r.Scope.Window)), fact("Ran", ran), fact("Goes on from", r.Resumes),
	))
	addList(&v, "Follow up", r.Decision.FollowUps, followUpItem)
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
	// An ID on a request that nobody approved must not read as an approval.
	id := fact("Ticket", ticket(r))
	if len(r.Approvals) > 0 {
		id.Label = "Approval ID"
	}
	covers := each(slices.Concat(r.Changes, r.Amends), func(g model.Grant) string { return g.Change })
	v.Add(append(answers, facts(id, fact("Covers", prose.List(covers, len(covers))))...))
	accepted := slices.Concat(r.Accept, each(r.Findings, func(f model.Finding) string { return f.Name() + ": " + f.Summary }))
	addList(&v, "Approving confirms", accepted, plainItem)
	return v
}

func (d Dossier) changeView(c model.Change) view.View {
	var asked model.Request
	if i := slices.IndexFunc(d.Requests, func(r model.Request) bool { return r.ID == c.Request }); i >= 0 {
		asked = d.Requests[i]
	}
	return changeView(c, asked)
}

// validation returns what the validation step found, if the entry is that step's.
func validation(e model.Entry) (found string, ok bool) {
	found, ok = strings.CutPrefix(e.Text, model.StepValidate.String()+": ")
	return found, ok && e.Kind == model.EntryStep
}

// pools sets each pool's first capture beside its last.
func (d Dossier) pools() (views []view.View) {
	for _, name := range d.Run.Scope.Pools {
		seen := slices.DeleteFunc(slices.Clone(d.Evidence), func(e model.Evidence) bool { return e.Pool.Name != name })
		if len(seen) == 0 {
			continue
		}
		first, last := seen[0], seen[len(seen)-1]
		table := view.Table{Header: []string{"", "First capture", "Last capture"}, Rows: [][]string{
			{"Time (UTC)", timeCell(first.Time), timeCell(last.Time)},
			{"State in Azure", first.Pool.State, last.Pool.State},
			{"Version asked of Azure", first.Pool.Version, last.Pool.Version},
			{"Node image", first.Pool.NodeImage, last.Pool.NodeImage},
			{"Nodes", strconv.Itoa(first.Pool.Count), strconv.Itoa(last.Pool.Count)},
		}}
		views = append(views, view.View{Title: name, Blocks: []view.Block{table}})
	}
	var checks view.List
	for _, e := range d.Entries {
		if found, ok := validation(e); ok {
			tone := view.Warn
			if slices.Contains(d.Run.Done, e.Object.Name) || d.Run.Decision.Outcome == model.Completed {
				tone = view.Good
			}
			checks = append(checks, view.Item{Tone: tone, Text: view.T("{}", capital(found))})
		}
	}
	if p := d.Run.Progress; len(checks) == 0 {
		checks = view.List{{Tone: view.Warn, Text: view.T("The run did not reach validation. Nodes upgraded: {} of {}.", p.Done, p.Total)}}
	}
	return append([]view.View{{Blocks: []view.Block{checks}}}, views...)
}
