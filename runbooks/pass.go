package runbooks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/store"
)

// pass is one look at one run: it reads the stored state and the world, takes at
// most one step and stores it. A restart is therefore the ordinary path.
type pass struct {
	*engine
	run  model.Run
	site *fleet.Site
	// pool and snap are the world. Closing steps do without, and read what they can.
	pool model.Pool
	snap *snapshot.Snapshot
}

// A write goes into the same transaction as the run.
type write func(*store.Tx) error

var steps = map[model.Step]func(*pass, context.Context) error{
	model.StepScope:    (*pass).scope,
	model.StepCapture:  (*pass).capture,
	model.StepCapacity: (*pass).capacity,
	model.StepDiagnose: (*pass).diagnose,
	model.StepApprove:  (*pass).approve,
	model.StepMakeRoom: (*pass).makeRoom,
	model.StepUpgrade:  (*pass).upgrade,
	model.StepValidate: (*pass).validate,
	model.StepRestore:  (*pass).restore,
	model.StepDecide:   (*pass).decide,
}

func (e *engine) reconcile(ctx context.Context, id string) (time.Duration, error) {
	run, err := store.Get(e.Store, (*store.Tx).Run, id)
	if err != nil || !run.Open() {
		return 0, err
	}
	p := &pass{engine: e, run: run}
	if p.site, err = e.Fleet.Site(run.Cluster); err != nil {
		return 0, fmt.Errorf("run %s is on a cluster that is no longer configured: %w", id, err)
	}
	p.site.Follow(true)
	if err := p.step(ctx); err != nil {
		return 0, errors.Join(err, p.delayed(ctx, err))
	}
	return min(time.Second, e.Poll), nil
}

func (p *pass) step(ctx context.Context) error {
	if !p.run.Closing() {
		// Asked before the world is read: a stop must not wait for a cluster that is down.
		if d, err := p.interruption(); err != nil {
			return err
		} else if d != nil {
			return p.close(*d)
		}
		if err := p.look(ctx); err != nil {
			return err
		}
		if moved, err := p.follow(); moved || err != nil {
			return err
		}
	}
	return steps[p.run.Step](p, ctx)
}

func (p *pass) look(ctx context.Context) (err error) {
	if p.pool, err = p.pools.read(ctx, p.site, p.run.Pool, p.Poll); err != nil {
		return err
	}
	p.snap, err = p.site.Snapshot(ctx)
	return err
}

// delayed shows a fault on the card. The pass may have changed its copy of the run
// without storing it, so it starts again from the store.
func (p *pass) delayed(ctx context.Context, fault error) (err error) {
	if p.run, err = store.Get(p.Store, (*store.Tx).Run, p.run.ID); err != nil || ctx.Err() != nil {
		return err
	}
	const delayed = "Delayed, and trying again: "
	if strings.HasPrefix(p.run.Waiting, delayed) {
		return nil // A commit would wake the run at once, and undo the back-off.
	}
	return p.wait(delayed+"%s", prose.Sentence(fault.Error()))
}

func (p *pass) commit(writes ...write) error {
	return p.Store.Update(func(tx *store.Tx) error {
		for _, w := range writes {
			if err := w(tx); err != nil {
				return err
			}
		}
		return tx.PutRun(p.run)
	})
}

// next ends the step, with a sentence for the record.
func (p *pass) next(to model.Step, done string, writes ...write) error {
	e := p.entry(model.EntryStep, "%s: %s", p.run.Step, done)
	p.run.Step, p.run.Since, p.run.Waiting = to, time.Now().UTC(), ""
	return p.commit(append(writes, record(e))...)
}

// wait stays in the step, and shows why.
func (p *pass) wait(format string, args ...any) error {
	why := fmt.Sprintf(format, args...)
	if why == p.run.Waiting {
		return nil
	}
	p.run.Waiting = why
	return p.commit()
}

// overdue reports whether what began at since has had its time to settle.
func (p *pass) overdue(since time.Time) bool {
	return time.Since(since) > p.site.Upgrade.Settle.Duration
}

func (p *pass) entry(kind model.EntryKind, format string, args ...any) model.Entry {
	return model.Entry{
		Kind: kind, Text: fmt.Sprintf(format, args...), Cluster: p.run.Cluster, Run: p.run.ID,
		Object: model.Pool{Name: p.run.Pool}.Ref(), ApprovalID: p.run.ApprovalID,
	}
}

func record(e model.Entry) write   { return func(tx *store.Tx) error { return tx.Record(e) } }
func announce(e model.Entry) write { return func(tx *store.Tx) error { return tx.Announce(e) } }

// poolCache spares ARM, whose read limit is shared by the whole subscription. A
// cluster has one open run, so it keeps one pool a cluster.
type poolCache struct {
	mu    sync.Mutex
	pools map[string]cachedPool
}

type cachedPool struct {
	model.Pool
	read time.Time
}

func (c *poolCache) read(ctx context.Context, site *fleet.Site, name string, maxAge time.Duration) (model.Pool, error) {
	c.mu.Lock()
	cached := c.pools[site.Name]
	c.mu.Unlock()
	if cached.Name == name && time.Since(cached.read) < maxAge {
		return cached.Pool, nil
	}
	pool, err := site.Azure.Pool(ctx, name)
	if err == nil {
		c.put(site, cachedPool{pool, time.Now()})
	}
	return pool, err
}

// forget is for when Sluice has itself changed the pool.
func (c *poolCache) forget(site *fleet.Site) { c.put(site, cachedPool{}) }

func (c *poolCache) put(site *fleet.Site, pool cachedPool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pools == nil {
		c.pools = map[string]cachedPool{}
	}
	c.pools[site.Name] = pool
}
