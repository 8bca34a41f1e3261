package view

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"
)

// Terminal renders views as text.
type Terminal struct {
	Colour bool
}

var terminalTones = map[Tone]struct{ mark, colour string }{
	Good: {"✓", "32"}, Busy: {"▸", "36"}, Pending: {"·", "2"}, Warn: {"!", "33"}, Bad: {"✗", "31"},
}

// Write renders v to w.
func (t Terminal) Write(w io.Writer, v View) error {
	var parts []string
	head := t.text(v.Lead)
	if v.Title != "" {
		head = strings.TrimSpace(t.paint("1", Printable(v.Title)) + "\n" + head)
	}
	if head != "" {
		parts = append(parts, t.mark(v.Tone)+head+"\n")
	}
	for i, b := range v.Blocks {
		text := t.block(b)
		if text == "" {
			continue
		}
		if _, under := v.Blocks[max(i-1, 0)].(Heading); under && i > 0 {
			parts[len(parts)-1] += text + "\n"
		} else {
			parts = append(parts, text+"\n")
		}
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

// block renders b. Buttons have no form in a terminal.
func (t Terminal) block(b Block) string {
	var lines []string
	switch b := b.(type) {
	case Heading:
		return t.paint("1;4", Printable(string(b)))
	case Paragraph:
		return t.text(Text(b))
	case Note:
		return t.paint("2", Printable(Text(b).String()))
	case Pre:
		return indent(Printable(string(b)))
	case Table:
		return indent(b.Aligned())
	case Facts:
		width := 0
		for _, f := range b {
			width = max(width, len([]rune(f.Label)))
		}
		for _, f := range b {
			lines = append(lines, t.paint("2", fmt.Sprintf("%-*s", width, Printable(f.Label)))+"  "+t.text(f.Value))
		}
	case List:
		for _, item := range b {
			mark := t.mark(item.Tone)
			if mark == "" {
				mark = "- "
			}
			lines = append(lines, mark+t.text(item.Text))
			for _, detail := range item.Detail {
				lines = append(lines, indent(t.text(detail)))
			}
		}
	case Diff:
		lines = append(lines, Printable(b.Object))
		for _, l := range b.Lines {
			lines = append(lines, fmt.Sprintf("  %s: %s → %s", Printable(l.Field), t.paint("31", Printable(l.Old)), t.paint("32", Printable(l.New))))
		}
	}
	return strings.Join(lines, "\n")
}

func (t Terminal) text(text Text) string {
	var b strings.Builder
	for _, s := range text {
		switch clean := Printable(s.Text); s.Style {
		case StyleStrong:
			b.WriteString(t.paint("1", clean))
		case StyleCode:
			b.WriteString(t.paint("36", clean))
		case StyleLink:
			b.WriteString(clean + " (" + Printable(s.Target) + ")")
		default:
			b.WriteString(clean)
		}
	}
	return b.String()
}

func (t Terminal) mark(tone Tone) string {
	if look, ok := terminalTones[tone]; ok {
		return t.paint(look.colour, look.mark) + " "
	}
	return ""
}

func (t Terminal) paint(code, text string) string {
	if !t.Colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func indent(text string) string { return "  " + strings.ReplaceAll(text, "\n", "\n  ") }

// Aligned lays the table out for a fixed-width font.
func (t Table) Aligned() string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = strings.ReplaceAll(Printable(cell), "\n", " ")
		}
		if len(cells) > 0 {
			fmt.Fprintln(w, strings.Join(cells, "\t"))
		}
	}
	_ = w.Flush() // A strings.Builder never fails.
	return strings.TrimRight(out.String(), "\n")
}

// Printable replaces what could steer a terminal or reorder text on a screen.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\t':
			return ' '
		case steers(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// PrintableJSON escapes the same characters in JSON, which keeps its meaning.
func PrintableJSON(encoded []byte) []byte {
	if !bytes.ContainsFunc(encoded, steers) {
		return encoded
	}
	var escaped []byte
	for _, r := range string(encoded) {
		if steers(r) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	return escaped
}

func steers(r rune) bool {
	return r != '\n' && unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}
