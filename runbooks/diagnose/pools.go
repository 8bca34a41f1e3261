package diagnose

import (
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/forecast"
)

// CheckEach is Check for several upgrades, each as if it were the only one.
func CheckEach(census *forecast.Census, upgrades []Upgrade) []model.Forecast {
	return sideBySide(upgrades, func(u Upgrade) model.Forecast { return replay(census, u).Forecast() })
}

// ReplayEach stops short of the plans, for a caller that needs few or none of them.
func ReplayEach(census *forecast.Census, upgrades []Upgrade) []*Diagnosis {
	return sideBySide(upgrades, func(u Upgrade) *Diagnosis { return replay(census, u) })
}

func sideBySide[T any](upgrades []Upgrade, diagnose func(Upgrade) T) []T {
	results := make([]T, len(upgrades))
	var group errgroup.Group
	// Enough at once that no core idles at the end, but each holds a copy of the cluster's state.
	group.SetLimit(3 * runtime.GOMAXPROCS(0))
	for i, u := range upgrades {
		group.Go(func() error {
			return work.Safely(func() error { results[i] = diagnose(u); return nil })
		})
	}
	if err := group.Wait(); err != nil {
		panic(err) // A replay's panic belongs to the caller, who can recover it.
	}
	return results
}
