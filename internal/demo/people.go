package demo

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

// Ticket is the approval ID of the reference incident.
const Ticket = "CHG-20260801-042"

// Values fills in a form, by input name.
type Values = map[string]string

// Type types a slash command, and returns the private reply as it reads.
func (s *Stage) Type(user, text string) string {
	return s.privateReply(user, func() {
		s.screen.act(user, "types /sluice "+text)
		s.Must(s.Slack.Type(user, sandbox.Channel, "/sluice "+text))
	})
}

// Press presses a button on m, and returns the private reply as it reads.
func (s *Stage) Press(user string, m fakeslack.Message, label string) string {
	return s.privateReply(user, func() { s.click(user, m, label) })
}

func (s *Stage) privateReply(user string, act func()) (reply string) {
	before := s.Slack.Messages()
	act()
	s.Until("Sluice answers", func() bool {
		for i, m := range s.Slack.Messages() {
			if m.For == user && (i >= len(before) || m.Edits > before[i].Edits) {
				reply = s.Slack.Read(m.Blocks)
			}
		}
		return reply != ""
	})
	return reply
}

func (s *Stage) click(user string, m fakeslack.Message, label string) {
	buttons := fakeslack.Buttons(m.Blocks)
	i := slices.IndexFunc(buttons, func(b fakeslack.Block) bool { return b.Words() == label })
	s.Expect(i >= 0, "no %s button on: %s", label, s.Slack.Read(m.Blocks))
	s.screen.act(user, "presses "+label)
	s.Must(s.Slack.Click(user, m, buttons[i]))
}

// Open presses a button on m, and returns the modal that it opens.
func (s *Stage) Open(user string, m fakeslack.Message, label string) fakeslack.View {
	s.Slack.Dismiss(user)
	s.click(user, m, label)
	return s.Modal(user)
}

// Modal waits until the user has a modal open.
func (s *Stage) Modal(user string) (modal fakeslack.View) {
	s.Until("a form opens", func() (open bool) {
		modal, open = s.Slack.Modal(user)
		return open
	})
	return modal
}

// Submit submits a modal, and returns what the user sees next: "" if it closed.
func (s *Stage) Submit(user string, modal fakeslack.View, values Values) string {
	s.screen.act(user, fmt.Sprintf("submits %q with %s", modal.Title.Words(), strings.TrimPrefix(fmt.Sprint(values), "map")))
	s.Must(s.Slack.Submit(user, modal, values))
	var next fakeslack.View
	s.Until("the form is answered", func() bool {
		next, _ = s.Slack.Modal(user)
		return !strings.Contains(s.Slack.Read(next.Blocks), "Working on it")
	})
	for _, objection := range next.Errors {
		return objection
	}
	return s.Slack.Read(next.Blocks)
}

// Await waits for a message in the channel that says all of the phrases, and
// returns the newest such.
func (s *Stage) Await(phrases ...string) (found fakeslack.Message) {
	s.Until(fmt.Sprintf("the channel says %q", phrases), func() bool {
		for _, m := range slices.Backward(s.Slack.Messages()) {
			if m.For == "" && missing(s.Slack.Read(m.Blocks), phrases) == "" {
				found = m
				return true
			}
		}
		return false
	})
	return found
}

// Says ends the scenario unless text has all of the phrases.
func (s *Stage) Says(text string, phrases ...string) {
	s.Expect(missing(text, phrases) == "", "expected %q in: %s", missing(text, phrases), text)
}

func missing(text string, phrases []string) string {
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			return phrase
		}
	}
	return ""
}

// Request waits for an approval card that says all of the phrases.
func (s *Stage) Request(phrases ...string) fakeslack.Message {
	return s.Await(append(phrases, "Approval needed")...)
}

// Approve has the approver approve a card under Ticket, ticking any box.
func (s *Stage) Approve(card fakeslack.Message) {
	modal, values := s.Open(sandbox.Approver, card, "Approve"), Values{"id": Ticket}
	if slices.ContainsFunc(modal.Blocks, func(b fakeslack.Block) bool { return b.BlockID == "accept" }) {
		values["accept"] = "yes"
	}
	objection := s.Submit(sandbox.Approver, modal, values)
	// On a busy machine the form gives way to a notice before the answer is in.
	s.Expect(objection == "" || strings.Contains(objection, "Done"), "the approval was refused: %s", objection)
}

// Terminal runs a terminal verb on the bot's data, and returns its output and exit status.
func (s *Stage) Terminal(output commands.Output, words ...string) (string, int) {
	var out bytes.Buffer
	status, err := app.Command{Call: commands.Call{By: model.Person{Name: "Demo (terminal)"}, Words: words}, Output: output}.Do(s.ctx, s.DataDir, &out)
	s.Must(err)
	return out.String(), status
}
