// Package setup tries everything that a configuration names, and says how to fix what is missing.
package setup

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
)

// Status is how one trial went.
type Status string

// The statuses.
const (
	OK Status = "ok"
	// Warning means that Sluice works, with less to go on or more rights than it needs.
	Warning Status = "warning"
	Failed  Status = "failed"
)

// Result is one trial.
type Result struct {
	Status Status `json:"status"`
	Text   string `json:"text"`
	Fix    string `json:"fix,omitempty"`
}

// Section is the results for Slack or for one cluster.
type Section struct {
	Name    string   `json:"name"`
	Results []Result `json:"results"`
}

// Report is every section, Slack first.
type Report []Section

// patience bounds one section, so that a server that never answers hides no other result.
const patience = 3 * time.Minute

// Check posts one line in each channel, and changes nothing else.
func Check(ctx context.Context, cfg *config.Config, transport http.RoundTripper) Report {
	report := make(Report, 1+len(cfg.Clusters))
	var all errgroup.Group
	all.SetLimit(8)
	try := func(s *Section, name string, check func(context.Context, *Section)) {
		all.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, patience)
			defer cancel()
			s.Name = name
			check(ctx, s)
			return nil
		})
	}
	try(&report[0], "Slack", func(ctx context.Context, s *Section) { s.slack(ctx, cfg, transport) })
	for i, c := range cfg.Clusters {
		try(&report[1+i], c.Name, func(ctx context.Context, s *Section) { s.cluster(ctx, cfg.Azure, c, transport) })
	}
	_ = all.Wait() // Failures are results.
	return report
}

// cluster connects to one cluster alone, so that a bad file for one hides nothing about the others.
func (s *Section) cluster(ctx context.Context, azure config.Azure, c config.Cluster, transport http.RoundTripper) {
	sites, err := fleet.Connect(&config.Config{Azure: azure, Clusters: []config.Cluster{c}}, transport)
	if err != nil {
		s.add(Failed, "Correct that setting, or run this where the bot runs.", "Cannot connect: %s", position.ReplaceAllString(err.Error(), ""))
		return
	}
	if c.Approvals.ReadOnly() {
		s.ok("Read-only, since it lists no requesters or approvers")
	}
	s.azure(ctx, sites[0])
	s.kubernetes(ctx, sites[0])
	s.prometheus(ctx, sites[0])
	s.git(ctx, sites[0], transport)
	s.changeSystem(ctx, sites[0], transport)
}

// position is a cluster's place in the list, which says nothing in a list of one.
var position = regexp.MustCompile(`^clusters\[0\][.:] ?`)

func (s *Section) ok(format string, args ...any) { s.add(OK, "", format, args...) }

func (s *Section) add(status Status, fix, format string, args ...any) {
	s.Results = append(s.Results, Result{status, prose.Sentence(fmt.Sprintf(format, args...)), fix})
}

// Count returns how many trials went that way.
func (r Report) Count(status Status) (n int) {
	for _, s := range r {
		for _, result := range s.Results {
			if result.Status == status {
				n++
			}
		}
	}
	return n
}

var tones = map[Status]view.Tone{OK: view.Good, Warning: view.Warn, Failed: view.Bad}

// View ends with the verdict, which is what stays on a terminal's screen.
func (r Report) View() (v view.View) {
	for _, s := range r {
		var list view.List
		for _, result := range s.Results {
			item := view.Item{Tone: tones[result.Status], Text: view.T("{}", result.Text)}
			if result.Fix != "" {
				item.Detail = []view.Text{view.T("Fix: {}", result.Fix)}
			}
			list = append(list, item)
		}
		v.Add(view.Heading(s.Name), list)
	}
	verdict := "Sluice has what it needs"
	if r.Count(Failed) > 0 {
		verdict = "Sluice is not ready"
	}
	v.Add(view.Paragraph(view.T("{}: {}, {}.", view.Strong(verdict), prose.Count(r.Count(Failed), "failure"), prose.Count(r.Count(Warning), "warning"))))
	return v
}
