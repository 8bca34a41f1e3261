package runbooks

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/work"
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

// Forecasts reads a cluster and Azure, and forecasts the upgrade of some of its pools.
func Forecasts(ctx context.Context, site *fleet.Site, all, pools []model.Pool, version string) ([]model.Forecast, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The replays need nothing of Azure's capacity, so that is read meanwhile.
	o := outlook{site: site, azure: &capacity.Azure{}}
	var reading errgroup.Group
	reading.Go(func() error {
		return work.Safely(func() (err error) { *o.azure, err = capacity.Read(ctx, site.Azure, all, pools); return err })
	})
	var err error
	if o.snap, err = site.Snapshot(ctx); err != nil {
		return nil, err
	}
	targets := make([]target, len(pools))
	var upgrades []diagnose.Upgrade
	for i, pool := range pools {
		if targets[i], err = targetOf(ctx, site, pool, version); err != nil {
			return nil, err
		}
		// What failed was then no upgrade, and the question is about the next one.
		if nodes := o.snap.Pool(pool.Name); version == "" && pool.Halted() && len(targets[i].done(nodes)) == len(nodes) {
			targets[i] = target{}
		}
		upgrades = append(upgrades, o.drains(pool, targets[i])...)
	}
	replays := doctor.Forecasts(o.snap, time.Now(), upgrades...)
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	forecasts := make([]model.Forecast, len(pools))
	for i, pool := range pools {
		forecasts[i] = o.complete(replays, pool, targets[i])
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
	var replays []model.Forecast
	for _, u := range o.drains(pool, to) {
		replays = append(replays, diagnose.Check(o.snap, u))
	}
	return o.complete(replays, pool, to)
}

// drains is what there is to replay of a pool. AKS does not drain a spot pool.
func (o outlook) drains(pool model.Pool, to target) []diagnose.Upgrade {
	if pool.Spot {
		return nil
	}
	return []diagnose.Upgrade{{Pool: pool, Done: to.done(o.snap.Pool(pool.Name))}}
}

// complete adds to the pool's replay, if it has one, what only the bot can know.
func (o outlook) complete(replays []model.Forecast, pool model.Pool, to target) model.Forecast {
	f := model.Forecast{Pool: pool.Name, Verdict: model.Clear, Drain: model.Clear, DrainAfterPlan: model.Clear}
	if i := slices.IndexFunc(replays, func(r model.Forecast) bool { return r.Pool == pool.Name }); i >= 0 {
		f = replays[i]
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
