package demo

import (
	"fmt"
	"io"
	"strings"

	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/view"
)

// screen shows the channel in a terminal, from the Block Kit that the bot sent.
type screen struct {
	slack  *fakeslack.Workspace
	out    io.Writer
	colour bool
	// shown holds each message as it was last printed.
	shown []shown
}

type shown struct {
	edits int
	text  string
}

func newScreen(slack *fakeslack.Workspace, o Options) *screen {
	return &screen{slack: slack, out: o.Out, colour: o.Colour}
}

// refresh prints new messages whole. A terminal cannot edit a card in place, so for
// an edit it prints the lines that changed.
func (s *screen) refresh() {
	if s.out == io.Discard {
		return
	}
	for i, m := range s.slack.Messages() {
		if i < len(s.shown) && s.shown[i].edits == m.Edits {
			continue
		}
		now := shown{m.Edits, s.slack.Read(m.Blocks)}
		if m.File != nil {
			now.text = "📎 " + m.File.Name
		}
		if i == len(s.shown) {
			s.shown = append(s.shown, now)
			s.message(m, now.text)
			continue
		}
		title, _, _ := strings.Cut(now.text, "\n")
		for line := range strings.SplitSeq(now.text, "\n") {
			if !strings.Contains(s.shown[i].text, line) && (line == title || strings.Contains(line, "upgraded")) {
				s.print("2", "  ↻ ", line)
			}
		}
		s.shown[i] = now
	}
}

func (s *screen) message(m fakeslack.Message, text string) {
	switch {
	case m.For != "":
		s.print("2", "  ┆ ", text)
	case m.Thread != "":
		s.print("0", "  │ ", text)
	default:
		fmt.Fprintln(s.out)
		s.print("0", "┃ ", text)
		fmt.Fprintln(s.out)
	}
}

func (s *screen) act(user, what string) {
	s.refresh()
	fmt.Fprintln(s.out)
	s.print("1;36", "» ", s.slack.Users()[user].Name+" "+what)
}

func (s *screen) narrate(line string) {
	s.refresh()
	if line != "" {
		fmt.Fprintln(s.out)
		s.print("3", "", line)
	}
}

func (s *screen) confirm(line string) {
	s.refresh()
	s.print("32", "✓ ", line)
}

func (s *screen) print(colour, margin, text string) {
	for line := range strings.SplitSeq(view.Printable(text), "\n") {
		if line = margin + line; s.colour {
			line = "\x1b[" + colour + "m" + line + "\x1b[0m"
		}
		fmt.Fprintln(s.out, line)
	}
}
