package aks

import (
	"context"
	"slices"

	"github.com/sluice/sluice/internal/model"
)

const (
	onCluster = "Microsoft.ContainerService/managedClusters/"
	onPools   = onCluster + "agentPools/"
)

// Probe is one ARM action that Sluice uses, and what came of trying it.
type Probe struct {
	Action string
	Err    error
}

// Probe tries each read that Sluice makes of this cluster, and changes nothing.
// A read that depends on one that failed is left out.
func (c *Client) Probe(ctx context.Context) []Probe {
	var probes []Probe
	try := func(action string, err error) bool {
		probes = append(probes, Probe{action, err})
		return err == nil
	}
	_, err := c.ControlPlaneOffer(ctx)
	try(onCluster+"upgradeProfiles/read", err)
	_, err = c.Maintenance(ctx)
	try(onCluster+"maintenanceConfigurations/read", err)
	plane, err := c.ControlPlane(ctx)
	located := try(onCluster+"read", err)
	pools, err := c.Pools(ctx)
	if !try(onPools+"read", err) || len(pools) == 0 {
		return probes
	}
	_, err = c.Offer(ctx, pools[0].Name)
	try(onPools+"upgradeProfiles/read", err)
	if located {
		_, err = c.Size(ctx, plane.Region, pools[0].VMSize)
		try("Microsoft.Compute/skus/read", err)
		_, err = c.Quotas(ctx, plane.Region)
		try("Microsoft.Compute/locations/usages/read", err)
	}
	if i := slices.IndexFunc(pools, func(p model.Pool) bool { return p.Subnet != "" }); i >= 0 {
		_, err = c.Addresses(ctx, pools[i].Subnet)
		try("Microsoft.Network/virtualNetworks/usages/read", err)
	}
	return probes
}
