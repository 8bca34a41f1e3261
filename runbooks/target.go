package runbooks

import (
	"context"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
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

// Heading is the target of a pool's present or last upgrade.
func Heading(p model.Pool) string {
	if p.State == "UpgradingNodeImageVersion" {
		return model.NodeImage
	}
	return p.Version
}

func (p *pass) targetOf(ctx context.Context, pool model.Pool) (target, error) {
	if pool.Name == p.run.Pool {
		return p.target(), nil
	}
	return targetOf(ctx, p.site, pool, p.run.Scope.Version)
}
