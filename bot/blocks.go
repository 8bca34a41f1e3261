package bot

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackutilsx"

	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
)

// room is how much a Slack surface holds.
type room struct{ blocks, bytes int }

var (
	// A message's size limit is undocumented, and has been met near 11,000 characters.
	messageRoom = room{blocks: 50, bytes: 10_000}
	// A view holds 100 blocks and 250 kB, unless it travels in an acknowledgement,
	// which Slack drops at 20,480 bytes.
	viewRoom = room{blocks: 100, bytes: 200_000}
	ackRoom  = room{blocks: 100, bytes: 16_000}
)

const (
	// maxLead keeps the part that is never cut from filling a message by itself.
	maxLead = 900
	// maxText is what a text object holds. Rich text has no stated limit, so it keeps to the same.
	maxText = 3000
	// maxValue is what a button can carry.
	maxValue = 2000
	// A view of more than airy blocks is packed, up to packed paragraphs to a block.
	airy, packed = 40, 12
)

var emoji = map[view.Tone]string{view.Good: "✅ ", view.Busy: "⏳ ", view.Pending: "▫️ ", view.Warn: "⚠️ ", view.Bad: "🛑 "}

// summary is the text of a notification, and what a screen reader says. A mention
// would show there as an ID.
func summary(v view.View) string {
	lead := slices.DeleteFunc(slices.Clone(v.Lead), func(s view.Span) bool { return s.Style == view.StyleMention })
	text := strings.Trim(v.Title+": "+lead.String(), ": ")
	return slackutilsx.EscapeMessage(prose.Clip(view.Printable(cmp.Or(text, "Sluice")), 300))
}

// blocksOf renders a view. One that is too long loses lines from its end and says so;
// it keeps the start of its lead, and its actions.
func blocksOf(v view.View, r room) []slack.Block {
	// No line takes less than 2 bytes, so there is no use in trying more.
	lines := min(v.Lines(), r.bytes/2)
	if lines == v.Lines() {
		if blocks := render(v); r.holds(blocks) {
			return blocks
		}
	}
	v.Lead = v.Lead.Clip(maxLead)
	for !r.holds(render(v.Cut(0))) && len(v.Actions) > 0 {
		v.Actions = v.Actions[:len(v.Actions)-1]
	}
	return render(v.Cut(max(sort.Search(lines+1, func(n int) bool { return !r.holds(render(v.Cut(n))) })-1, 0)))
}

func (r room) holds(blocks []slack.Block) bool {
	encoded, _ := json.Marshal(blocks) // Slack's own types always encode.
	return len(blocks) <= r.blocks && len(encoded) <= r.bytes
}

// render uses rich text throughout. Unlike mrkdwn it has no markup to escape, so
// nothing in a name or a reason can mention, link or format.
func render(v view.View) []slack.Block {
	var blocks []slack.Block
	lead := v.Lead
	if v.Title != "" {
		blocks = append(blocks, slack.NewHeaderBlock(plain(emoji[v.Tone]+v.Title, 150)))
	} else if len(lead) > 0 {
		lead = view.T("{}{}", emoji[v.Tone], lead)
	}
	if len(lead) > 0 {
		blocks = append(blocks, richText(section(lead)))
	}
	var heading []slack.RichTextElement
	for _, b := range v.Blocks {
		switch b := b.(type) {
		case view.Heading: // Shares a block with what it heads, so that Slack keeps them close.
			heading = append(heading, section(view.T("{}", view.Strong(string(b)))))
		case view.Buttons:
			blocks, heading = appendActions(appendText(blocks, heading, false), b), nil
		default:
			blocks, heading = appendText(blocks, slices.Concat(heading, elementsOf(b)), len(v.Blocks) > airy), nil
		}
	}
	return appendActions(blocks, v.Actions)
}

func appendText(blocks []slack.Block, elements []slack.RichTextElement, pack bool) []slack.Block {
	if len(elements) == 0 {
		return blocks
	}
	if pack && len(blocks) > 0 {
		if last, ok := blocks[len(blocks)-1].(*slack.RichTextBlock); ok && len(last.Elements) < packed {
			last.Elements = append(last.Elements, elements...)
			return blocks
		}
	}
	return append(blocks, richText(elements...))
}

func elementsOf(b view.Block) []slack.RichTextElement {
	var lines []view.Text
	switch b := b.(type) {
	case view.Pre:
		return preformatted(string(b))
	case view.Table:
		return preformatted(b.Aligned())
	case view.Diff:
		text := b.Object
		for _, l := range b.Lines {
			text += fmt.Sprintf("\n%s: %s → %s", l.Field, l.Old, l.New)
		}
		return preformatted(text)
	case view.Note:
		if len(b) == 0 {
			return nil
		}
		return []slack.RichTextElement{&slack.RichTextQuote{Type: slack.RTEQuote, Elements: section(view.Text(b)).Elements}}
	case view.Paragraph:
		lines = append(lines, view.Text(b))
	case view.Facts:
		for _, f := range b {
			lines = append(lines, view.T("{}  {}", view.Strong(f.Label), f.Value))
		}
	case view.List:
		for _, item := range b {
			mark, toned := emoji[item.Tone]
			if !toned {
				mark = "• "
			}
			lines = append(append(lines, view.T("{}{}", mark, item.Text)), item.Detail...)
		}
	}
	if text := view.Join(lines, "\n"); len(text) > 0 {
		return []slack.RichTextElement{section(text)}
	}
	return nil
}

func section(text view.Text) *slack.RichTextSection {
	s := slack.NewRichTextSection()
	for _, span := range text.Chunk(maxText) {
		shown := view.Printable(span.Text)
		var element slack.RichTextSectionElement = slack.NewRichTextSectionTextElement(shown, nil)
		switch span.Style {
		case view.StyleStrong, view.StyleCode:
			style := &slack.RichTextSectionTextStyle{Bold: span.Style == view.StyleStrong, Code: span.Style == view.StyleCode}
			element = slack.NewRichTextSectionTextElement(shown, style)
		case view.StyleTime:
			element = slack.NewRichTextSectionDateElement(span.Time.Unix(), "{date_short_pretty} {time}", nil, &shown)
		case view.StyleLink:
			element = slack.NewRichTextSectionLinkElement(span.Target, shown, nil)
		case view.StyleMention:
			element = slack.NewRichTextSectionUserElement(span.Target, nil)
			if strings.HasPrefix(span.Target, "S") {
				element = slack.NewRichTextSectionUserGroupElement(span.Target)
			}
		}
		s.Elements = append(s.Elements, element)
	}
	return s
}

func preformatted(text string) []slack.RichTextElement {
	if text == "" {
		return nil
	}
	return []slack.RichTextElement{&slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: section(view.T("{}", text)).Elements}}
}

func richText(elements ...slack.RichTextElement) slack.Block {
	return slack.NewRichTextBlock("", elements...)
}

func plain(text string, limit int) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, prose.Clip(view.Printable(text), limit), false, false)
}

// appendActions adds a row of buttons, each carrying its command.
func appendActions(blocks []slack.Block, actions []view.Action) []slack.Block {
	const perRow = 25
	var buttons []slack.BlockElement
	for i, a := range actions {
		command, _ := json.Marshal(a.Command) // Strings always encode.
		if len(command) > maxValue {
			continue // Slack would refuse the whole message.
		}
		button := slack.NewButtonBlockElement(fmt.Sprint("do-", i), string(command), plain(a.Label, 75))
		button.Style = map[view.Tone]slack.Style{view.Good: slack.StylePrimary, view.Bad: slack.StyleDanger}[a.Tone]
		if a.Confirm != "" {
			button.Confirm = slack.NewConfirmationBlockObject(plain(a.Label+"?", 100), plain(a.Confirm, 300), plain(a.Label, 30), plain("Go back", 30))
			button.Confirm.Style = button.Style
		}
		buttons = append(buttons, button)
	}
	for row := range slices.Chunk(buttons, perRow) {
		blocks = append(blocks, slack.NewActionBlock(fmt.Sprint("actions-", len(blocks)), row...))
	}
	return blocks
}
