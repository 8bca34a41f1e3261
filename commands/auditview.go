package commands

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// A page in Slack must fit whole, or Older would skip what was cut. It has
// pageBytes, of which each line takes lineBytes besides its text.
const pageBytes, lineBytes, lineChars = 7400, 290, 400

// page is some of the entries that a query finds.
type page struct {
	entries []model.Entry
	// newer counts those above the page, and hidden those of other kinds.
	total, newer, hidden int
}

func fitPage(entries []model.Entry) []model.Entry {
	left := pageBytes
	for i, e := range entries {
		encoded, _ := json.Marshal(e.Cluster + entryItem(e, Slack).Detail[0].String()) // A string always encodes.
		if left -= len(encoded) + lineBytes; left < 0 {
			return entries[:i]
		}
	}
	return entries
}

// entryItem keeps the sentence to one line, so that a reason cannot pass for another entry.
func entryItem(e model.Entry, on Surface) view.Item {
	head, text := view.T("{}", view.Time(e.Time)), strings.Join(strings.Fields(e.Text), " ")
	if e.Cluster != "" {
		head = view.T("{} · {}", head, view.Strong(e.Cluster))
	}
	if e.Outside {
		head = view.T("{} · outside Sluice", head)
	}
	if on == Terminal {
		return view.Item{Tone: entryTone(e), Text: view.T("{}  {}", head, text)}
	}
	return view.Item{Tone: entryTone(e), Text: head, Detail: []view.Text{view.T("{}", prose.Clip(text, lineChars))}}
}

// changeFates answers "is it all back?". What is still in force is counted whatever
// the period.
func changeFates(tx *store.Tx, f store.Filter, matching store.Set) (view.List, error) {
	var live []string
	open, err := tx.OpenChanges()
	for _, c := range open {
		if c.State.Live() && (store.Filter{Clauses: f.Clauses}).Passes(c, time.Now()) {
			live = append(live, c.ID)
		}
	}
	var list view.List
	ended := func(tone view.Tone, fate model.ChangeState, how string) {
		if n := tx.Narrow(matching, store.ByFate.Is(string(fate))).Len(); n > 0 {
			list = append(list, view.Item{Tone: tone, Text: view.T("{} {}.", prose.Count(n, "temporary change"), how)})
		}
	}
	ended(view.Good, model.ChangeRestored, "put back")
	ended(view.Warn, model.ChangeKept, "kept for good, under approval")
	ended(view.Warn, model.ChangeSuperseded, "not put back, because someone else had changed the object")
	if len(live) > 0 {
		list = append(list, view.Item{Tone: view.Busy, Text: view.T("{} in force now: {}.", prose.Count(len(live), "temporary change"), prose.List(live, 5))})
	} else if len(list) > 0 {
		list = append(list, view.Item{Tone: view.Good, Text: view.T("None is in force now.")})
	}
	return list, err
}

func (p page) view(q query, fates view.List, on Surface) view.View {
	found := strings.TrimSpace(prose.Count(p.total, "entry") + " " + strings.Join(q.said, ", "))
	v := view.View{Title: "Audit trail", Lead: view.T("{}, newest first.", found)}
	if p.total == 0 {
		v.Lead = view.T("{}.", found)
	}
	v.Add(fates)
	heading := fmt.Sprintf("Entries %d to %d", p.newer+1, p.newer+len(p.entries))
	addList(&v, heading, p.entries, func(e model.Entry) view.Item { return entryItem(e, on) })
	if p.hidden > 0 {
		v.Add(view.Note(view.T("Not shown: {} of other kinds, such as steps and commands.", prose.Count(p.hidden, "entry"))))
	}
	if older := p.older(); older > 0 && on == Terminal {
		v.Add(view.Note(view.T("For older entries add --before {}.", older)))
	}
	return v
}

// older returns the number that the next page starts below, or 0 on the last page.
func (p page) older() uint64 {
	if n := len(p.entries); n > 0 && p.newer+n < p.total {
		return p.entries[n-1].Seq
	}
	return 0
}

func (p page) actions(c *Call, kind string) (actions []view.Action) {
	add := func(label, verb string, more ...string) {
		actions = append(actions, view.Action{Label: label, Command: c.again(verb, more...)})
	}
	if p.newer > 0 {
		add("Newer", "audit", "kind="+kind, fmt.Sprint("after=", p.entries[0].Seq))
	}
	if older := p.older(); older > 0 {
		add("Older", "audit", "kind="+kind, fmt.Sprint("before=", older))
	}
	add("Filter", "audit filter", "kind="+kind)
	if kind == allKinds {
		add("Main events", "audit")
	} else {
		add("Everything", "audit", "kind="+allKinds)
	}
	add("Export CSV", "audit export")
	return actions
}
