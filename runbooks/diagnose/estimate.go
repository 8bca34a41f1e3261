package diagnose

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/forecast"
)

// Round figures for what a snapshot cannot show. They are not measured on AKS.
const (
	provisionTime = 3 * time.Minute
	reimageTime   = 4 * time.Minute
	shutdownTime  = 30 * time.Second
)

// duration is how long the upgrade takes if nothing stalls it.
func (e *exam) duration(r *forecast.Result) (total time.Duration) {
	for _, step := range r.Steps {
		if total += shutdownTime + step.Held; !step.Nodes[0].Surge {
			total += reimageTime + time.Duration(e.upgrade.Pool.SoakMinutes)*time.Minute
		} else if !e.upgrade.Running() {
			total += provisionTime
		}
	}
	return total
}

// slowDrains finds budgets that pace a drain for a good part of its timeout, or beyond.
func (e *exam) slowDrains(r *forecast.Result) (findings []model.Finding) {
	for b, d := range r.Delays {
		if d.Took < e.drainTimeout()/3 {
			continue
		}
		f := model.Finding{
			Code: model.SlowDrain, Effect: model.Slows, Object: b.Ref(), Command: kubectl("describe", b.Ref()),
			Summary: fmt.Sprintf("The drain of %s waits %s for replacements that take %s to turn Ready: %s in all, against a timeout of %s.",
				d.Node, prose.Count(d.Rounds, "time"), prose.Duration(d.Took/time.Duration(d.Rounds)), prose.Duration(d.Took), prose.Duration(e.drainTimeout())),
			Do: "Raise the pool's drain timeout, or start extra replicas beforehand.", Avoid: "Do not weaken the budget or the readiness probe.",
		}
		if d.Took >= e.drainTimeout() {
			f.Effect = model.MayBlock
		}
		findings = append(findings, f)
	}
	return findings
}

func (e *exam) assumptions() []string {
	settings := fmt.Sprintf("The upgrade has maxSurge %d and maxUnavailable %d, in nodes.", e.upgrade.Surge, e.upgrade.Unavailable)
	if pool := e.upgrade.Pool; forecast.Spot(e.nodes) {
		settings = "A Spot pool gets no surge and no drain, so no budget protects its pods."
	} else if pool.MaxSurge == "" && e.upgrade.Unavailable == 0 {
		settings = fmt.Sprintf("The upgrade adds %s, by AKS's default of 10%%.", prose.Count(e.upgrade.Surge, "surge node"))
	}
	all := []string{settings, fmt.Sprintf(
		"A surge node takes %s, a reimage %s and a shutdown %s. Pods start as fast as they last did (%s if unknown), and broken ones stay broken.",
		prose.Duration(provisionTime), prose.Duration(reimageTime), prose.Duration(shutdownTime), prose.Duration(forecast.DefaultStartup))}
	if e.upgrade.Pool.State == "" {
		all = append(all, "A label or taint that every node of the pool has is the pool's own, and survives the upgrade.")
	}
	if e.upgrade.Pool.Autoscale != nil {
		all = append(all, "The cluster autoscaler neither adds nor removes a node. Raise the pool's minimum to keep it from removing new, empty ones.")
	}
	if len(e.snap.Absent) > 0 {
		all = append(all, e.snap.Caveat())
	}
	return all
}
