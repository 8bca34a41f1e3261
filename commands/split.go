package commands

import (
	"regexp"
	"strings"
)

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
