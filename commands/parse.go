package commands

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
)

// maxTyped bounds a command's text, and each value of a form, in bytes.
const maxTyped = 2000

// punctuation is what a phone or a habit puts after a word. No name ends in it.
const punctuation = ".,;?!"

// parse finds the call's verb and puts each word into Values.
func (c *Call) parse() error {
	if len(strings.Join(c.Words, " ")) > maxTyped {
		return model.Refuse("That command is longer than %d bytes. Shorten it.", maxTyped)
	}
	given := c.Values
	for name, value := range given {
		if given[name] = strings.TrimSpace(value); len(value) > maxTyped {
			return model.RefuseInput(name, "That is longer than %d bytes. Shorten it.", maxTyped)
		}
	}
	verb, words, err := findVerb(c.From, c.Words)
	if err == nil && c.From == Slack && asksForHelp(words) {
		verb, words, err = findVerb(Slack, []string{"help", verb.Name})
	}
	if err != nil {
		return err
	}
	c.verb, c.Values = verb, map[string]string{}
	if !c.Submitted {
		maps.Copy(c.Values, given)
	}
	if len(verb.Args) > 0 && !verb.Args[0].Rest {
		words = joinID(words)
	}
	err = c.takeWords(words)
	maps.Copy(c.Values, given) // A form counts over the command that opened it.
	return err
}

// asksForHelp keeps "stop R-7 -h" from stopping the run, with -h for its reason.
func asksForHelp(words []string) bool {
	return len(words) == 1 && strings.EqualFold(words[0], "help") || slices.Contains(words, "--help") || slices.Contains(words, "-h")
}

var (
	idNouns = map[string]string{"run": "R", "r": "R", "change": "C", "c": "C", "request": "A", "a": "A"}
	looseID = regexp.MustCompile(`^([A-Z]?)-?0*(\d+)$`)
)

// joinID reads "run 7", "run R-7" or "R 7" at the start of words as R-7.
func joinID(words []string) []string {
	if len(words) < 2 {
		return words
	}
	prefix, id := idNouns[strings.ToLower(words[0])], looseID.FindStringSubmatch(strings.ToUpper(strings.TrimRight(words[1], punctuation)))
	if prefix == "" || id == nil {
		return words
	}
	return append([]string{cmp.Or(id[1], prefix) + "-" + id[2]}, words[2:]...)
}

// findVerb returns the verb that words begin with, and the words after it.
func findVerb(from Surface, words []string) (Verb, []string, error) {
	if len(words) > 0 && strings.HasPrefix(words[0], "/") { // A whole command, pasted after the slash command.
		words = words[1:]
	}
	if len(words) == 0 || words[0] == "?" || asksForHelp(words[:1]) {
		words = append([]string{"help"}, words[min(1, len(words)):]...)
	}
	verbs := verbsOn(from)
	names := each(verbs, func(v Verb) string { return v.Name })
	if from == Slack {
		verbs = verbsOn(Slack | Button)
	}
	for n := min(2, len(words)); n > 0; n-- {
		name := strings.TrimRight(strings.Join(words[:n], " "), punctuation+":")
		if i := slices.IndexFunc(verbs, func(v Verb) bool { return strings.EqualFold(v.Name, name) }); i >= 0 {
			return verbs[i], words[n:], nil
		}
	}
	_, err := suggest.Pick("command", words[0], names)
	return Verb{}, nil, err
}

// takeWords reads arguments by position, and anything by name=value, --name=value or --name value.
func (c *Call) takeWords(words []string) error {
	// text is the parameter that takes the loose words from here on.
	var text string
	for len(words) > 0 {
		word := words[0]
		p, value, taken, err := c.byName(words, text != "")
		if err != nil {
			return err
		}
		words = words[max(taken, 1):]
		next := slices.IndexFunc(c.verb.Args, func(p Param) bool { return !c.has(p) })
		required := next >= 0 && !c.verb.Args[next].Optional
		switch {
		case taken > 0:
		case text != "" && !required:
			c.Values[text] = strings.TrimSpace(c.Values[text] + " " + word)
			continue
		case word == "--" && next >= 0 && c.verb.Args[next].Rest: // A dash before the reason.
			p, value = c.verb.Args[next], ""
		case word == "--", next >= 0 && !c.verb.Args[next].Rest && strings.EqualFold(word, "to"):
			continue
		case next < 0:
			return model.Refuse("%q is one word too many. %s", word, c.verb.hint())
		default:
			if p, value = c.verb.Args[next], word; !p.Rest {
				value = strings.TrimRight(word, punctuation)
			}
		}
		if c.Values[p.Name] = value; p.Rest {
			text = p.Name
		}
	}
	if text != "" { // A phone ends a sentence by itself.
		c.Values[text] = strings.TrimSuffix(c.Values[text], ".")
	}
	return nil
}

func (c *Call) has(p Param) bool {
	_, given := c.Values[p.Name]
	return given
}

// byName reads the first of the words as a named value, and says how many words that
// took: none if it is a loose word. Free text can hold an equals sign, and must never
// change an argument that came before it.
func (c *Call) byName(words []string, inText bool) (p Param, value string, taken int, err error) {
	bare, dashed := strings.CutPrefix(words[0], "--")
	name, value, joined := strings.Cut(bare, "=")
	for _, option := range c.verb.Options {
		if slices.Contains(option.bare, strings.ToLower(words[0])) && !c.has(option) {
			return option, words[0], 1, nil
		}
	}
	if name == "" || !dashed && !joined {
		return p, "", 0, nil
	}
	p, err = c.verb.param(name)
	isArg := slices.ContainsFunc(c.verb.Args, func(arg Param) bool { return arg.Name == p.Name })
	switch {
	case !dashed && err != nil && slices.ContainsFunc(c.verb.Args, func(p Param) bool { return p.Rest }),
		!dashed && inText && isArg && c.has(p):
		return p, "", 0, nil
	case err != nil:
		return p, "", 0, err
	case c.has(p):
		return p, "", 0, model.Refuse("The %s is given twice. %s", p.Name, c.verb.hint())
	case joined:
		return p, value, 1, nil
	case len(words) == 1:
		return p, "", 0, model.Refuse("--%s needs a value.", p.Name)
	}
	return p, words[1], 2, nil
}
