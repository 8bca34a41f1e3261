package runbooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/capacity"
)

// ControlPlaneFirst returns the step that a person must take before pools can go to
// the version, then what stands in its way. It is empty if there is no such step.
func ControlPlaneFirst(ctx context.Context, site *fleet.Site, plane model.ControlPlane, version string) []model.Finding {
	if model.CompareVersions(plane.Version, version) >= 0 {
		return nil
	}
	step := model.Finding{
		Code: model.ControlPlaneBehind, Effect: model.Advice, Object: model.Ref{Kind: "Cluster", Name: site.Name},
		Summary: fmt.Sprintf("The control plane is on %s and must go first.", plane.Version),
		Do:      "Upgrade it yourself. A run waits for it, and then goes on.", Command: site.Azure.ControlPlaneCommand(version),
	}
	if plane.AutoUpgrade != "" {
		step.Do = fmt.Sprintf("Turn off auto-upgrade channel %s, or AKS will refuse. %s", plane.AutoUpgrade, step.Do)
	}
	found := []model.Finding{step}
	if model.Minor(plane.Version) == model.Minor(version) {
		return found
	}
	apis, err := site.Kube.DeprecatedAPIs(ctx)
	if err != nil {
		return append(found, capacity.Unchecked("removed-apis", err))
	}
	for _, api := range apis {
		f := model.Finding{
			Code: model.RemovedAPI, Effect: model.Blocks, Object: model.Ref{Kind: "API", Name: api.Resource},
			Summary: fmt.Sprintf("Something still calls %s in %s, which %s removes.", api.Resource, api.GroupVersion, api.RemovedIn),
			Do:      "Find the caller in the audit log by the annotation k8s.io/removed-release, and update it.",
			Avoid:   "Do not force the upgrade: that also ignores every budget.",
		}
		if api.RemovedIn != "" && model.Minor(api.RemovedIn) <= model.Minor(version) && !slices.Contains(found, f) {
			found = append(found, f)
		}
	}
	return found
}

// announceControlPlane does not wait for it, so that the run can be approved by day.
func (p *pass) announceControlPlane(ctx context.Context) error {
	plane, err := p.site.Azure.ControlPlane(ctx)
	if err != nil {
		return err
	}
	found := ControlPlaneFirst(ctx, p.site, plane, p.run.Scope.Version)
	if len(found) == 0 {
		return nil
	}
	e := p.entry(model.EntryStep, "%s %s", found[0].Summary, found[0].Do)
	for _, obstacle := range found[1:] {
		e.Text += " " + obstacle.Summary
	}
	e.Shell, e.Notify = found[0].Command, []string{p.run.Owner.ID}
	return p.tell("control plane", plane.Version, e)
}
