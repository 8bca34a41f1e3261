package aks

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// ControlPlane reads the cluster itself.
func (c *Client) ControlPlane(ctx context.Context) (model.ControlPlane, error) {
	reply, err := c.clusters.Get(ctx, c.group, c.name, nil)
	if err != nil {
		return model.ControlPlane{}, explain("read cluster "+c.name, err)
	}
	p := value(reply.Properties)
	plane := model.ControlPlane{
		Name: c.name, Region: value(reply.Location), State: stateOf(p.ProvisioningState),
		Version: cmp.Or(value(p.CurrentKubernetesVersion), value(p.KubernetesVersion)),
		Stopped: value(value(p.PowerState).Code) == armcontainerservice.CodeStopped,
	}
	if channel := value(value(p.AutoUpgradeProfile).UpgradeChannel); channel != armcontainerservice.UpgradeChannelNone {
		plane.AutoUpgrade = string(channel)
	}
	network := value(p.NetworkProfile)
	switch plugin := value(network.NetworkPlugin); {
	case plugin == armcontainerservice.NetworkPluginNone:
		plane.OwnCNI = true
	case plugin != armcontainerservice.NetworkPluginAzure, value(network.NetworkPluginMode) == armcontainerservice.NetworkPluginModeOverlay:
		plane.PodRange = cmp.Or(value(network.PodCidr), "10.244.0.0/16")
	}
	if override := value(value(p.UpgradeSettings).OverrideSettings); value(override.ForceUpgrade) {
		plane.ForcedUntil = value(override.Until)
	}
	return plane, nil
}

// ControlPlaneCommand is what a person types to upgrade the control plane. Sluice
// does not: the permission would let it change any setting of the cluster.
func (c *Client) ControlPlaneCommand(version string) string {
	return fmt.Sprintf("az aks upgrade %s --kubernetes-version %s --control-plane-only", strings.Replace(c.Flags(), "--cluster-name", "--name", 1), version)
}

// Maintenance lists AKS's own schedules for the cluster.
func (c *Client) Maintenance(ctx context.Context) ([]model.Maintenance, error) {
	var all []model.Maintenance
	for pager := c.maintenance.NewListByManagedClusterPager(c.group, c.name, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, explain("read the maintenance configuration of "+c.name, err)
		}
		for _, m := range values(page.Value) {
			all = append(all, model.Maintenance{Name: value(m.Name), When: when(value(m.Properties))})
		}
	}
	return all, nil
}

func when(p armcontainerservice.MaintenanceConfigurationProperties) string {
	var parts []string
	for _, t := range values(p.TimeInWeek) {
		var hours []string
		for _, hour := range values(t.HourSlots) {
			hours = append(hours, fmt.Sprintf("%02d:00", hour))
		}
		parts = append(parts, fmt.Sprintf("%s in the hours from %s UTC", value(t.Day), prose.List(hours, 24)))
	}
	if w := p.MaintenanceWindow; w != nil {
		parts = append(parts, fmt.Sprintf("%s at %s UTC%s for %d h", days(value(w.Schedule)), value(w.StartTime), value(w.UTCOffset), value(w.DurationHours)))
		for _, span := range values(w.NotAllowedDates) {
			parts = append(parts, fmt.Sprintf("not from %s to %s", value(span.Start).Format(time.DateOnly), value(span.End).Format(time.DateOnly)))
		}
	}
	for _, span := range values(p.NotAllowedTime) {
		parts = append(parts, fmt.Sprintf("not from %s to %s", prose.Time(value(span.Start)), prose.Time(value(span.End))))
	}
	return strings.Join(parts, "; ")
}

func days(s armcontainerservice.Schedule) string {
	every := func(n *int32, unit string) string {
		return "every " + strings.TrimPrefix(prose.Count(value(n), unit), "1 ")
	}
	switch {
	case s.Weekly != nil:
		return fmt.Sprintf("%s on %s", every(s.Weekly.IntervalWeeks, "week"), value(s.Weekly.DayOfWeek))
	case s.AbsoluteMonthly != nil:
		return fmt.Sprintf("%s on day %d", every(s.AbsoluteMonthly.IntervalMonths, "month"), value(s.AbsoluteMonthly.DayOfMonth))
	case s.RelativeMonthly != nil:
		m := s.RelativeMonthly
		return fmt.Sprintf("%s on the %s %s", every(m.IntervalMonths, "month"), strings.ToLower(string(value(m.WeekIndex))), value(m.DayOfWeek))
	}
	if n := value(value(s.Daily).IntervalDays); n > 1 {
		return fmt.Sprintf("every %d days", n)
	}
	return "every day"
}
