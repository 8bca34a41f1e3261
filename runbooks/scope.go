package runbooks

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/store"
)

// PoolNames lists a cluster's pools.
func PoolNames(ctx context.Context, site *fleet.Site) ([]string, error) {
	pools, err := site.Azure.Pools(ctx)
	names := make([]string, len(pools))
	for i, p := range pools {
		names[i] = p.Name
	}
	return names, err
}

// FindPool reads the pool that someone named, or refuses with the nearest match.
func FindPool(ctx context.Context, site *fleet.Site, typed string) (model.Pool, error) {
	names, err := PoolNames(ctx, site)
	if err != nil {
		return model.Pool{}, err
	}
	name, err := suggest.Pick("pool", typed, names)
	if err != nil {
		return model.Pool{}, err
	}
	return site.Azure.Pool(ctx, name)
}

// Targets lists the versions that a run may take the pool to, newest first. A pool
// that is under way or halted has one: the version that it was heading for.
func Targets(ctx context.Context, site *fleet.Site, pool model.Pool) ([]string, error) {
	if pool.Busy() || pool.Halted() {
		return []string{pool.Version}, nil
	}
	offer, err := site.Azure.Offer(ctx, pool.Name)
	offered := offer.Versions
	slices.SortFunc(offered, func(a, b string) int {
		v, err := version.ParseGeneric(b)
		if err != nil {
			return 0
		}
		order, _ := v.Compare(a)
		return order
	})
	return offered, err
}

// FindTarget resolves a typed version. 1.34 means the newest patch on offer.
func FindTarget(ctx context.Context, site *fleet.Site, pool model.Pool, typed string) (string, error) {
	targets, err := Targets(ctx, site, pool)
	if err != nil {
		return "", err
	}
	typed = strings.TrimPrefix(strings.ToLower(typed), "v")
	if i := slices.IndexFunc(targets, func(t string) bool { return strings.HasPrefix(t+".", typed+".") }); i >= 0 {
		return targets[i], nil
	}
	if typed == pool.Version {
		return "", model.Refuse("Pool %s is already on %s.", pool.Name, typed)
	}
	return suggest.Pick("version on offer called", typed, targets)
}

// Open stores a new run and announces its card. Its worker does the rest.
func Open(db store.DB, run *model.Run) error {
	run.Step, run.Pool, run.Opened = model.StepScope, run.Scope.Pools[0], time.Now().UTC()
	run.Since = run.Opened
	return db.Update(func(tx *store.Tx) error {
		if err := tx.AddRun(run); err != nil {
			return err
		}
		e := (&pass{run: *run}).entry(model.EntryRun, "%s opened run %s to upgrade %s, from %s to %s.",
			run.Requester, run.ID, goal(*run), prose.Time(run.Scope.Window.Start), prose.Time(run.Scope.Window.End))
		e.Actor, e.After = run.Requester, run.Scope.Version
		return tx.Announce(e)
	})
}

// goal is what follows the word "upgrade".
func goal(r model.Run) string {
	return fmt.Sprintf("%s in %s to %s", prose.List(r.Scope.Pools, 5), r.Cluster, r.Scope.Version)
}

// scope finds out whether the upgrade is Sluice's to start or already under way.
func (p *pass) scope(ctx context.Context) (err error) {
	if p.pool, err = p.pools.read(ctx, p.site, p.run.Pool, 0); err != nil {
		return err
	}
	done := fmt.Sprintf("%s, with %s as rollback owner.", goal(p.run), p.run.Owner)
	switch {
	case !p.pool.Busy():
		return p.next(model.StepCapture, done)
	case !p.upgrading():
		return p.wait("Pool %s is %s. The run goes on when that operation ends.", p.pool.Name, p.pool.State)
	}
	return p.next(model.StepCapture, done, p.attach())
}

// upgrading reports whether AKS is taking the pool to the run's target just now.
func (p *pass) upgrading() bool {
	return p.pool.State == "Upgrading" && p.pool.Version == p.run.Scope.Version
}

func (p *pass) attach() write {
	p.run.Operation.Attached = true
	e := p.entry(model.EntryStep, "Attached to the upgrade of %s that was started outside Sluice.", p.pool.Name)
	e.Outside = true
	return announce(e)
}
