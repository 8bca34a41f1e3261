package runbooks

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
)

// NewDesk returns the desk that takes approvers' answers.
func NewDesk(env Env) *approval.Desk {
	return &approval.Desk{DB: env.Store, Gate: env.Gate, Transport: env.Transport}
}

// Prepare makes a fix of the plan ready to be approved. A refusal says why Sluice
// cannot make it, so that a person must.
func (env Env) Prepare(ctx context.Context, site *fleet.Site, snap *snapshot.Snapshot, fix model.Fix) (model.Fix, error) {
	return change.Preparer{Site: site, Transport: env.Transport}.Prepare(ctx, snap, fix)
}

// KeepChanges works on changes and requests until ctx ends.
func KeepChanges(ctx context.Context, env Env) error {
	worker := &change.Worker{
		DB: env.Store, Fleet: env.Fleet, Gate: env.Gate, Transport: env.Transport,
		Install: env.Store.Install(), Poll: env.Config.Azure.Poll.Duration,
	}
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return worker.Serve(ctx, env.Log, env.Store.OnCommit) })
	work.Every(ctx, env.Log, "requests", time.Second, func(context.Context) error { return NewDesk(env).Sweep() })
	return both.Wait()
}
