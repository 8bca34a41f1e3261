package commands_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
)

func TestAChangeIsExtendedKeptAndRefusedFromSlack(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		refusals := [][3]string{
			{sandbox.Bystander, demo.Change("scale", "4"), "not a listed requester"},
			{sandbox.Guest, demo.Change("scale", "4"), "a guest"},
			{sandbox.External, demo.Change("scale", "4"), "another workspace"},
			{sandbox.OnCall, demo.Change("scael", "4"), "Did you mean scale"},
			{sandbox.OnCall, demo.Change("scale", "2 for 2h"), "never lowers"},
			{sandbox.OnCall, demo.Change("scale", "4 for ever"), "not a length of time"},
			{sandbox.OnCall, demo.Change("scale", "4 for 13 hours"), "changes.maxDuration"},
			{sandbox.OnCall, "extend 7", "neither a run nor a change"},
		}
		for _, r := range refusals {
			s.Says(s.Type(r[0], r[1]), r[2])
		}
		record, _ := s.Terminal(commands.Output{JSON: true}, "audit")
		s.Expect(strings.Count(record, `"refused"`) == len(refusals), "not every refusal is on record: %s", record)

		s.Type(sandbox.OnCall, demo.Change("Relax-Budget", "maxUnavailable: 1 FOR 90 minutes, because node 2 is for repair id=chg-77"))
		card := s.Request("maxUnavailable: (unset) → 1", "own deploys of this budget fail", "Because node 2 is for repair.", "CHG-77", "It lapses")
		s.Says(s.Type(sandbox.OnCall, demo.Change("scale", "4 2h")), "already has change C-1")
		s.Says(s.Type(sandbox.OnCall, "extend c1"), "not in force yet")
		s.Approve(card)
		changed := s.Await("Changed PodDisruptionBudget")
		s.Says(s.Press(sandbox.SecondApprover, card, "Approve"), "already approved")

		s.Press(sandbox.OnCall, changed, "Extend")
		s.Approve(s.Request("another 1 h", "New expiry"))
		s.Await("C-1 now lasts until")
		s.Press(sandbox.OnCall, changed, "Keep for good")
		s.Approve(s.Request("for good", "never put"))
		s.Await("keeps maxUnavailable: 1", "Keeping it was approved")
		s.Says(s.Press(sandbox.OnCall, changed, "Restore now"), "has already ended, and is kept")
		s.Expect(s.Budget().Spec.MaxUnavailable.IntValue() == 1, "the budget is %v", s.Budget().Spec)
	})
}

func TestThePickerAsksForAChangeAndRestoreWithdrawsIt(t *testing.T) {
	t.Parallel()
	demotest.Play(t, strictBudget, func(s *demo.Stage) {
		s.Must(s.Slack.Type(sandbox.OnCall, sandbox.Channel, "/sluice change "+sandbox.Cluster+" scale"))
		s.Submit(sandbox.OnCall, s.Modal(sandbox.OnCall), demo.Values{"value": "4", "time": "2 hours"}) // The only workload is filled in.
		s.Request("replicas: 3 → 4")
		s.Terminal(commands.Output{}, "restore", "C-1")
		s.Await("Withdrawn · A-1")
		s.AsItWas("100%")
	})
}

func TestWithNoListsNothingCanBeChanged(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		strictBudget(s)
		s.Config.Clusters[0].Approvals = config.Approvals{}
	}, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, demo.Change("scale", "4")), "is read-only")
	})
}

func TestNoBudgetIsRelaxedWhileASignalIsOff(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		strictBudget(s)
		_, prometheus := s.Gauge(demo.ErrorRatio, 0.5)
		s.Config.Clusters[0].Prometheus = config.Prometheus{URL: prometheus.URL, Signals: []config.Signal{{Name: "errors", Query: "max(" + demo.ErrorRatio + ")", Max: new(0.1)}}}
	}, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, demo.Change("relax-budget", "2")), "only while the signals are at baseline")
	})
}
