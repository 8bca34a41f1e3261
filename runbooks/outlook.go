package runbooks

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/capacity"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/runbooks/doctor"
)

// outlook is all that a forecast is made from. azure is nil in mid-upgrade, when
// the surge has been had and a diagnosis must not wait for ARM.
type outlook struct {
	site  *fleet.Site
	snap  *snapshot.Snapshot
	azure *capacity.Azure
}

// Forecasts reads a cluster and Azure, and forecasts the upgrade of some of all its pools.
func Forecasts(ctx context.Context, site *fleet.Site, all, pools []model.Pool, version string) ([]model.Forecast, error) {
	snap, err := site.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	azure, err := capacity.Read(ctx, site.Azure, all, pools)
	if err != nil {
		return nil, err
	}
	forecasts := make([]model.Forecast, len(pools))
	for i, pool := range pools {
		to, err := targetOf(ctx, site, pool, version)
		if err != nil {
			return nil, err
		}
		// What failed was then no upgrade, and the question is about the next one.
		if nodes := snap.Pool(pool.Name); version == "" && pool.Halted() && len(to.done(nodes)) == len(nodes) {
			to = target{}
		}
		f := outlook{site, snap, &azure}.forecast(pool, to)
		f.Findings = append(f.Findings, doctor.Explain(snap, f, time.Now())...)
		forecasts[i] = f
	}
	return forecasts, nil
}

// obstacles is what stands in the way before any budget is asked.
func (o outlook) obstacles(pool model.Pool, to target) []model.Finding {
	nodes := o.snap.Pool(pool.Name)
	done := to.done(nodes)
	found := capacity.Nodes(pool, nodes, done, time.Now().Add(-o.site.Upgrade.Patience.Duration))
	if o.azure != nil && !pool.Upgrading() {
		// Surge nodes that an earlier try left behind are used again.
		surge, _ := diagnose.Surge(pool, len(nodes))
		surge = min(surge, len(nodes)-len(done)) - max(len(nodes)-pool.Count, 0)
		found = append(o.azure.Check(pool, surge, time.Now()), found...)
	}
	return found
}

// forecast diagnoses what is left of a pool's upgrade.
func (o outlook) forecast(pool model.Pool, to target) model.Forecast {
	f := model.Forecast{Pool: pool.Name, Verdict: model.Clear, Drain: model.Clear, DrainAfterPlan: model.Clear}
	if !pool.Spot {
		f = diagnose.Check(o.snap, diagnose.Upgrade{Pool: pool, Done: to.done(o.snap.Pool(pool.Name))})
	}
	o.ownPod(&f, to)
	add(&f, o.obstacles(pool, to)...)
	return f
}

// VerdictOf is the verdict that some findings call for by themselves.
func VerdictOf(findings []model.Finding) model.Verdict {
	verdict := model.Clear
	for _, found := range findings {
		switch {
		case found.Code == model.NotChecked:
			verdict = verdict.Worse(model.Unknown)
		case found.Effect == model.Blocks:
			verdict = verdict.Worse(model.Blocked)
		case found.Effect == model.MayBlock:
			verdict = verdict.Worse(model.AtRisk)
		}
	}
	return verdict
}

// add puts findings before those of the same effect, and makes the verdict answer for them.
func add(f *model.Forecast, findings ...model.Finding) {
	f.Verdict = f.Verdict.Worse(VerdictOf(findings))
	for _, found := range findings {
		if found.Effect.Rank() <= model.Outage.Rank() {
			f.Remaining = append(f.Remaining, found)
		}
	}
	f.Findings = slices.Concat(findings, f.Findings)
	slices.SortStableFunc(f.Findings, func(a, b model.Finding) int { return a.Effect.Rank() - b.Effect.Rank() })
}
