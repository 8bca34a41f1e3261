// Package suggest matches what people type against known names.
package suggest

import (
	"cmp"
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
	if len(near) == 1 {
		return "", model.Refuse("There is no %s %q. Did you mean %s?", noun, word, near[0])
	}
	return "", model.Refuse("There is no %s %q. Did you mean %s? Others: %s.", noun, word, near[0], strings.Join(near[1:], ", "))
}

// Nearest returns up to n names, closest to word first.
func Nearest(word string, names []string, n int) []string {
	word = strings.ToLower(word)
	distance := make(map[string]int, len(names))
	for _, name := range names {
		// A part of a name is a better hint than any misspelling.
		if lower := strings.ToLower(name); !strings.Contains(lower, word) {
			distance[name] = levenshtein.ComputeDistance(word, lower)
		}
	}
	near := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(distance[a], distance[b]) })
	return near[:min(n, len(near))]
}
