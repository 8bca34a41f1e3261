package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/sluice/sluice/internal/config"
)

const (
	// A run waits for its signals, and has a drain to watch.
	signalTimeout   = 5 * time.Second
	baselineSamples = 30
)

var (
	errNoData = errors.New("the query gives no number; if none means zero, end it with: or vector(0)")
	errNaN    = errors.New("the query gives NaN, as 0/0 does; if that means zero, write it as: a / (b > 0) or vector(0)")
)

// Reading is one signal at one moment.
type Reading struct {
	config.Signal
	// Baseline is set on a signal that is measured against one.
	Baseline *float64
	// Breach says how the signal is out of bounds, or is empty.
	Breach string
	// Err is set if the signal could not be read, which is never taken for health.
	Err error
}

// Read evaluates every signal. One whose baseline is not given is measured against
// its own recent past. A nil client has no signals.
func (c *Client) Read(ctx context.Context, cfg config.Prometheus, baselines map[string]float64) []Reading {
	ctx, cancel := context.WithTimeout(ctx, signalTimeout)
	defer cancel()
	readings := make([]Reading, len(cfg.Signals))
	var all sync.WaitGroup
	for i, s := range cfg.Signals {
		r := &readings[i]
		r.Signal = s
		if known, ok := baselines[s.Name]; ok {
			r.Baseline = &known
		}
		all.Go(func() {
			if err := c.read(ctx, r, cfg.Baseline.Duration); err != nil {
				r.Err = fmt.Errorf("signal %s cannot be read: %w", s.Name, err)
			}
		})
	}
	all.Wait()
	return readings
}

func (c *Client) read(ctx context.Context, r *Reading, past time.Duration) (err error) {
	samples, partial := c.Query(ctx, r.Query, time.Now())
	if len(samples) == 0 {
		return cmp.Or(partial, errNoData)
	}
	low, high := math.Inf(1), math.Inf(-1)
	for _, s := range samples {
		if !math.IsNaN(s.Value) { // An idle service's error ratio is 0/0.
			low, high = min(low, s.Value), max(high, s.Value)
		}
	}
	if low > high {
		return errNaN
	}
	limit, against := r.Max, ""
	if r.RisePercent != nil {
		if r.Baseline == nil {
			if r.Baseline, err = c.baseline(ctx, r.Query, past); err != nil {
				return err
			}
		}
		if risen := *r.Baseline + math.Abs(*r.Baseline)**r.RisePercent/100; limit == nil || risen > *limit {
			limit, against = &risen, fmt.Sprintf(" (its baseline of %.4g plus %g%%)", *r.Baseline, *r.RisePercent)
		}
	}
	switch {
	case limit != nil && high > *limit:
		r.Breach = fmt.Sprintf("Signal %s is %.4g, above %.4g%s.", r.Name, high, *limit, against)
	case r.Min != nil && low < *r.Min:
		r.Breach = fmt.Sprintf("Signal %s is %.4g, below %.4g.", r.Name, low, *r.Min)
	default:
		return partial // Part of the data can show a breach, but not that there is none.
	}
	return nil
}

// baseline is the median over time of the highest series, so one spike does not move it.
func (c *Client) baseline(ctx context.Context, promQL string, past time.Duration) (*float64, error) {
	now := time.Now()
	result, warnings, _, err := c.api.QueryRange(ctx, promQL, v1.Range{Start: now.Add(-past), End: now, Step: past / baselineSamples})
	if err != nil {
		return nil, explain(err)
	}
	if err := whole(warnings); err != nil {
		return nil, err
	}
	matrix, _ := result.(model.Matrix)
	highest := map[model.Time]float64{}
	for _, series := range matrix {
		for _, s := range series.Values {
			value := float64(s.Value)
			if known, ok := highest[s.Timestamp]; !math.IsNaN(value) && !math.IsInf(value, 0) && (!ok || value > known) {
				highest[s.Timestamp] = value
			}
		}
	}
	if len(highest) == 0 {
		return nil, errNoData
	}
	return &slices.Sorted(maps.Values(highest))[(len(highest)-1)/2], nil
}
