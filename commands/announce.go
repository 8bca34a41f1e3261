package commands

import (
	"cmp"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// late is the age from which an entry in the outbox has waited for Slack.
const late = 2 * time.Minute

// Message is what an entry in the outbox becomes.
type Message struct {
	View view.View
	// Card is set if the message is the live card of that run or request.
	Card string
	// Thread is set if the message goes under that run's or request's card.
	Thread string
	// Loud shows a reply in the channel as well as in its thread.
	Loud bool
	// File follows the message into its thread.
	File *File
	// Moot marks a warning about something that has since ended. It is not posted.
	Moot bool
}

// Card draws the live card of a run or a request from its latest state.
func (s *Service) Card(id string) (view.View, error) {
	if store.IsRun(id) {
		v, err := store.Get(s.Store, runCard, id)
		if run, _ := store.Get(s.Store, (*store.Tx).Run, id); !run.Open() {
			v.Actions = append(v.Actions, view.Action{Label: "Report", Command: []string{"report", id}})
		}
		return v, err
	}
	v, err := store.Get(s.Store, requestCard, id)
	v.More = "Approve shows all of it, before it asks you to confirm."
	called, unread := store.Get(s.Store, calledTo, id)
	if len(called) > 0 {
		v.Lead = view.T("{} {}", v.Lead, view.Mentions(called...))
	}
	return v, cmp.Or(err, unread)
}

// calledTo lists those whom a request notified, for as long as it waits. A card that
// was redrawn without them would no longer say whose answer is wanted.
func calledTo(tx *store.Tx, request string) ([]string, error) {
	if r, err := tx.Request(request); err != nil || r.State != model.RequestPending {
		return nil, err
	}
	asked, err := tx.Latest(store.ByRequest.Is(request), store.ByKind.Is(string(model.EntryRequest)))
	return asked.Notify, err
}

// Announce returns the message for an entry.
func (s *Service) Announce(e model.Entry) (m Message, err error) {
	m = Message{View: view.Say(entryTone(e), "{}", e.Text), Thread: cmp.Or(e.Run, e.Request)}
	over, err := store.Get(s.Store, isOver, e)
	if err != nil {
		return m, err
	}
	head := view.Note(view.T("For auditors: the trail's head is entry {}: {}", e.Seq, view.Code(e.Hash)))
	switch e.Kind {
	case model.EntryRun:
		m = Message{Card: e.Run}
		m.View, err = s.Card(m.Card)
	case model.EntryRequest:
		m, e.Notify = Message{Card: e.Request}, nil // The card has them.
		m.View, err = s.Card(m.Card)
	case model.EntryDiagnosis:
		var seen model.Evidence
		if seen, err = store.Get(s.Store, (*store.Tx).Evidence, e.Evidence); seen.Forecast != nil {
			m.View = ForecastView(*seen.Forecast)
			m.View.More = "The run's report has all of it."
		}
	case model.EntryDecision:
		if m.Loud = true; e.Run != "" && s.Config.Audit.MayUpload() {
			m.File = s.postedReport(e.Run)
		}
		m.View.Add(head)
	case model.EntryHead:
		m.View.Add(head)
	case model.EntryAlarm:
		m.Loud = true
	}
	if e.Shell != "" {
		m.View.Add(view.Pre(e.Shell))
	}
	if m.Card == "" && time.Since(e.Time) > late {
		m.Moot = over && warns(e)
		m.View.Add(view.Note(view.T("This is from {}. It could not be posted then.", view.Time(e.Time))))
	}
	for _, offer := range e.Offers {
		m.View.Actions = append(m.View.Actions, button(offer.Label, offer.Command...))
	}
	if len(e.Notify) > 0 {
		m.View.Lead = view.T("{} {}", m.View.Lead, view.Mentions(e.Notify...))
	}
	return m, err
}

// warns reports whether an entry calls people to act, as against saying what happened.
func warns(e model.Entry) bool {
	switch {
	case e.Outside, e.Kind == model.EntryDecision:
		return false
	case e.Change != "": // Said of an open change, it is a warning or a wait.
		state := model.ChangeState(e.Outcome)
		return e.Outcome == model.OutcomeExpiring || state == model.ChangeRestoring || e.Kind == model.EntryAlarm && state.Open()
	}
	return e.Reminder() || e.Kind == model.EntryBlock || len(e.Offers) > 0
}

// isOver reports whether what an entry is about has ended since.
func isOver(tx *store.Tx, e model.Entry) (over bool, err error) {
	var c model.Change
	var request model.Request
	var run model.Run
	switch {
	case e.Change != "":
		c, err = tx.Change(e.Change)
		over = !c.State.Open() || e.Outcome == model.OutcomeExpiring && (c.State == model.ChangeRestoring || !c.Warned.Equal(c.Expires))
	case e.Request != "":
		request, err = tx.Request(e.Request)
		over = request.State != model.RequestPending
	case e.Run != "":
		run, err = tx.Run(e.Run)
		over = run.Closing() || e.Kind == model.EntryBlock && run.Block.Node == ""
	}
	if model.Refused(err) { // No such record: the entry must not hold up those behind it.
		return false, nil
	}
	return over, err
}

// RefuseCopy records and explains a click on a message that is not a request's card.
func (s *Service) RefuseCopy(c Call, request string) error {
	refusal := model.Refuse("This message is a stray copy of %s's card, and is not kept up to date. Use the newest card in the channel, or Sluice's Home tab.", request)
	err := s.Store.Update(func(tx *store.Tx) error {
		r, _ := tx.Request(request) // After a backup is loaded there may be none.
		c.about = model.Entry{Cluster: r.Cluster, Run: r.Run, Request: request}
		return tx.Record(c.entry(Reply{}, refusal))
	})
	return cmp.Or(err, refusal)
}

func entryTone(e model.Entry) view.Tone {
	switch {
	case e.Kind == model.EntryAlarm, e.Outcome == string(model.RequestDenied):
		return view.Bad
	case e.Outcome == string(model.Completed), e.Outcome == string(model.RequestApproved), e.Outcome == model.OutcomeCleared,
		e.Kind == model.EntryRestore && e.Outcome == string(model.ChangeRestored):
		return view.Good
	case e.Kind == model.EntryBlock, e.Kind == model.EntryRefusal, e.Kind == model.EntryDecision, e.Outcome == model.OutcomeExpiring:
		return view.Warn
	}
	return view.Plain
}
