// Package window works out when maintenance may happen: from the configuration,
// and from what people type. It does no I/O.
package window

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

const (
	day = 24 * time.Hour
	// horizon is how far ahead a window may lie.
	horizon = 366 * day
)

// Coming lists a cluster's next n recurring windows, soonest first. It includes
// one that is open now, and none that touches a blackout.
func Coming(cfg config.Upgrade, now time.Time, n int) []model.Window {
	var all []model.Window
	for _, r := range cfg.Windows {
		// Cron runs on the wall clock, where each time comes once a day. In the zone
		// itself it would skip a window in spring and open one twice in autumn.
		wall := wallClock(now.Add(-r.Duration.Duration), cfg.Zone()).Add(-2 * time.Hour)
		for found := 0; found < n; {
			if wall = r.Next(wall); wall.IsZero() || wall.Sub(now) > horizon {
				break
			}
			start, _ := instant(wall, cfg.Zone())
			if w := (model.Window{Start: start, End: start.Add(r.Duration.Duration)}); w.End.After(now) && blackout(cfg, w) == nil {
				all, found = append(all, w), found+1
			}
		}
	}
	slices.SortFunc(all, func(a, b model.Window) int { return cmp.Or(a.Start.Compare(b.Start), b.End.Compare(a.End)) })
	all = slices.CompactFunc(all, func(a, b model.Window) bool { return a.Start.Equal(b.Start) })
	return all[:min(n, len(all))]
}

// Allowed refuses a window that is over, too long, too far off or in a blackout.
func Allowed(cfg config.Upgrade, w model.Window, now time.Time) error {
	switch {
	case !w.End.After(w.Start):
		return model.Refuse("That window ends at %s, which leaves no time. Give one that ends after it starts.", prose.Time(w.End))
	case !w.End.After(now):
		return model.Refuse("That window is in the past: it ended at %s. Give one that ends later.", prose.Time(w.End))
	case w.End.Sub(w.Start) > config.LongestWindow:
		return model.Refuse("That window lasts %s, and the limit is 24 h. Give a shorter one, and resume in another.", prose.Duration(w.End.Sub(w.Start)))
	case w.Start.Sub(now) > horizon:
		return model.Refuse("That window opens at %s, more than a year from now. Check the date.", prose.Time(w.Start))
	}
	if b := blackout(cfg, w); b != nil {
		return model.Refuse("That window falls in the blackout from %s to %s (%s). Choose another day.", b.From, b.To, cmp.Or(b.Reason, cfg.TimeZone))
	}
	return nil
}

func blackout(cfg config.Upgrade, w model.Window) *config.Blackout {
	for _, b := range cfg.Blackouts {
		first, last := w.Start.In(cfg.Zone()), w.End.Add(-time.Nanosecond).In(cfg.Zone())
		if first.Format(time.DateOnly) <= b.To && last.Format(time.DateOnly) >= b.From {
			return &b
		}
	}
	return nil
}

// Checkpoints returns the last and the next of the moments at which a window is
// forecast. Its opening is the final one. Either is zero if there is none.
func Checkpoints(cfg config.Upgrade, w model.Window, now time.Time) (last, next time.Time) {
	for _, ahead := range append([]config.Duration{{}}, cfg.Ahead...) {
		switch at := w.Start.Add(-ahead.Duration); {
		case !at.After(now) && at.After(last):
			last = at
		case at.After(now) && (next.IsZero() || at.Before(next)):
			next = at
		}
	}
	return last, next
}

// wallClock is what a clock in the zone shows, written as if in UTC.
func wallClock(t time.Time, zone *time.Location) time.Time {
	_, offset := t.In(zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant returns when a clock in the zone first shows wall, and how often it does.
// A time that the clocks skip comes as much later as they jump.
func instant(wall time.Time, zone *time.Location) (at time.Time, times int) {
	var found []time.Time
	for _, near := range []time.Time{wall.Add(day), wall.Add(-day)} {
		at = wall.Add(near.Sub(wallClock(near, zone)))
		if wallClock(at, zone).Equal(wall) && !slices.ContainsFunc(found, at.Equal) {
			found = append(found, at)
		}
	}
	if len(found) > 0 {
		at = slices.MinFunc(found, time.Time.Compare)
	}
	return at, len(found)
}
