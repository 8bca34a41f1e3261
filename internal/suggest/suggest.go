// Package suggest matches what people type against known names.
package suggest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/sluice/sluice/internal/model"
)

// listed is how many names a refusal spells out.
const listed = 12

// Pick returns the name that word spells, in any letter case. Otherwise it
// refuses, with the nearest match; noun says what the names are.
func Pick(noun, word string, names []string) (string, error) {
	if i := slices.IndexFunc(names, func(n string) bool { return strings.EqualFold(n, word) }); i >= 0 {
		return names[i], nil
	}
	if len(names) == 0 {
		return "", model.Refuse("There is no %s %q, and no other to choose.", noun, word)
	}
	near := Nearest(word, names, listed)
	switch {
	case distance(word, near[0]) > max(2, len(word)/3): // A wild guess would mislead: abort is not report.
		if len(names) <= 2*listed {
			near = names
		}
		return "", model.Refuse("There is no %s %q. Choose from: %s.", noun, word, listOf(near, len(names)))
	case len(near) == 1:
		return "", model.Refuse("There is no %s %q. Did you mean %s?", noun, word, near[0])
	}
	return "", model.Refuse("There is no %s %q. Did you mean %s? Others: %s.", noun, word, near[0], listOf(near[1:], len(names)-1))
}

func listOf(names []string, total int) string {
	if more := total - len(names); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), more)
	}
	return strings.Join(names, ", ")
}

// Nearest returns up to n names, closest to word first.
func Nearest(word string, names []string, n int) []string {
	far := make(map[string]int, len(names))
	for _, name := range names {
		far[name] = distance(word, name)
	}
	near := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(far[a], far[b]) })
	return near[:min(n, len(near))]
}

// distance is 0 for a part of a name, which is a better hint than any misspelling.
func distance(word, name string) int {
	if word, name = strings.ToLower(word), strings.ToLower(name); len(word) > 2 && strings.Contains(name, word) {
		return 0
	}
	return levenshtein.ComputeDistance(word, name)
}
