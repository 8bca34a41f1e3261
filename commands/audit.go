package commands

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

const (
	allKinds = "all"
	// maxPage bounds a page in a terminal. An export has no bound.
	maxPage = 10_000
)

var exportFormats, reportFormats = []string{"csv", "jsonl"}, []string{"html", "zip"}

func auditVerbs() []Verb {
	kind := Param{Name: "kind", Help: "main (Slack's default), all (the terminal's), or kinds such as approval,refusal", bare: []string{allKinds}}
	return []Verb{
		{
			Name: "audit", Summary: "Read the record, newest first", On: Slack | Terminal, Args: []Param{aboutParam},
			Options: slices.Concat(filterParams, []Param{
				kind, {Name: "limit", Help: "how many entries to show"},
				{Name: "before", Help: "show entries older than this number"}, {Name: "after", Help: "show entries newer than this number"},
			}),
			run: (*Service).audit,
		},
		{Name: "audit filter", Summary: "Choose what to read", On: Button, Args: []Param{aboutParam}, Options: append(slices.Clone(filterParams), kind), run: (*Service).auditForm},
		{
			Name: "audit export", Summary: "Export changes as CSV, or entries as JSON Lines", On: Slack | Terminal, Args: []Param{aboutParam},
			Options: append(slices.Clone(filterParams), Param{Name: "format", Help: "csv (a row for each change) or jsonl (every entry, with its hash)", bare: exportFormats}),
			run:     (*Service).export,
		},
		{
			Name: "audit verify", Summary: "Check that no entry was altered, removed or reordered", On: Slack | Terminal,
			Options: []Param{{Name: "head", Help: "a hash that was posted to Slack, which the trail must still hold"}}, run: (*Service).verify,
		},
		{
			Name: "report", Summary: "Get a run's report, or its evidence", On: Slack | Terminal,
			Args:    []Param{{Name: "run", Help: "the run's ID, such as R-7", choices: (*Service).recentRunChoices}},
			Options: []Param{{Name: "format", Help: "html (one page) or zip (the page and the evidence)", bare: reportFormats}}, run: (*Service).report,
		},
		{Name: "backup", Summary: "Copy the database, even while the bot runs", On: Terminal, run: (*Service).backup},
	}
}

func (s *Service) audit(ctx context.Context, c *Call) (Reply, error) {
	q, err := s.query(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	kind, usual := store.MainKinds, 15
	if c.From == Terminal {
		kind, usual = allKinds, 100
	}
	kind = strings.ToLower(cmp.Or(c.Values["kind"], kind))
	kinds, errKind := kindTerms(kind)
	limit, errLimit := c.count("limit", usual, maxPage)
	before, errBefore := c.count("before", math.MaxInt, math.MaxInt)
	after, errAfter := c.count("after", 0, math.MaxInt)
	if err := cmp.Or(errKind, errLimit, errBefore, errAfter); err != nil {
		return Reply{}, err
	}
	var p page
	var fates view.List
	err = s.Store.View(func(tx *store.Tx) (err error) {
		matching := tx.Select(q.Filter)
		shown := matching
		if kinds != nil {
			shown = tx.Narrow(matching, kinds...)
		}
		seqs := shown.Before(before)
		if after > 0 {
			seqs = shown.After(after)
		}
		if p.entries, err = tx.Take(seqs, limit); c.From != Terminal {
			p.entries = fitPage(p.entries)
		}
		if after > 0 {
			slices.Reverse(p.entries)
		}
		if p.total, p.hidden = shown.Len(), matching.Len()-shown.Len(); len(p.entries) > 0 {
			for range shown.After(int(p.entries[0].Seq)) {
				p.newer++
			}
		}
		// Sluice does the restoring, so one person's entries cannot say what is back.
		if c.Values["person"] == "" && err == nil {
			fates, err = changeFates(tx, q.Filter, matching)
		}
		return err
	})
	v := p.view(q, fates, c.From)
	v.Actions = p.actions(c, kind)
	return Reply{View: v, Model: p.entries, Replace: true}, err
}

// kindTerms returns nil for all kinds.
func kindTerms(typed string) (terms []store.Term, err error) {
	for _, word := range strings.FieldsFunc(typed, func(r rune) bool { return r == ',' || r == ' ' }) {
		kind, err := suggest.Pick("kind", strings.TrimSuffix(word, "s"), kindNames())
		if err != nil {
			if kind, err = suggest.Pick("kind", word, kindNames()); err != nil {
				return nil, err
			}
		}
		if kind == allKinds {
			return nil, nil
		}
		terms = append(terms, store.ByKind.Is(kind))
	}
	return terms, nil
}

func kindNames() []string {
	names := []string{store.MainKinds, allKinds}
	for _, kind := range model.EntryKinds {
		names = append(names, string(kind))
	}
	return names
}

// count reads an option that is a whole number.
func (c *Call) count(name string, usual, most int) (int, error) {
	if c.Values[name] == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(c.Values[name])
	if err != nil || n < 1 {
		return 0, model.Refuse("%s must be a whole number above zero, not %q.", capital(name), c.Values[name])
	} else if n > most {
		return 0, model.Refuse("%s can be %d at most. For more, use audit export.", capital(name), most)
	}
	return n, nil
}

func (s *Service) auditForm(ctx context.Context, c *Call) (Reply, error) {
	_, err := s.readable(ctx, c)
	input := func(name, label, hint string, choices ...string) view.Input {
		return view.Input{Name: name, Label: label, Hint: hint, Initial: c.Values[name], Choices: choices, Optional: true}
	}
	inputs := []view.Input{input(aboutParam.Name, "Period", "Such as last quarter, 7d, August, or 1 July to 15 August")}
	for _, p := range filterParams {
		switch p.Name {
		case "cluster":
			inputs = append(inputs, input(p.Name, "Cluster", "", s.Config.ClusterNames()...))
		case "id":
			inputs = append(inputs, input(p.Name, "Approval ID", ""))
		case "change", "request", "since", "until": // Rare, so shown only if in use.
			if c.Values[p.Name] == "" {
				continue
			}
			fallthrough
		default:
			inputs = append(inputs, input(p.Name, capital(p.Name), capital(p.Help)))
		}
	}
	inputs = append(inputs, input("kind", "Kind", "", kindNames()...))
	return Reply{Form: &view.Form{Title: "Audit trail", Submit: "Show", Command: []string{"audit"}, Inputs: inputs}}, err
}
