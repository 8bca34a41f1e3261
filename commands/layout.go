package commands

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sluice/sluice/internal/view"
)

func each[T, U any](all []T, convert func(T) U) []U {
	converted := make([]U, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

// facts leaves out those that have no value.
func facts(all ...view.Fact) view.Facts {
	return slices.DeleteFunc(all, func(f view.Fact) bool { return len(f.Value) == 0 })
}

// fact shows a time as one, and a zero time as no value.
func fact(label string, value any) view.Fact {
	if t, ok := value.(time.Time); ok {
		if value = view.Time(t); t.IsZero() {
			value = ""
		}
	}
	return view.Fact{Label: label, Value: view.T("{}", value)}
}

// addList adds a heading and a list, unless there is nothing to list.
func addList[T any](v *view.View, heading string, all []T, item func(T) view.Item) {
	if len(all) > 0 {
		v.Add(view.Heading(heading), view.List(each(all, item)))
	}
}

func plainItem(text string) view.Item { return view.Item{Text: view.T("{}", text)} }

func capital(text string) string {
	_, first := utf8.DecodeRuneInString(text)
	return strings.ToUpper(text[:first]) + text[first:]
}
