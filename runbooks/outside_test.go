package runbooks_test

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

// failOutside has someone else's upgrade time out on the budget of Orders.
func failOutside(s *demo.Stage) {
	s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = 300 * time.Millisecond })
	s.Azure.Upgrade(sandbox.Cluster, sandbox.Pool, sandbox.To)
	s.Until("the drain times out", func() bool { return s.Pool().State == "Failed" })
	s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = time.Hour })
}

// surveyed waits until the pools have been listed a few more times.
func surveyed(s *demo.Stage) {
	var reads atomic.Int32
	s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		reads.Add(1)
		next.ServeHTTP(w, r)
	})
	s.Until("the pools are surveyed", func() bool { return reads.Load() >= 5 })
}

func TestSomeoneElsesFailedUpgradeIsAnnouncedOnce(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) {
		s.Config.Azure.Survey = demo.Seconds(0.2)
		failOutside(s)
	}, func(s *demo.Stage) {
		notice := s.Await("ended Failed", "no run is following it", "timed out on pod "+demo.Orders)
		s.StopBot()
		s.StartBot()
		surveyed(s)
		// Counted in the record: a stop just after a post makes the outbox post it again.
		trail, _ := s.Terminal(commands.Output{JSON: true}, "audit")
		s.Expect(strings.Count(trail, "no run is following it") == 1, "it was not announced once: %s", trail)
		s.Press(sandbox.OnCall, notice, "Resume")
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("closed as completed")
		s.Upgraded()
	})
}

func TestARunsOwnAbortIsNotAnnouncedAsSomeoneElses(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		s.Config.Azure.Survey = demo.Seconds(0.2)
		s.HoldNodes()
	}, func(s *demo.Stage) {
		started(s)
		s.Type(sandbox.OnCall, "stop R-1")
		s.Await("closed as restored")
		surveyed(s)
		s.Expect(said(s, "no run is following it") == 0, "the run's own abort was announced")
	})
}

func TestAnImageRunDoesNotResumeAVersionUpgradeThatFailedMeanwhile(t *testing.T) {
	night(t, "100%", nil, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, "upgrade "+sandbox.Cluster+" all node-image")
		s.Request()
		s.StopBot()
		failOutside(s)
		s.StartBot()
		s.Await("R-1 closed as deferred", "unfinished upgrade to "+sandbox.To)
	})
}

func TestAStartThatFailsBeforeThePoolTakesTheVersionIsNotRepeated(t *testing.T) {
	night(t, "2", nil, func(s *demo.Stage) {
		puts := onPut(s, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			s.SetPool(func(p *fakeazure.Pool) { p.Fail("UnsatisfiablePDB") })
			_, _ = w.Write([]byte(`{"properties":{"provisioningState":"Upgrading"}}`))
		})
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request())
		s.Until("the run ends or asks again", func() bool { return puts.Load() > 1 || !runOf(s, "R-1").Open() })
		s.Expect(puts.Load() == 1, "AKS was asked again")
		s.Await("closed as deferred", "can never allow an eviction")
	})
}

func TestARunThatWaitedLongToStartChecksThePlanAgain(t *testing.T) {
	night(t, "2", func(s *demo.Stage) { upgradeSettings(s).Settle = demo.Seconds(3) }, func(s *demo.Stage) {
		puts := onPut(s, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, `{"code":"OperationNotAllowed","message":"Another operation (Updating) is in progress."}`, http.StatusConflict)
		})
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request())
		s.Until("AKS is busy", func() bool { return puts.Load() > 0 })
		setBudget(s, `"100%"`)
		s.Request("A-2", "minAvailable: 100% → 2")
	})
}
