package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
)

// azureTimeout is how long a PUT may go unanswered.
const azureTimeout = 30 * time.Second

// pool is the lever that sets a pool's surge. A pool takes no marker, so the stored
// change is its only undo record. Any PUT resumes a halted pool, so none is sent to one.
type pool struct{ *job }

func (p *pool) read(ctx context.Context) (model.Pool, standing, error) {
	// A list, since a 404 for one pool does not say that it is the pool that has gone.
	pools, err := p.site.Azure.Pools(ctx)
	i := slices.IndexFunc(pools, func(live model.Pool) bool { return live.Ref() == p.Fix.Subject })
	if i < 0 {
		return model.Pool{}, gone, err
	}
	return pools[i], standingOf(p.Patch(), pools[i].Setting), nil
}

// idle is read for a pool that must stand in one of the given ways, and waits while it is busy.
func (p *pool) idle(ctx context.Context, want ...standing) (model.Pool, standing, error) {
	live, found, err := p.read(ctx)
	switch {
	case err != nil:
	case !slices.Contains(want, found):
		err = model.Refuse("pool %s no longer has the approved old value, %s", p.Fix.Subject.Name, p.Patch().Before())
	case live.Busy():
		err = waitFor("Pool %s is %s.", live.Name, live.State)
	}
	return live, found, err
}

func (p *pool) ready(ctx context.Context) error {
	_, _, err := p.idle(ctx, asBefore)
	return err
}

func (p *pool) apply(ctx context.Context, permit func() error) error {
	live, found, err := p.idle(ctx, asBefore, asChanged)
	switch {
	case err != nil:
		return err
	case found == asChanged:
		return nil
	case live.Halted() && p.Run != "":
		return nil // The run's own PUT carries the setting.
	case live.Halted():
		return model.Refuse("pool %s is %s, and any change to it would resume its upgrade", live.Name, live.State)
	}
	if err := permit(); err != nil {
		return err
	}
	return p.put(ctx, live, p.Patch())
}

// put sends a setting, and leaves it to the next look to see that it took.
func (p *pool) put(ctx context.Context, live model.Pool, to model.Patch) error {
	if err := p.site.Azure.SetSurge(ctx, live.With(to)); err != nil && !errors.Is(err, aks.ErrBusy) {
		return err
	}
	return waitFor("AKS has yet to take the setting on pool %s.", live.Name)
}

func (p *pool) peek(ctx context.Context) (standing, error) {
	_, found, err := p.read(ctx)
	return found, err
}

func (p *pool) inspect(ctx context.Context) (standing, error) {
	live, found, err := p.read(ctx)
	if found == asBefore && live.Halted() {
		return asChanged, err // It is still to be carried.
	}
	return found, err
}

func (p *pool) undo(ctx context.Context) (standing, error) {
	early := outlast(&p.Change, azureTimeout)
	live, found, err := p.read(ctx)
	switch {
	case err != nil:
		return found, err
	// The run's own PUT may be on its way with the setting.
	case found != asChanged && (unconfirmed(&p.Change) || live.Halted() && p.Run != ""):
		return found, early
	case found != asChanged:
		return found, nil
	case live.Halted():
		why := fmt.Sprintf("Pool %s is %s, and any change to it would resume its upgrade. Its surge goes back once that upgrade has finished.", live.Name, live.State)
		return found, &wait{why: why, loud: true, parked: true}
	}
	return found, p.put(ctx, live, p.Patch().Reversed())
}

func (p *pool) release(context.Context) error { return nil }
