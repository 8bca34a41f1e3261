package runbooks

import (
	"context"
	"fmt"
	"slices"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/capacity"
)

// capacity comes before the budgets: a blocked budget may be only the last symptom
// of a surge node that Azure could not give. No approval gets past a block here.
func (p *pass) capacity(ctx context.Context) error {
	if p.resting() {
		return nil
	}
	p.azure = nil
	o, err := p.outlook(ctx)
	if err != nil {
		return err
	}
	for _, pool := range p.examined() {
		to, err := p.targetOf(ctx, pool)
		if err != nil {
			return err
		}
		found := o.obstacles(pool, to)
		if i := slices.IndexFunc(found, func(f model.Finding) bool { return f.Effect == model.Blocks }); i >= 0 {
			if err := p.post(o.forecast(pool, to)); err != nil {
				return err
			}
			f := found[i]
			return p.holdFor(f.Command, f.Name(), "The upgrade is held up by %s on %s. %s %s The run then goes on by itself.", f.Code, f.Object.Path(), f.Summary, f.Do)
		}
	}
	return p.next(model.StepDiagnose, fmt.Sprintf("nothing in Azure or on its %s holds up %s.", prose.Count(len(p.nodes()), "node"), p.pool.Name))
}

// examined lists the pools to look at: all that are left until the work begins, so
// that one card by day covers the night, and after that the one in hand.
func (p *pass) examined() []model.Pool {
	if p.run.Approved && !p.early() {
		return []model.Pool{p.pool}
	}
	var pools []model.Pool
	for _, name := range p.run.Left() {
		if i := slices.Index(Names(p.pools), name); i >= 0 {
			pools = append(pools, p.pools[i])
		}
	}
	return pools
}

// outlook reads Azure only if the Capacity step has not.
func (p *pass) outlook(ctx context.Context) (outlook, error) {
	if p.azure == nil && !p.pool.Upgrading() {
		azure, err := capacity.Read(ctx, p.site.Azure, p.pools, p.examined())
		if err != nil {
			return outlook{}, err
		}
		p.azure = &azure
	}
	return outlook{p.site, p.snap, p.azure}, nil
}
