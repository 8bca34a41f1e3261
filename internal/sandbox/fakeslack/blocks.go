package fakeslack

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Block is any node of Block Kit: a block, an element, an option or a text object.
type Block struct {
	Type     string `json:"type,omitempty"`
	BlockID  string `json:"block_id,omitempty"`
	ActionID string `json:"action_id,omitempty"`
	// Text is a string in a text object or rich text, and a text object elsewhere.
	Text  json.RawMessage `json:"text,omitempty"`
	Value string          `json:"value,omitempty"`
	// Style is a string on a button, and an object in rich text.
	Style     json.RawMessage `json:"style,omitempty"`
	URL       string          `json:"url,omitempty"`
	User      string          `json:"user_id,omitempty"`
	Group     string          `json:"usergroup_id,omitempty"`
	Timestamp int64           `json:"timestamp,omitempty"`
	Elements  []Block         `json:"elements,omitempty"`
	Confirm   *Block          `json:"confirm,omitempty"`

	Label         *Block  `json:"label,omitempty"`
	Hint          *Block  `json:"hint,omitempty"`
	Element       *Block  `json:"element,omitempty"`
	Optional      bool    `json:"optional,omitempty"`
	Options       []Block `json:"options,omitempty"`
	InitialValue  string  `json:"initial_value,omitempty"`
	InitialOption *Block  `json:"initial_option,omitempty"`
}

// Words returns the node's own text.
func (b *Block) Words() string {
	if b == nil {
		return ""
	}
	var text string
	var inner *Block
	if json.Unmarshal(b.Text, &text) != nil && json.Unmarshal(b.Text, &inner) == nil {
		return inner.Words()
	}
	return text
}

// Buttons returns the buttons among blocks, each with its block's ID.
func Buttons(blocks []Block) []Block {
	var buttons []Block
	for _, b := range blocks {
		for _, e := range b.Elements {
			if e.BlockID = b.BlockID; e.Type == "button" {
				buttons = append(buttons, e)
			}
		}
	}
	return buttons
}

// Read returns blocks as a person would read them out, a line or more for each.
func (w *Workspace) Read(blocks []Block) string {
	users := w.Users()
	var read func(b Block) string
	join := func(blocks []Block, sep string) string {
		parts := make([]string, len(blocks))
		for i, b := range blocks {
			parts[i] = read(b)
		}
		return strings.Join(parts, sep)
	}
	read = func(b Block) string {
		switch b.Type {
		case "rich_text":
			return join(b.Elements, "\n")
		case "rich_text_section", "rich_text_quote":
			return join(b.Elements, "")
		case "rich_text_preformatted":
			return "    " + strings.ReplaceAll(join(b.Elements, ""), "\n", "\n    ")
		case "actions":
			return join(b.Elements, " ")
		case "button":
			return "[ " + b.Words() + " ]"
		case "input":
			return b.Label.Words() + ": " + b.Element.InitialValue + join(b.Element.Options, ", ")
		case "user":
			return "@" + users[b.User].Name
		case "usergroup":
			return "@" + b.Group
		case "date":
			return time.Unix(b.Timestamp, 0).UTC().Format("Jan 2 15:04 UTC")
		}
		return b.Words()
	}
	return join(blocks, "\n")
}

// Limits on the characters of a node's own text, by type.
var textLimits = map[string]int{"header": 150, "button": 75, "section": 3000, "text": 12000}

// check returns what is wrong with blocks on a surface that holds at most limit, or "".
func check(blocks []Block, limit int) string {
	if len(blocks) > limit {
		return fmt.Sprintf("%d blocks, over the limit of %d", len(blocks), limit)
	}
	var ids []string
	for _, b := range blocks {
		if b.BlockID != "" && slices.Contains(ids, b.BlockID) {
			return "block_id " + b.BlockID + " twice"
		}
		if ids = append(ids, b.BlockID); checkNode(b) != "" {
			return checkNode(b)
		}
	}
	return ""
}

// over reports whether any of the nodes' own texts is longer than limit.
func over(limit int, nodes ...*Block) bool {
	return slices.ContainsFunc(nodes, func(b *Block) bool { return utf8.RuneCountInString(b.Words()) > limit })
}

func checkNode(b Block) string {
	switch limit, limited := textLimits[b.Type]; {
	case limited && (b.Words() == "" || over(limit, &b)):
		return fmt.Sprintf("a %s of %d characters", b.Type, utf8.RuneCountInString(b.Words()))
	case (strings.HasPrefix(b.Type, "rich_text") || b.Type == "actions") && len(b.Elements) == 0:
		return "an empty " + b.Type
	case b.Type == "actions" && len(b.Elements) > 25, utf8.RuneCountInString(b.Value) > 2000, over(300, b.Confirm), len(b.BlockID) > 255, len(b.URL) > 3000:
		return "an oversized " + b.Type
	case b.Type == "user" && b.User == "", b.Type == "usergroup" && b.Group == "", b.Type == "link" && b.URL == "":
		return "a " + b.Type + " that points nowhere"
	case b.Type == "input" && (b.Label.Words() == "" || over(2000, b.Label, b.Hint) || b.Element == nil || len(b.Element.Options) > 100):
		return "a malformed input"
	case b.Type == "input" && slices.ContainsFunc(b.Element.Options, func(o Block) bool { return o.Words() == "" || over(75, &o) || len(o.Value) > 75 }):
		return "an option that is empty or over 75 characters"
	}
	var actions []string
	for _, e := range b.Elements {
		if e.ActionID != "" && slices.Contains(actions, e.ActionID) {
			return "action_id " + e.ActionID + " twice"
		}
		actions = append(actions, e.ActionID)
		if problem := checkNode(e); problem != "" {
			return problem
		}
	}
	return ""
}

func checkView(v View) string {
	inputs := slices.ContainsFunc(v.Blocks, func(b Block) bool { return b.Type == "input" })
	if over(24, v.Title, v.Submit, v.Close) {
		return "a title or button over 24 characters"
	}
	if encoded, _ := json.Marshal(v); len(encoded) > 250_000 {
		return "a view over 250 kB"
	}
	if v.Type == "modal" && (v.Title.Words() == "" || inputs && v.Submit == nil) || len(v.Metadata) > 3000 || len(v.Blocks) == 0 {
		return "a malformed modal"
	}
	return check(v.Blocks, 100)
}

// Vet returns what Slack would refuse in a message, or in a modal sent in an
// acknowledgement, or "".
func Vet(text string, blocks, modal []byte) string {
	var w Workspace
	if _, code := w.content(text, string(blocks)); code != "" {
		return w.faults[0]
	}
	var v View
	if json.Unmarshal(modal, &v) != nil || len(modal) >= maxAck {
		return "a modal that no acknowledgement can carry"
	}
	return checkView(v)
}
