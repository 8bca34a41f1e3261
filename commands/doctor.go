package commands

import (
	"context"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks/doctor"
	"github.com/sluice/sluice/runbooks/survey"
)

func doctorVerbs() []Verb {
	return []Verb{{
		Name: "why", Summary: "Explain why something blocks a drain, stays Pending or does not scale down", On: Slack, run: (*Service).why,
		Args: []Param{clusterParam, {Name: "name", Help: "NAMESPACE/NAME of a workload, pod, budget or HPA, or a node's name"}},
	}, {
		Name: "doctor", Summary: "Run every check, and show what is wrong, worst first", On: Slack, run: (*Service).doctor,
		Args:    []Param{clusterParam, {Name: "namespace", Help: "one namespace, in place of the whole cluster", Optional: true}},
		Options: []Param{{Name: "only", Help: "a finding's code, to list all of those and nothing else"}},
	}}
}

func sourcesOf(site *fleet.Site) survey.Sources {
	sources := survey.Sources{Kube: site.Kube, Azure: site.Azure, Prometheus: site.Metrics, Accept: site.Doctor.Accept}
	if site.Watching() {
		sources.Watch = site.Snapshot
	}
	return sources
}

func (s *Service) why(ctx context.Context, c *Call) (Reply, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return Reply{}, err
	}
	return Consultation{Sources: sourcesOf(site), site: site}.Why(ctx, c.Values["name"])
}

func (s *Service) doctor(ctx context.Context, c *Call) (Reply, error) {
	site, err := s.site(c, c.Values["cluster"])
	if err != nil {
		return Reply{}, err
	}
	return Consultation{Sources: sourcesOf(site), site: site}.Doctor(ctx, c.Values["namespace"], c.Values["only"])
}

// Consultation is why and doctor on one cluster. The terminal uses it with no bot.
type Consultation struct {
	Sources survey.Sources
	// site is nil in a terminal, which has no buttons and no limit on length.
	site *fleet.Site
}

// Why answers for one object. The exit status is 1 if something worse than advice explains it.
func (c Consultation) Why(ctx context.Context, name string) (Reply, error) {
	answer, err := c.Sources.Why(ctx, name)
	if err != nil {
		return Reply{}, err
	}
	return Reply{View: c.answerView(answer), Model: answer, Status: min(serious(answer.Chain), 1)}, nil
}

// Doctor reports on a cluster or a namespace, and on one cause alone if only is
// not "". The exit status is 1 if a finding is worse than advice.
func (c Consultation) Doctor(ctx context.Context, namespace, only string) (_ Reply, err error) {
	var code model.Code
	if only != "" {
		if code, err = doctor.FindCode(only); err != nil {
			return Reply{}, err
		}
	}
	report, err := c.Sources.Doctor(ctx, namespace)
	if err != nil {
		return Reply{}, err
	}
	if code != "" {
		report = report.Only(code)
	}
	return Reply{View: c.reportView(report, code), Model: report, Status: min(serious(report.Findings), 1)}, nil
}

// serious counts the findings that are worse than advice.
func serious(findings []*doctor.Finding) (n int) {
	for _, f := range findings {
		if f.Effect != model.Advice {
			n++
		}
	}
	return n
}

// button is a verb on the consultation's cluster. A terminal has none.
func (c Consultation) button(label, verb string, words ...string) []view.Action {
	if c.site == nil {
		return nil
	}
	return []view.Action{{Label: label, Command: append([]string{verb, c.site.Name}, words...)}}
}

// changeButton asks for the temporary change, if one would help.
func (c Consultation) changeButton(change *doctor.Change) []view.Action {
	if change == nil || c.site == nil || c.site.Approvals.ReadOnly() {
		return nil
	}
	label := map[model.FixKind]string{
		model.Scale: "Scale to " + change.Value, model.RaiseFloor: "Raise the floor to " + change.Value,
		model.RelaxBudget: "Relax the budget", model.RaiseQuota: "Raise the quota",
	}[change.Kind]
	return c.button(label+" for 2 h", "change", string(change.Kind), change.Object.String(), change.Value, "for", "2h")
}
