package commands

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

var (
	poolParam    = Param{Name: "pool", Help: "the node pool's name", choices: (*Service).poolChoices}
	openRunParam = Param{Name: "run", Help: "the run's ID, such as R-7", choices: (*Service).openRunChoices}
	reasonParam  = Param{Name: "reason", Help: "why, for the record", Optional: true, Rest: true}
)

func runVerbs() []Verb {
	return []Verb{
		{
			Name: "upgrade", Summary: "Take a pool through its upgrade, or attach to one that is stuck", On: Slack,
			Args: []Param{
				clusterParam, poolParam,
				{Name: "version", Help: "a Kubernetes version that AKS offers", choices: (*Service).versionChoices},
				{Name: "window", Help: "such as: now for 2h", Optional: true, Rest: true},
			},
			Options: []Param{{Name: approval.InputID, Help: "the approval ID, to save the approver typing it"}},
			run:     (*Service).upgrade,
		},
		{
			Name: "stop", Summary: "Abort a run's upgrade and restore its changes", On: Slack | Terminal,
			Args: []Param{openRunParam, reasonParam}, run: orderRun(model.OrderStop, "stopped"),
		},
		{
			Name: "defer", Summary: "Stop a run, to go on in another window", On: Slack | Terminal,
			Args: []Param{openRunParam, reasonParam}, run: orderRun(model.OrderDefer, "deferred"),
		},
	}
}

func (s *Service) upgrade(ctx context.Context, c *Call) (Reply, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return Reply{}, err
	}
	if err := s.admit(ctx, c, site.Name, access.Requester); err != nil {
		return Reply{}, err
	}
	pool, err := runbooks.FindPool(ctx, site, c.Values["pool"])
	if err != nil {
		return Reply{}, err
	}
	run := model.Run{Cluster: site.Name, Scope: model.Scope{Pools: []string{pool.Name}}, Requester: c.By, Owner: c.By}
	if run.Scope.Version, err = runbooks.FindTarget(ctx, site, pool, c.Values["version"]); err != nil {
		return Reply{}, err
	}
	if run.Scope.Window, err = runbooks.ParseWindow(c.Values["window"], site.Upgrade, time.Now()); err != nil {
		return Reply{}, err
	}
	if typed := c.Values[approval.InputID]; typed != "" {
		if run.ApprovalID, err = approval.CheckID(site.Cluster, typed); err != nil {
			return Reply{}, err
		}
	}
	if err := runbooks.Open(s.Store, &run); err != nil {
		return Reply{}, err
	}
	c.about.Run = run.ID
	return Reply{Model: run, View: view.Say(view.Good, "Opened run {}, from {} to {}. Nothing changes until it is approved.",
		run.ID, view.Time(run.Scope.Window.Start), view.Time(run.Scope.Window.End))}, nil
}

// findRun finds the call's run, and notes that the call is about it.
func (s *Service) findRun(c *Call) (model.Run, error) {
	run, err := store.Get(s.Store, (*store.Tx).Run, c.Values["run"])
	c.about.Cluster, c.about.Run = run.Cluster, run.ID
	return run, err
}

// orderRun makes a verb that leaves the run an order. It needs no approval.
func orderRun(kind model.OrderKind, past string) func(*Service, context.Context, *Call) (Reply, error) {
	return func(s *Service, ctx context.Context, c *Call) (Reply, error) {
		run, err := s.findRun(c)
		if err != nil {
			return Reply{}, err
		}
		if err := s.admit(ctx, c, run.Cluster, access.Operator); err != nil {
			return Reply{}, err
		}
		if run.Closing() {
			return Reply{}, model.Refuse("Run %s has already ended as %s. %s", run.ID, run.Decision.Outcome, run.Decision.Reason)
		}
		return s.order(c, run.ID, kind, model.EntryStep, fmt.Sprintf("%s %s %s", c.By, past, run.ID))
	}
}

// order commits a person's intent for a run or a change, once. said is who did what.
func (s *Service) order(c *Call, id string, kind model.OrderKind, entry model.EntryKind, said string) (Reply, error) {
	if reason := c.Values[reasonParam.Name]; reason != "" {
		said += ": " + reason
	}
	order := model.Order{Kind: kind, By: c.By, Reason: prose.Sentence(said), At: time.Now().UTC()}
	err := s.Store.Update(func(tx *store.Tx) error {
		if first, err := tx.PutOrder(id, order); err != nil {
			return err
		} else if !first {
			return model.Refuse("That has already been asked of %s. Nothing more was done.", id)
		}
		e := c.about
		e.Kind, e.Actor, e.Text = entry, c.By, order.Reason
		return tx.Announce(e)
	})
	if s.Config == nil {
		return Reply{Model: order, View: view.Say(view.Warn, "Recorded, but no bot is running. It takes effect when sluice serve starts.")}, err
	}
	return Reply{Model: order, View: view.Say(view.Good, "Recorded. Sluice is acting on it; status shows when {} is done.", id)}, err
}

func (s *Service) poolChoices(ctx context.Context, c *Call) ([]string, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return nil, err
	}
	return runbooks.PoolNames(ctx, site)
}

func (s *Service) versionChoices(ctx context.Context, c *Call) ([]string, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return nil, err
	}
	pool, err := runbooks.FindPool(ctx, site, c.Values["pool"])
	if err != nil {
		return nil, err
	}
	return runbooks.Targets(ctx, site, pool)
}

func (s *Service) openRunChoices(context.Context, *Call) ([]string, error) {
	runs, err := store.Read(s.Store, (*store.Tx).OpenRuns)
	ids := make([]string, len(runs))
	for i, r := range runs {
		ids[i] = r.ID
	}
	return ids, err
}
