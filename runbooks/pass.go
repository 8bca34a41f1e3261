package runbooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// pass is one look at one run: it reads the stored state and the world, takes at
// most one step and stores it. A restart is therefore the ordinary path.
type pass struct {
	*engine
	*memory
	run     model.Run
	changes []model.Change
	site    *fleet.Site
	// snap is nil for a dormant or closing run, and when the cluster cannot be read.
	snap *snapshot.Snapshot
	// began fixes which side of the window's opening the whole pass is on.
	began time.Time
	// unrecorded is set when a commit has failed.
	unrecorded bool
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
	p := &pass{engine: e, began: time.Now()}
	if err := p.load(id); err != nil {
		return 0, err
	}
	if !p.run.Open() {
		e.memories.Delete(id)
		return 0, nil
	}
	var err error
	if p.memory, err = e.recall(id); err != nil {
		return 0, err
	}
	if p.site, _ = e.Fleet.Site(p.run.Cluster); p.site == nil {
		return 0, p.orphan()
	}
	// A panic is a fault like any other, and the owner must hear of it.
	if err := work.Safely(func() error { return p.step(ctx) }); err != nil {
		return 0, errors.Join(err, p.abortUnrecorded(ctx), p.delayed(ctx, err))
	}
	if p.dormant() {
		// A minute at most, so that a jump of the clock is noticed.
		_, next := window.Checkpoints(p.site.Upgrade, p.run.Scope.Window, p.began)
		return max(min(time.Until(next), time.Minute), time.Millisecond), nil
	}
	return min(time.Second, e.poll), nil
}

func (p *pass) load(id string) error {
	return p.Store.View(func(tx *store.Tx) (err error) {
		if p.run, err = tx.Run(id); err == nil {
			p.changes, err = tx.ChangesByID(p.run.Changes)
		}
		return err
	})
}

func (p *pass) step(ctx context.Context) error {
	if p.run.Closing() {
		return steps[p.run.Step](p, ctx)
	}
	// Before the world is read: a stop must not wait for a cluster that is down.
	if closed, err := p.keepTime(); closed || err != nil {
		return err
	}
	dormant := p.dormant()
	if p.site.Follow(!dormant); dormant {
		return steps[p.run.Step](p, ctx)
	}
	working, done := p.untilInterrupted(ctx)
	defer done()
	if err := p.advance(working); working.Err() == nil {
		return err
	}
	return ctx.Err() // The next pass deals with what interrupted this one.
}

// advance reads the world, and takes the step that it calls for.
func (p *pass) advance(ctx context.Context) error {
	var noCluster error
	p.snap, noCluster = p.site.Snapshot(ctx)
	// Whatever can be read is guarded, even while something else cannot.
	if moved, err := p.guard(ctx); moved || err != nil {
		return err
	}
	if err := p.warn(); err != nil {
		return err
	}
	if err := cmp.Or(noCluster, p.pollPools(ctx), ctx.Err()); err != nil {
		return err
	}
	if moved, err := p.follow(); moved || err != nil {
		return err
	}
	if d, overtaken := p.overtaken(); overtaken {
		return p.close(d)
	}
	return steps[p.run.Step](p, ctx)
}

// early reports whether the window has yet to open.
func (p *pass) early() bool { return p.began.Before(p.run.Scope.Window.Start) }

// dormant reports whether only a person or the clock can move the run. That can last
// for days, and costs no watch and no read of Azure.
func (p *pass) dormant() bool {
	return p.early() && !p.run.Operation.Running() && (p.run.Step == model.StepApprove || p.run.Step == model.StepMakeRoom)
}

func (p *pass) commit(writes ...write) error {
	err := p.Store.Update(together(append(writes, func(tx *store.Tx) error { return tx.PutRun(p.run) })))
	p.unrecorded = err != nil
	return err
}

func together(writes []write) write {
	return func(tx *store.Tx) error {
		for _, w := range writes {
			if err := w(tx); err != nil {
				return err
			}
		}
		return nil
	}
}

// next ends the step, with a sentence for the record.
func (p *pass) next(to model.Step, done string, writes ...write) error {
	return p.enter(to, append(writes, record(p.entry(model.EntryStep, "%s: %s", p.run.Step, done)))...)
}

func (p *pass) enter(step model.Step, writes ...write) error {
	p.run.Step, p.run.Since, p.run.Waiting = step, time.Now().UTC(), ""
	p.rest, p.stalls, p.needless = time.Time{}, nil, nil
	return p.commit(writes...)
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
