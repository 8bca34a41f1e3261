package commands

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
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
	// ControlPlane is the step that must come first, and Findings what stands in its way.
	ControlPlane string           `json:"controlPlane,omitempty"`
	Findings     []model.Finding  `json:"findings,omitempty"`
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
		check.ControlPlane, check.Findings = runbooks.ControlPlaneFirst(ctx, site, offers.Plane, check.Version)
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
	if len(check.Pools) == 1 && check.ControlPlane == "" {
		return ForecastView(check.Pools[0])
	}
	worst := runbooks.VerdictOf(check.Findings)
	table := view.Table{Header: []string{"POOL", "VERDICT", "CHANGES", "TAKES"}}
	for _, f := range check.Pools {
		worst = worst.Worse(f.Verdict)
		table.Rows = append(table.Rows, []string{f.Pool, string(f.Verdict), strconv.Itoa(len(f.Changes())), prose.Duration(time.Duration(f.Minutes) * time.Minute)})
	}
	v := view.Say(view.Bad, "The upgrade of {} is {}.", view.Code(check.Cluster), view.Strong(string(worst)))
	if worst == model.Clear {
		v.Tone = view.Good
	}
	if check.ControlPlane != "" {
		v.Add(view.Paragraph(view.T("{}", check.ControlPlane)))
	}
	addList(&v, "Before the control plane", check.Findings, findingItem)
	v.Add(table)
	for _, verdict := range []model.Verdict{model.Blocked, model.Unknown, model.AtRisk, model.Clear} {
		for _, f := range check.Pools {
			if pool := ForecastView(f); f.Verdict == verdict && len(f.Findings) > 0 {
				v.Add(view.Heading("Pool "+f.Pool), view.Paragraph(pool.Lead))
				v.Add(pool.Blocks...)
			}
		}
	}
	return v
}
