// Package prose writes numbers, lists and times the way Sluice's sentences use them.
package prose

import (
	"fmt"
	"strings"
	"time"
)

// Count writes "1 pod" or "3 pods".
func Count[N ~int | ~int32 | ~int64 | ~uint64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	if stem, ok := strings.CutSuffix(noun, "ry"); ok {
		noun = stem + "rie"
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// List writes "a, b and c". Past limit items it counts the rest.
func List[T any](items []T, limit int) string {
	var words []string
	for _, item := range items[:min(limit, len(items))] {
		words = append(words, fmt.Sprint(item))
	}
	if rest := len(items) - limit; rest > 0 {
		words = append(words, fmt.Sprintf("%d more", rest))
	}
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// Time writes an instant in UTC, for text that outlives its reader's time zone.
func Time(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Duration writes "45 s", "20 min" or "2 h 5 min".
func Duration(d time.Duration) string {
	minutes := int(d.Round(time.Minute).Minutes())
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", int(d.Round(time.Second).Seconds()))
	case minutes < 60:
		return fmt.Sprintf("%d min", minutes)
	case minutes%60 == 0:
		return fmt.Sprintf("%d h", minutes/60)
	}
	return fmt.Sprintf("%d h %d min", minutes/60, minutes%60)
}

// Clip shortens text to at most limit characters, and marks the cut.
func Clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}

// Sentence ends text with a full stop unless it has one, or another closing mark.
func Sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}
