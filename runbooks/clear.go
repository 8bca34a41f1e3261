package runbooks

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/window"
)

// clear waits until AKS would take the upgrade, so that no change is in force for nothing.
func (p *pass) clear(ctx context.Context) error {
	if p.run.Operation.Running() {
		p.run.Operation.Cleared = true
		return p.commit()
	}
	if p.resting() {
		return nil
	}
	if err := p.permitted(ctx); model.Refused(err) {
		return p.giveWay("The approval no longer holds. %v", err)
	} else if err != nil {
		return err
	}
	plane, err := p.site.Azure.ControlPlane(ctx)
	if err != nil {
		return err
	}
	behind, busy := model.CompareVersions(plane.Version, p.run.Scope.Version) < 0, slices.IndexFunc(p.pools, model.Pool.Busy)
	if behind || plane.Busy() || busy >= 0 {
		p.run.Examined = time.Time{} // What is waited for here changes the cluster.
	}
	switch {
	case plane.Busy():
		return p.pause("The cluster is %s. The run goes on when that operation ends.", plane.State)
	case behind:
		return p.holdFor(p.site.Azure.ControlPlaneCommand(p.run.Scope.Version), "control plane",
			"Waiting for the control plane, which is still on %s. Upgrade it, and the run goes on by itself.", plane.Version)
	case busy >= 0:
		return p.pause("Pool %s is %s. The run goes on when that operation ends.", p.pools[busy].Name, p.pools[busy].State)
	}
	// AKS gives the latest image, and a newer one may have come out since the approval.
	to, err := targetOf(ctx, p.site, p.pool, p.run.Scope.Version)
	if err != nil {
		return err
	}
	p.run.Operation.Image, p.run.Operation.Cleared = to.image, true
	return p.commit()
}

// permitted checks the people and the blackouts as they are now.
func (p *pass) permitted(ctx context.Context) error {
	if err := p.Gate.Stands(ctx, p.site.Cluster, p.run.Requester, p.run.Approvers); err != nil {
		return err
	}
	return window.Allowed(p.site.Upgrade, p.run.Scope.Window, time.Now())
}
