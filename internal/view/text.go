package view

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/prose"
)

// Style is how a span is shown.
type Style int

// The styles of a span.
const (
	StylePlain Style = iota
	StyleStrong
	StyleCode
	// StyleTime is an instant, shown in the reader's zone where that is known.
	StyleTime
	// StyleMention is a Slack user or group, who is notified.
	StyleMention
	StyleLink
)

// Span is a run of text in one style. Text always holds something to show.
type Span struct {
	Style Style
	Text  string
	// Target is a mention's ID or a link's URL.
	Target string
	Time   time.Time
}

// Text is a line of spans.
type Text []Span

// Strong returns text that stands out.
func Strong(text string) Span { return Span{Style: StyleStrong, Text: text} }

// Code returns a name or a value to be read letter by letter.
func Code(text string) Span { return Span{Style: StyleCode, Text: text} }

// Time returns an instant.
func Time(t time.Time) Span { return Span{Style: StyleTime, Text: prose.Time(t), Time: t} }

// Link returns text that leads to a URL.
func Link(text, url string) Span { return Span{Style: StyleLink, Text: text, Target: url} }

// Mentions names Slack users and groups by ID, and notifies them.
func Mentions(ids ...string) Text {
	var text Text
	for _, id := range ids {
		if id == "" { // Sluice, or someone at a terminal.
			continue
		}
		if len(text) > 0 {
			text = append(text, Span{Text: " "})
		}
		text = append(text, Span{Style: StyleMention, Text: "@" + id, Target: id})
	}
	return text
}

// T fills each {} in format with the next argument: a Span or a Text as it is,
// anything else as plain text. Arguments are never searched for markup.
func T(format string, args ...any) Text {
	var text Text
	for i, part := range strings.SplitN(format, "{}", len(args)+1) {
		if i > 0 {
			switch arg := args[i-1].(type) {
			case Span:
				text = append(text, arg)
			case Text:
				text = append(text, arg...)
			default:
				text = append(text, Span{Text: fmt.Sprint(arg)})
			}
		}
		text = append(text, Span{Text: part})
	}
	return text.tidy()
}

// Join puts sep between the lines.
func Join(lines []Text, sep string) Text {
	var text Text
	for i, line := range lines {
		if i > 0 {
			text = append(text, Span{Text: sep})
		}
		text = append(text, line...)
	}
	return text.tidy()
}

// tidy drops empty spans and joins plain neighbours.
func (t Text) tidy() (tidied Text) {
	var plain strings.Builder
	flush := func() {
		if plain.Len() > 0 {
			tidied = append(tidied, Span{Text: plain.String()})
			plain.Reset()
		}
	}
	for _, s := range t {
		if s.Style == StylePlain {
			plain.WriteString(s.Text)
		} else if s.Text != "" {
			flush()
			tidied = append(tidied, s)
		}
	}
	flush()
	return tidied
}

// Clip shortens the text to about limit characters. Mentions are kept, so that
// nobody goes untold.
func (t Text) Clip(limit int) Text {
	var clipped Text
	for _, s := range t {
		if s.Style == StyleMention {
			clipped = append(clipped, s)
		} else if limit > 0 {
			s.Text = prose.Clip(s.Text, limit)
			clipped, limit = append(clipped, s), limit-utf8.RuneCountInString(s.Text)
		}
	}
	return clipped
}

// Chunk cuts each span into spans of at most limit characters.
func (t Text) Chunk(limit int) Text {
	var chunked Text
	for _, s := range t {
		for part := range slices.Chunk([]rune(s.Text), limit) {
			s.Text = string(part)
			chunked = append(chunked, s)
		}
	}
	return chunked
}

// String is the text without its styles.
func (t Text) String() string {
	var b strings.Builder
	for _, s := range t {
		b.WriteString(s.Text)
	}
	return b.String()
}

// Bar draws a share, from 0 to 1, in width cells.
func Bar(share float64, width int) string {
	full := min(max(int(share*float64(width)+0.5), 0), width)
	return strings.Repeat("█", full) + strings.Repeat("░", width-full)
}
