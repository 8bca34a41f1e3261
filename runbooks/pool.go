package runbooks

import (
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// azurePatience is how long a pass that has a drain to watch waits for ARM.
const azurePatience = 3 * time.Second

// pollPools rides out ARM's trouble in mid-upgrade on what it last said. Progress and
// blocks are read from the nodes, and must not wait.
func (p *pass) pollPools(ctx context.Context) error {
	if !p.run.Operation.Running() || !p.pool.Upgrading() || time.Since(p.listed) > p.site.Upgrade.Tolerance.Duration {
		return p.readPools(ctx, p.poll)
	}
	if time.Since(p.missed) < p.poll {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, azurePatience)
	defer cancel()
	if err := p.readPools(ctx, p.poll); err != nil {
		p.missed = time.Now()
		p.Log.Warn("going on without Azure", "run", p.run.ID, "error", err)
	}
	return nil
}

func (p *pass) readPools(ctx context.Context, maxAge time.Duration) error {
	pools, listed, err := p.site.Azure.RecentPools(ctx, maxAge)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(pools, func(pool model.Pool) bool { return pool.Name == p.run.Pool })
	if i < 0 {
		return model.Refuse("Azure no longer lists pool %s. Stop the run if it was deleted.", p.run.Pool)
	}
	p.pools, p.pool, p.listed = pools, pools[i], listed
	return nil
}

func (p *pass) nodes() []*snapshot.Node { return p.snap.Pool(p.run.Pool) }

func (p *pass) target() target { return target{p.run.Scope.Version, p.run.Operation.Image} }

// heading reports whether ARM has the run's target as the pool's own. That says
// nothing of the nodes.
func (p *pass) heading() bool {
	if p.run.Scope.Version == model.NodeImage {
		return p.pool.NodeImage == p.run.Operation.Image || p.pool.Upgrading() || p.pool.Halted()
	}
	return p.pool.Version == p.run.Scope.Version
}

// upgrading reports whether AKS is taking the pool to the run's target just now.
func (p *pass) upgrading() bool { return p.pool.Upgrading() && p.heading() }

// finished reports whether ARM and every node agree that there is nothing left to do.
func (p *pass) finished() bool {
	return !p.pool.Busy() && !p.pool.Halted() && p.heading() && len(p.target().done(p.nodes())) == len(p.nodes())
}
