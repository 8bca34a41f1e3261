package commands

import (
	"cmp"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// Message is what an entry in the outbox becomes.
type Message struct {
	View view.View
	// Card is set if the message is the live card of that run or request.
	Card string
	// Thread is set if the message goes under that run's or request's card.
	Thread string
	// Loud shows a reply in the channel as well as in its thread.
	Loud bool
}

// Card draws the live card of a run or a request from its latest state.
func (s *Service) Card(id string) (view.View, error) {
	if store.IsRun(id) {
		return store.Get(s.Store, runCard, id)
	}
	return store.Get(s.Store, requestCard, id)
}

// Announce returns the message for an entry.
func (s *Service) Announce(e model.Entry) (m Message, err error) {
	m = Message{View: view.Say(entryTone(e), "{}", e.Text), Thread: cmp.Or(e.Run, e.Request)}
	switch e.Kind {
	case model.EntryRun:
		m = Message{Card: e.Run}
		m.View, err = s.Card(m.Card)
	case model.EntryRequest:
		m = Message{Card: e.Request}
		m.View, err = s.Card(m.Card)
	case model.EntryDiagnosis:
		var seen model.Evidence
		if seen, err = store.Get(s.Store, (*store.Tx).Evidence, e.Evidence); err == nil {
			m.View = ForecastView(*seen.Forecast)
		}
	case model.EntryDecision:
		m.Loud = true
		m.View.Add(view.Note(view.T("The audit trail's head is entry {}: {}", e.Seq, view.Code(e.Hash))))
	case model.EntryAlarm:
		m.Loud = true
	}
	for _, offer := range e.Offers {
		m.View.Actions = append(m.View.Actions, view.Action{Label: offer.Label, Command: offer.Command})
	}
	if len(e.Notify) > 0 {
		m.View.Lead = view.T("{} {}", m.View.Lead, view.Mentions(e.Notify...))
	}
	return m, err
}

func entryTone(e model.Entry) view.Tone {
	switch {
	case e.Kind == model.EntryAlarm, e.Outcome == string(model.RequestDenied):
		return view.Bad
	case e.Outcome == string(model.Completed), e.Outcome == string(model.RequestApproved),
		e.Kind == model.EntryRestore && e.Outcome == string(model.ChangeRestored):
		return view.Good
	case e.Kind == model.EntryBlock, e.Kind == model.EntryRefusal, e.Kind == model.EntryDecision:
		return view.Warn
	}
	return view.Plain
}
