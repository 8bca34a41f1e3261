package web

import (
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

// hint is what to try next.
type hint struct {
	// Step counts through ask, approve, upgrade and audit, from 0.
	Step int    `json:"step"`
	Text string `json:"text"`
	// User is who should act, and Commands what they might type.
	User     string   `json:"user,omitempty"`
	Commands []string `json:"commands,omitempty"`
	// Ticket is an approval ID that the bot will take.
	Ticket string `json:"ticket,omitempty"`
}

// hint reads the channel, as a person would.
func (s *show) hint() hint {
	var opened, asking, approved, changed, closed bool
	for _, m := range s.Slack.Messages() {
		if m.For != "" {
			continue
		}
		text := s.Slack.Read(m.Blocks)
		opened, asking = opened || offers(m, "Stop"), asking || offers(m, "Approve")
		approved = approved || strings.Contains(text, "Approved")
		changed = offers(m, "Restore") || changed && !strings.Contains(strings.ToLower(text), "restored")
		closed = closed || strings.Contains(text, "closed as")
	}
	var h hint
	switch {
	case asking:
		h = hint{Step: 1, User: sandbox.Approver, Text: "Sluice will not act until someone other than the requester presses Approve on the card."}
	case changed && !opened:
		h = hint{Step: 2, User: sandbox.OnCall, Text: "A temporary change is in force. Let it expire, or put it back early from its thread."}
	case closed && !opened:
		h = hint{Step: 3, User: sandbox.Manager, Text: "The run has closed. Find out who approved what, and whether it is all back.", Commands: []string{
			slash + " audit", slash + " report R-1", slash + " status",
		}}
	case opened && approved:
		h = hint{Step: 2, Text: "Watch the nodes and the budget. The thread says what Sluice does, and Stop puts everything back."}
	case opened:
		h = hint{Text: "The run's thread says what Sluice found, and what it is waiting for."}
	default:
		h = hint{User: sandbox.OnCall, Text: s.scenario.Story, Commands: []string{
			slash + " check " + sandbox.Cluster + " " + sandbox.Pool, slash + " " + demo.Upgrade + " now for 2h",
		}}
	}
	if s.playedBy() == scripted {
		return hint{Step: h.Step, Text: "The script is playing all three people, and your terminal narrates. " + s.scenario.Story}
	}
	h.Ticket = demo.Ticket
	return h
}

func offers(m fakeslack.Message, label string) bool {
	return slices.ContainsFunc(fakeslack.Buttons(m.Blocks), func(b fakeslack.Block) bool { return strings.HasPrefix(b.Words(), label) })
}
