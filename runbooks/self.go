package runbooks

import (
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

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

// reportRestart explains a silence, and shows that it is over.
func (p *pass) reportRestart() error {
	if p.run.Operation.Started.After(p.started) {
		return nil
	}
	return p.tell("restart", p.started.String(), p.entry(model.EntryStep, "Sluice restarted, and is following the upgrade of %s again.", p.pool.Name))
}

// reportEviction speaks before the upgrade starts, since there may be no time after.
func (p *pass) reportEviction() error {
	pod := own(p.site, p.nodes())
	if pod == nil {
		return nil
	}
	return p.tell("eviction", p.run.Pool, p.entry(model.EntryStep, "Sluice's own pod is on %s and will be evicted. Changes stay in force, and it says so here when it is back. "+
		"If it stays away, sluice restore --all puts them back from any terminal.", pod.Node))
}
