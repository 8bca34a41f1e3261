package commands

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

var (
	poolParam    = Param{Name: "pool", Help: "a node pool's name, or all", choices: (*Service).poolChoices}
	openRunParam = Param{Name: "run", Help: "the run's ID, such as R-7", choices: (*Service).openRunChoices}
	reasonParam  = Param{Name: "reason", Help: "why, for the record", Optional: true, Rest: true}
)

func runVerbs() []Verb {
	when := Param{Name: "window", Help: "such as: " + window.Examples, Optional: true, Rest: true}
	id := []Param{ticketParam}
	return []Verb{
		{
			Name: "upgrade", Summary: "Take pools through their upgrade, or attach to one that is stuck", On: Slack,
			Args: []Param{
				clusterParam, poolParam,
				{Name: "version", Help: "a Kubernetes version that AKS offers, or node-image", choices: (*Service).versionChoices}, when,
			},
			Options: id, asks: true, run: (*Service).upgrade,
		},
		{
			Name: "resume", Summary: "Go on with a run that did not finish", On: Slack,
			Args: []Param{{Name: "run", Help: openRunParam.Help, choices: (*Service).unfinishedRunChoices}, when}, Options: id, asks: true, run: (*Service).resume,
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

// findRun finds a run, and notes that the call is about it.
func (s *Service) findRun(c *Call, id string) (model.Run, error) {
	if store.IsChange(id) {
		return model.Run{}, model.Refuse("%s is a change, and %s takes a run. To put the change back: restore %[1]s", id, c.verb.Name)
	}
	run, err := store.Get(s.Store, (*store.Tx).Run, id)
	c.about.Cluster, c.about.Run = run.Cluster, run.ID
	return run, err
}

// orderRun makes a verb that leaves the run an order. It needs no approval.
func orderRun(kind model.OrderKind, past string) func(*Service, context.Context, *Call) (Reply, error) {
	return func(s *Service, ctx context.Context, c *Call) (Reply, error) {
		run, err := s.findRun(c, c.Values["run"])
		if err != nil {
			return Reply{}, err
		}
		if err := s.admit(ctx, c, run.Cluster, access.Operator); err != nil {
			return Reply{}, err
		}
		if run.Closing() && (kind != model.OrderStop || !run.Lingering()) {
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

func (s *Service) openRunChoices(context.Context, *Call) ([]string, error) {
	runs, err := store.Read(s.Store, (*store.Tx).OpenRuns)
	return each(runs, func(r model.Run) string { return r.ID }), err
}
