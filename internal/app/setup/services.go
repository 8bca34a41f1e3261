package setup

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/gitops"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/approval"
)

func (s *Section) azure(ctx context.Context, site *fleet.Site) {
	pools, err := site.Azure.Pools(ctx)
	if err != nil && !model.Refused(err) {
		s.add(Failed, "Check the azure settings. With workload identity, the federated credential must name the chart's service account.", "Azure: %v", err)
		return
	}
	refused := slices.DeleteFunc(site.Azure.Probe(ctx), func(p aks.Probe) bool { return p.Err == nil })
	for _, p := range refused {
		s.add(Failed, fmt.Sprintf("Check the cluster's name and resource group, and assign Sluice Reader (deploy/azure/reader.json) on /subscriptions/%s.", site.Subscription),
			"Azure: %s failed: %v", p.Action, p.Err)
	}
	if len(refused) == 0 {
		s.ok("Azure: Sluice can read %s, the versions on offer and the quota", prose.Count(len(pools), "pool"))
	}
	if site.Approvals.ReadOnly() {
		return
	}
	before := len(s.Results)
	for _, action := range site.Azure.Writes(pools) {
		fix := "Assign Sluice Upgrader (deploy/azure/upgrader.json) on " + action.Scope + "."
		if allowed, err := site.Azure.Allowed(ctx, action); err != nil {
			s.add(Failed, fix, "Azure: could not tell whether Sluice has %s: %v", action.Name, err)
		} else if !allowed {
			s.add(Failed, fix, "Azure: Sluice lacks %s", action.Name)
		}
	}
	if len(s.Results) == before {
		s.ok("Azure: Sluice's roles let it start and abort an upgrade")
	}
}

func (s *Section) prometheus(ctx context.Context, site *fleet.Site) {
	if site.Metrics == nil {
		return
	}
	if _, err := site.Metrics.Query(ctx, "vector(1)", time.Now()); err != nil {
		s.add(Failed, "Check prometheus.url and prometheus.token.", "Prometheus: %v", err)
		return
	}
	s.ok("Prometheus answers")
	for _, r := range site.Metrics.Read(ctx, site.Prometheus, nil) {
		switch {
		case r.Err != nil:
			s.add(Failed, "Try its query in Prometheus. It must give at least one series.", "Prometheus: %v", r.Err)
		case r.Breach != "":
			s.add(Warning, "No budget is relaxed while that lasts. If this is usual, widen the signal's bounds.", "Prometheus: %s", r.Breach)
		default:
			s.ok("Prometheus: signal %s is within its bounds", r.Name)
		}
	}
}

func (s *Section) git(ctx context.Context, site *fleet.Site, transport http.RoundTripper) {
	for _, settings := range site.Changes.Repositories {
		if err := (gitops.Repository{Repository: settings, Transport: transport}).Try(ctx); err != nil {
			s.add(Failed, "Check the URL, branch and path, and give a token that may write the repository's contents.", "Git: %s: %v", settings.URL, err)
		} else {
			s.ok("Git: the token may push to %s. Whether %s is protected shows only at the first commit", settings.URL, settings.Branch)
		}
	}
}

func (s *Section) changeSystem(ctx context.Context, site *fleet.Site, transport http.RoundTripper) {
	if site.Approvals.Verify.URL == "" {
		return
	}
	if err := (&approval.Desk{Transport: transport}).TryChangeSystem(ctx, site.Approvals.Verify); err != nil {
		s.add(Failed, "Check the url, token and match under approvals.verify.", "The change system: %v", err)
	} else {
		s.ok("The change system answers, and turns down a made-up ID")
	}
}
