package commands

import (
	"cmp"
	"context"
	"strconv"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

func auditVerbs() []Verb {
	return []Verb{
		{
			Name: "audit", Summary: "Read the record, newest first", On: Slack | Terminal,
			Options: []Param{{Name: "limit", Help: "how many entries to show"}}, run: (*Service).audit,
		},
		{Name: "audit verify", Summary: "Check that no entry was altered or removed", On: Slack | Terminal, run: (*Service).verify},
	}
}

// readable returns a test for the entries that the caller may read.
func (s *Service) readable(ctx context.Context, c *Call) (func(model.Entry) bool, error) {
	if c.From == Terminal {
		return func(model.Entry) bool { return true }, nil
	}
	open := map[string]bool{}
	var refusal error
	for _, name := range s.Fleet.Names() {
		if refusal = s.admit(ctx, c, name, access.Reader); refusal == nil {
			open[name], open[""] = true, true
		} else if !model.Refused(refusal) {
			return nil, refusal
		}
	}
	if len(open) == 0 {
		return nil, refusal
	}
	return func(e model.Entry) bool { return open[e.Cluster] }, nil
}

func (s *Service) audit(ctx context.Context, c *Call) (Reply, error) {
	readable, err := s.readable(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	usual := "15"
	if c.From == Terminal {
		usual = "100"
	}
	limit, err := strconv.Atoi(cmp.Or(c.Values["limit"], usual))
	if err != nil || limit < 1 {
		return Reply{}, model.Refuse("The limit must be a whole number above zero, not %q.", c.Values["limit"])
	}
	entries := []model.Entry{}
	err = s.Store.View(func(tx *store.Tx) error {
		for e, err := range tx.Entries() {
			if err != nil || len(entries) == limit {
				return err
			}
			if readable(e) {
				entries = append(entries, e)
			}
		}
		return nil
	})
	v := view.View{Title: "Audit trail", Lead: view.T("{}, newest first.", prose.Count(len(entries), "entry"))}
	var list view.List
	for _, e := range entries {
		list = append(list, view.Item{Tone: entryTone(e), Text: view.T("{}  {}", view.Time(e.Time), e.Text)})
	}
	v.Add(list)
	return Reply{View: v, Model: entries}, err
}

func (s *Service) verify(ctx context.Context, c *Call) (Reply, error) {
	if _, err := s.readable(ctx, c); err != nil {
		return Reply{}, err
	}
	head, err := store.Read(s.Store, (*store.Tx).Verify)
	if model.Refused(err) {
		return Reply{Status: 1, View: view.Say(view.Bad, "The audit trail is broken. {} Compare it with a backup.", err)}, nil
	}
	return Reply{Model: head, View: view.Say(view.Good, "The audit trail is intact: {}, head {}.", prose.Count(head.Seq, "entry"), view.Code(head.Hash))}, err
}
