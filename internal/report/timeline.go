package report

import (
	"slices"
	"time"

	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
)

// Timeline is lanes of bars over a common axis.
type Timeline struct {
	Lanes  []Lane
	Legend []Bar
}

// Lane is one row. Later bars are drawn over earlier ones.
type Lane struct {
	// Group heads the first of the lanes that share it.
	Group, Label string
	Bars         []Bar
}

// Bar is a stretch of time.
type Bar struct {
	From, To time.Time
	Tone     view.Tone
	Label    string
}

// Length is how long the bar lasts, in words. An instant has none.
func (b Bar) Length() string {
	if b.To.Equal(b.From) {
		return ""
	} else if b.To.Sub(b.From) < time.Second {
		return "<1 s"
	}
	return prose.Duration(b.To.Sub(b.From))
}

// Length is the time from the lane's first bar to the end of its last.
func (l Lane) Length() string { return extent(l.Bars).Length() }

func extent(bars []Bar) Bar {
	if len(bars) == 0 {
		return Bar{}
	}
	return Bar{
		From: slices.MinFunc(bars, func(a, b Bar) int { return a.From.Compare(b.From) }).From,
		To:   slices.MaxFunc(bars, func(a, b Bar) int { return a.To.Compare(b.To) }).To,
	}
}

// Axis places instants across the picture.
type Axis struct{ from, to time.Time }

// Axis spans every bar.
func (t Timeline) Axis() Axis {
	var all []Bar
	for _, lane := range t.Lanes {
		all = append(all, lane.Bars...)
	}
	whole := extent(all)
	return Axis{whole.From, whole.From.Add(max(whole.To.Sub(whole.From), time.Second))}
}

// At is how far across an instant is, in per cent.
func (a Axis) At(t time.Time) float64 {
	return 100 * float64(t.Sub(a.from)) / float64(a.to.Sub(a.from))
}

// Width is a bar's share of the axis, in per cent. An instant is wide enough to see.
func (a Axis) Width(b Bar) float64 { return max(a.At(b.To)-a.At(b.From), 0.3) }

// Tick is a round time on the axis.
type Tick struct {
	At    float64
	Label string
}

// Ticks returns a handful of them.
func (a Axis) Ticks() (ticks []Tick) {
	const most = 6
	step := time.Second
	for _, seconds := range []time.Duration{2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400} {
		if a.to.Sub(a.from) > most*step {
			step = seconds * time.Second
		}
	}
	for a.to.Sub(a.from) > most*step {
		step *= 2
	}
	layout := "15:04"
	if step < time.Minute {
		layout = time.TimeOnly
	} else if step >= 6*time.Hour {
		layout = "Jan 2 15:04"
	}
	for t := a.from.Truncate(step).Add(step); !t.After(a.to); t = t.Add(step) {
		ticks = append(ticks, Tick{a.At(t), t.UTC().Format(layout)})
	}
	return ticks
}
