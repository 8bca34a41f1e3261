package commands

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks"
)

func checkVerbs() []Verb {
	pool := poolParam
	pool.Optional = true
	return []Verb{{
		Name: "check", Summary: "Forecast an upgrade: what blocks it, and the plan. Changes nothing", On: Slack,
		Args: []Param{clusterParam, pool, {Name: "version", Help: "the Kubernetes version to go to, or node-image", Optional: true}}, run: (*Service).check,
	}}
}

// Check is what the check verb reports.
type Check struct {
	Cluster string `json:"cluster"`
	Version string `json:"version,omitempty"`
	// ControlPlane is the step that must come first, then what stands in its way.
	ControlPlane []model.Finding  `json:"controlPlane,omitempty"`
	Pools        []model.Forecast `json:"pools"`
}

// A pool's name has neither a dot nor a leading digit.
var versionWord = regexp.MustCompile(`^(?i)v?\d+\.|^\d|^node-image$`)

func (s *Service) check(ctx context.Context, c *Call) (Reply, error) {
	pool, version := c.Values["pool"], c.Values["version"]
	if version == "" && versionWord.MatchString(pool) {
		pool, version = "", pool
	}
	site, all, picked, err := s.pools(ctx, c, pool)
	if err != nil {
		return Reply{}, err
	}
	check := Check{Cluster: site.Name}
	if version != "" {
		offers, err := runbooks.ReadOffers(ctx, site, picked)
		if err != nil {
			return Reply{}, err
		}
		if check.Version, picked, err = offers.Resolve(version); err != nil {
			return Reply{}, err
		}
		check.ControlPlane = runbooks.ControlPlaneFirst(ctx, site, offers.Plane, check.Version)
	}
	if check.Pools, err = runbooks.Forecasts(ctx, site, all, picked, check.Version); err != nil {
		return Reply{}, err
	}
	v := checkView(check)
	if !site.Approvals.ReadOnly() {
		command := []string{"upgrade", site.Name, cmp.Or(pool, runbooks.AllPools), check.Version}
		v.Actions = append(v.Actions, view.Action{Label: "Upgrade", Command: slices.DeleteFunc(command, func(word string) bool { return word == "" })})
	}
	return Reply{View: v, Model: check}, nil
}

// checkView is one pool's forecast, or a table of them all and then those with findings, worst first.
func checkView(check Check) view.View {
	if len(check.Pools) == 1 && len(check.ControlPlane) == 0 {
		return ForecastView(check.Pools[0])
	}
	worst := runbooks.VerdictOf(check.ControlPlane)
	table := view.Table{Header: []string{"POOL", "VERDICT", "TAKES"}}
	for _, f := range check.Pools {
		worst = worst.Worse(f.Verdict)
		takes := "unknown"
		if f.Minutes > 0 {
			takes = prose.Duration(time.Duration(f.Minutes) * time.Minute)
		}
		table.Rows = append(table.Rows, []string{f.Pool, string(f.Verdict), takes})
	}
	v := view.Say(verdictColour(worst), "The upgrade of {} is {}.", view.Code(check.Cluster), view.Strong(string(worst)))
	v.Add(table)
	addList(&v, "Control plane", check.ControlPlane, findingItem)
	for _, f := range slices.SortedStableFunc(slices.Values(check.Pools), func(a, b model.Forecast) int { return b.Verdict.Rank() - a.Verdict.Rank() }) {
		if len(f.Findings) > 0 {
			f.Nodes, f.Assumptions = nil, nil // They are for a check of that pool alone.
			pool := ForecastView(f)
			v.Add(view.Heading("Pool "+f.Pool), view.Paragraph(pool.Lead))
			v.Add(pool.Blocks...)
		}
	}
	return v
}
