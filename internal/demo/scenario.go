package demo

import (
	"slices"

	"github.com/sluice/sluice/internal/suggest"
)

// Scenario is a story with checks. It is written once and runs on both clusters.
type Scenario struct {
	Name, Story string
	// Setup runs before the bot starts, and may change its configuration.
	Setup, Play func(*Stage)
}

// Scenarios lists every scenario, the reference incident first.
func Scenarios() []Scenario { return slices.Concat(incidents(), changes(), windows()) }

// Find returns the named scenario, or refuses with the nearest match.
func Find(typed string) (Scenario, error) {
	all := Scenarios()
	names := make([]string, len(all))
	for i, s := range all {
		names[i] = s.Name
	}
	name, err := suggest.Pick("scenario", typed, names)
	if err != nil {
		return Scenario{}, err
	}
	return all[slices.Index(names, name)], nil
}
