package runbooks

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/capacity"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/runbooks/doctor"
)

// target is what a pool's nodes should end on. With neither field, no node is there yet.
type target struct{ version, image string }

func (t target) has(n *snapshot.Node) bool {
	if t.image != "" {
		return n.Image() == t.image
	}
	return t.version != "" && n.Version() == t.version
}

// done names the nodes that are on the target.
func (t target) done(nodes []*snapshot.Node) map[string]bool {
	done := map[string]bool{}
	for _, n := range nodes {
		if t.has(n) {
			done[n.Name] = true
		}
	}
	return done
}

// targetOf asks Azure only for an image. With no version, it is where the pool is heading, if anywhere.
func targetOf(ctx context.Context, site *fleet.Site, pool model.Pool, version string) (target, error) {
	if version == "" && (pool.Upgrading() || pool.Halted()) {
		version = Heading(pool)
	}
	if version != model.NodeImage {
		return target{version: version}, nil
	}
	offer, err := site.Azure.Offer(ctx, pool.Name)
	if err == nil && offer.Image == "" {
		err = model.Refuse("Azure names no latest node image for pool %s. Look with: az aks nodepool get-upgrades %s --nodepool-name %[1]s", pool.Name, site.Azure.Flags())
	}
	return target{image: offer.Image}, err
}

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

// own returns Sluice's own pod if it runs on one of the nodes, or nil.
func own(site *fleet.Site, nodes []*snapshot.Node) *snapshot.Pod {
	for _, n := range nodes {
		for _, p := range n.Pods {
			if site.Kubernetes.Pod != "" && p.Ref().Path() == site.Kubernetes.Pod {
				return p
			}
		}
	}
	return nil
}

// ownPod replaces the outage of Sluice's own single replica, which is by design,
// with what matters: whether it will come back.
func (o outlook) ownPod(f *model.Forecast, to target) {
	pod := own(o.site, slices.DeleteFunc(o.snap.Pool(f.Pool), to.has))
	if pod == nil {
		return
	}
	ref := pod.Workload.Ref
	expected := func(found model.Finding) bool { return found.Object == ref && found.Code == model.Unprotected }
	f.Findings, f.Remaining = slices.DeleteFunc(f.Findings, expected), slices.DeleteFunc(f.Remaining, expected)
	self := func(r model.Ref) bool { return r == ref }
	f.Outages, f.PossibleOutages = slices.DeleteFunc(f.Outages, self), slices.DeleteFunc(f.PossibleOutages, self)
	found := model.Finding{
		Code: model.SluiceMoves, Effect: model.Advice, Object: ref,
		Summary: fmt.Sprintf("Sluice itself runs on %s. It will be evicted, and picks the run up when it is back.", pod.Node),
	}
	if slices.Contains(f.Stranded, ref) {
		found.Effect, found.Do = model.Blocks, "Move Sluice to another pool first."
		found.Summary = fmt.Sprintf("Sluice itself runs on %s, and would not come back once evicted. Nothing would then stop the upgrade or restore a change.", pod.Node)
	}
	add(f, found)
}
