package aks

import "context"

// Offer is what AKS will upgrade a pool to, given its control plane as it is.
type Offer struct {
	Versions []string
	Image    string
}

// Offer reads a pool's upgrade profile. Previews are left out: they have no support.
func (c *Client) Offer(ctx context.Context, pool string) (Offer, error) {
	reply, err := c.pools.GetUpgradeProfile(ctx, c.group, c.name, pool, nil)
	profile := value(reply.Properties)
	offer := Offer{Image: value(profile.LatestNodeImageVersion)}
	for _, upgrade := range values(profile.Upgrades) {
		if !value(upgrade.IsPreview) {
			offer.Versions = append(offer.Versions, value(upgrade.KubernetesVersion))
		}
	}
	return offer, explain("read the upgrades of pool "+pool, err)
}

// ControlPlaneOffer lists the versions that AKS will upgrade the control plane to, less previews.
func (c *Client) ControlPlaneOffer(ctx context.Context) (versions []string, err error) {
	reply, err := c.clusters.GetUpgradeProfile(ctx, c.group, c.name, nil)
	for _, upgrade := range values(value(value(reply.Properties).ControlPlaneProfile).Upgrades) {
		if !value(upgrade.IsPreview) {
			versions = append(versions, value(upgrade.KubernetesVersion))
		}
	}
	return versions, explain("read the upgrades of cluster "+c.name, err)
}
