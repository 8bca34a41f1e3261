package commands

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
)

// maxTyped bounds a command's text, and each value of a form, in bytes.
const maxTyped = 2000

var (
	// What phones, macOS and pasting do to a command.
	typography = strings.NewReplacer(
		"“", `"`, "”", `"`, "„", `"`, "‘", "'", "’", "'", " —", " --", " –", " --", "‑", "-", "–", "-",
		"\u00a0", " ", "\u202f", " ", "\u200b", "", "\ufeff", "", "`", "")
	// An apostrophe inside a word is no quote.
	word = regexp.MustCompile(`(?:[-\w]+=)?'[^']*'(?:\s|$)|(?:"[^"]*"|\S)+`)
	// Quotes around a word, or around the value in name=value.
	quoted = regexp.MustCompile(`(?s)^([-\w]+=)?(?:"(.*)"|'(.*)')$`)
	// Bold, italic or struck-out words, as pasted from another message.
	formatted = regexp.MustCompile(`^(?:\*(.+)\*|_(.+)_|~(.+)~)$`)
)

// Split turns the text of a slash command into words.
func Split(text string) []string {
	words := word.FindAllString(typography.Replace(text), -1)
	for i, w := range words {
		words[i] = quoted.ReplaceAllString(formatted.ReplaceAllString(strings.TrimSpace(w), "$1$2$3"), "$1$2$3")
	}
	return words
}

// parse finds the call's verb and puts each word into Values.
func (c *Call) parse() error {
	if len(strings.Join(c.Words, " ")) > maxTyped {
		return model.Refuse("That command is longer than %d characters. Shorten it.", maxTyped)
	}
	for name, value := range c.Values {
		if c.Values[name] = strings.TrimSpace(value); len(value) > maxTyped {
			return model.RefuseInput(name, "That is longer than %d characters. Shorten it.", maxTyped)
		}
	}
	rest, err := c.findVerb()
	if err != nil {
		return err
	}
	if c.Values == nil {
		c.Values = map[string]string{}
	}
	if rest, err = c.takeNamed(rest); err != nil {
		return err
	}
	for _, arg := range c.verb.Args {
		if _, given := c.Values[arg.Name]; given || len(rest) == 0 {
			continue
		}
		n := 1
		if arg.Rest {
			n = len(rest)
		}
		c.Values[arg.Name], rest = strings.Join(rest[:n], " "), rest[n:]
	}
	if len(rest) > 0 {
		return model.Refuse("%q is one word too many. The command is: %s", rest[0], c.verb.Usage())
	}
	return nil
}

func (c *Call) findVerb() (rest []string, err error) {
	words := c.Words
	if len(words) == 0 {
		words = []string{"help"}
	}
	surfaces := c.From
	if c.From == Slack {
		surfaces |= Button
	}
	verbs := verbsOn(surfaces)
	for n := min(2, len(words)); n > 0; n-- {
		name := strings.Join(words[:n], " ")
		if i := slices.IndexFunc(verbs, func(v Verb) bool { return strings.EqualFold(v.Name, name) }); i >= 0 {
			c.verb = verbs[i]
			return words[n:], nil
		}
	}
	var names []string
	for _, v := range verbsOn(c.From) {
		names = append(names, v.Name)
	}
	_, err = suggest.Pick("command", words[0], names)
	return nil, err
}

// takeNamed takes name=value, --name=value and --name value, and returns the other words.
func (c *Call) takeNamed(words []string) (rest []string, err error) {
	for i := 0; i < len(words); i++ {
		bare, dashed := strings.CutPrefix(words[i], "--")
		typed, value, joined := strings.Cut(bare, "=")
		name, unknown := suggest.Pick("option", typed, c.verb.params())
		switch {
		case typed == "", !dashed && !joined:
			rest = append(rest, words[i])
			continue
		case unknown != nil && !dashed && slices.ContainsFunc(c.verb.Args, func(p Param) bool { return p.Rest }):
			rest = append(rest, words[i]) // Free text can hold an equals sign.
			continue
		case unknown != nil:
			return nil, unknown
		case !joined && i+1 == len(words):
			return nil, model.Refuse("--%s needs a value.", name)
		case !joined:
			i++
			value = words[i]
		}
		c.Values[name] = value
	}
	return rest, nil
}
