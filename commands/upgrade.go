package commands

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

func (s *Service) upgrade(ctx context.Context, c *Call) (Reply, error) {
	site, err := s.requestedSite(ctx, c, c.Values["cluster"])
	if err != nil {
		return Reply{}, err
	}
	offers, err := s.offers(ctx, c)
	if err != nil {
		return Reply{}, err
	}
	version, pools, err := offers.Resolve(c.Values["version"])
	if err != nil {
		return Reply{}, err
	}
	if pools[0].Upgrading() {
		c.Values["window"] = cmp.Or(c.Values["window"], "now") // It will not wait for the next one.
	}
	return s.open(c, site, model.Run{Scope: model.Scope{Pools: runbooks.Names(pools), Version: version}})
}

// resume opens a new run, under a new approval, for the pools that an old one left.
func (s *Service) resume(ctx context.Context, c *Call) (Reply, error) {
	old, err := s.findRun(c, c.Values["run"])
	if err != nil {
		return Reply{}, err
	}
	site, err := s.requestedSite(ctx, c, old.Cluster)
	switch {
	case err != nil:
		return Reply{}, err
	case old.Open():
		return Reply{}, model.Refuse("Run %s is still open, and goes on by itself. For more time: extend %[1]s", old.ID)
	case len(old.Left()) == 0:
		return Reply{}, model.Refuse("Run %s is complete. There is nothing to resume.", old.ID)
	}
	run := model.Run{Resumes: old.ID, ApprovalID: old.ApprovalID, Scope: model.Scope{Pools: old.Left(), Version: old.Scope.Version}}
	if c.Values["window"] == "" && window.Allowed(site.Upgrade, old.Scope.Window, time.Now()) == nil {
		run.Scope.Window = old.Scope.Window
	}
	return s.open(c, site, run)
}

// requestedSite finds a cluster on which the caller may ask for things.
func (s *Service) requestedSite(ctx context.Context, c *Call, typed string) (*fleet.Site, error) {
	site, err := s.site(c, typed)
	if err != nil {
		return nil, err
	}
	return site, s.admit(ctx, c, site.Name, access.Requester)
}

// open gives a run its people, window and approval ID from the call, and opens it.
func (s *Service) open(c *Call, site *fleet.Site, run model.Run) (_ Reply, err error) {
	run.Cluster, run.Requester, run.Owner = site.Name, c.By, c.By
	if run.Scope.Window.End.IsZero() {
		if run.Scope.Window, err = window.Parse(c.Values["window"], site.Upgrade, time.Now()); err != nil {
			return Reply{}, err
		}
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
	return Reply{Model: run, View: view.Say(view.Good, "Opened run {}, from {}. Sluice changes nothing until it is approved.", run.ID, windowText(run.Scope.Window))}, nil
}

// pools returns the call's cluster, all its pools, and those that typed picks.
func (s *Service) pools(ctx context.Context, c *Call, typed string) (site *fleet.Site, all, picked []model.Pool, err error) {
	if site, err = s.site(c, c.Values["cluster"]); err != nil {
		return nil, nil, nil, err
	}
	if all, err = site.Azure.Pools(ctx); err != nil {
		return nil, nil, nil, err
	}
	picked, err = runbooks.Pick(all, cmp.Or(typed, runbooks.AllPools))
	return site, all, picked, err
}

func (s *Service) offers(ctx context.Context, c *Call) (runbooks.Offers, error) {
	site, _, picked, err := s.pools(ctx, c, c.Values["pool"])
	if err != nil {
		return runbooks.Offers{}, err
	}
	return runbooks.ReadOffers(ctx, site, picked)
}

func (s *Service) poolChoices(ctx context.Context, c *Call) ([]string, error) {
	_, all, _, err := s.pools(ctx, c, "")
	return append(runbooks.Names(all), runbooks.AllPools), err
}

func (s *Service) versionChoices(ctx context.Context, c *Call) ([]string, error) {
	offers, err := s.offers(ctx, c)
	return offers.Targets(), err
}

// unfinishedRunChoices lists each cluster's latest run, if it ended short.
func (s *Service) unfinishedRunChoices(context.Context, *Call) (ids []string, err error) {
	var seen []string
	err = s.Store.View(func(tx *store.Tx) error {
		for r, err := range tx.Runs() {
			if err != nil || len(seen) == len(s.Fleet) {
				return err
			}
			if slices.Contains(seen, r.Cluster) {
				continue
			}
			if seen = append(seen, r.Cluster); !r.Open() && len(r.Left()) > 0 {
				ids = append(ids, r.ID)
			}
		}
		return nil
	})
	return ids, err
}
