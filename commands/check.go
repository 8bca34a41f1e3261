package commands

import (
	"context"

	"github.com/sluice/sluice/runbooks"
)

func checkVerbs() []Verb {
	return []Verb{{
		Name: "check", Summary: "Forecast an upgrade: what blocks it, and the plan. Changes nothing", On: Slack,
		Args: []Param{clusterParam, poolParam, {Name: "version", Help: "the Kubernetes version to go to", Optional: true}}, run: (*Service).check,
	}}
}

func (s *Service) check(ctx context.Context, c *Call) (Reply, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return Reply{}, err
	}
	pool, err := runbooks.FindPool(ctx, site, c.Values["pool"])
	if err != nil {
		return Reply{}, err
	}
	snap, err := site.Snapshot(ctx)
	if err != nil {
		return Reply{}, err
	}
	f := runbooks.Forecast(snap, pool, c.Values["version"])
	return Reply{View: ForecastView(f), Model: f}, nil
}
