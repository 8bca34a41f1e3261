package runbooks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/prose"
)

// readSignals reads them once a poll, and keeps each baseline as first found: the
// upgrade may move Prometheus, and its past with it.
func (p *pass) readSignals(ctx context.Context) {
	if time.Since(p.read) < p.poll {
		return
	}
	guard := &p.run.Guard
	p.readings, p.read = p.site.Metrics.Read(ctx, p.site.Prometheus, guard.Baselines), time.Now()
	var keys []string
	for _, r := range p.readings {
		if r.Baseline != nil {
			if guard.Baselines == nil {
				guard.Baselines = map[string]float64{}
			}
			guard.Baselines[r.Name] = *r.Baseline
		}
		switch {
		case r.Breach != "":
			keys = append(keys, "breach "+r.Name)
		case r.Err != nil:
			// Only a sound reading ends a breach, or one that flickers would never stop the run.
			if keys = append(keys, "blind "+r.Name); !p.vigil.Signals["breach "+r.Name].IsZero() {
				keys = append(keys, "breach "+r.Name)
			}
		}
	}
	p.vigil.Signals.Tick(time.Now(), keys...)
}

func (p *pass) signalBreaches(ctx context.Context) (breaches []breach) {
	p.readSignals(ctx)
	for _, r := range p.readings {
		if r.Breach != "" {
			breaches = append(breaches, breach{r.Breach, p.vigil.Signals["breach "+r.Name], cmp.Or(r.For, p.site.Upgrade.Tolerance).Duration})
		}
	}
	return breaches
}

func unreadable(r prometheus.Reading) model.Finding {
	return model.Finding{
		Code: model.SignalUnreadable, Effect: model.MayBlock, Object: model.Ref{Kind: "Signal", Name: strings.ReplaceAll(r.Name, "/", " ")},
		Summary: prose.Sentence(fmt.Sprintf("Sluice would go on blind, since %v", r.Err)), Do: "Repair Prometheus, or watch the service yourself.",
	}
}

// blind lists the signals that have been unreadable for too long, and that nobody has agreed to do without.
func (p *pass) blind() (found []model.Finding) {
	for _, r := range p.readings {
		if r.Err != nil && time.Since(p.vigil.Signals["blind "+r.Name]) >= p.site.Upgrade.Tolerance.Duration && !slices.Contains(p.run.Accepted, unreadable(r).Name()) {
			found = append(found, unreadable(r))
		}
	}
	return found
}

// unsoundSignal says why the signals are not known to be at baseline, or "".
func (p *pass) unsoundSignal() string {
	for _, r := range p.readings {
		if r.Breach != "" {
			return r.Breach
		}
		if r.Err != nil && !slices.Contains(p.run.Accepted, unreadable(r).Name()) {
			return fmt.Sprintf("Signal %s cannot be read.", r.Name)
		}
	}
	return ""
}
