package runbooks_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// AKS sets the blocked node aside, does the rest, and keeps the surge node in its place.
func TestAQuarantinedNodeIsNotTakenForCleared(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		s.SetPool(func(p *fakeazure.Pool) { p.Quarantine, p.DrainTimeout = true, 4*time.Second })
		upgradeSettings(s).Patience = demo.Seconds(1)
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request()
		pinned(s, "licence")
		s.Create(kube.Budgets, kube.MaxUnavailable("tools", "licence", "0"))
		s.Approve(card)
		first := s.Pool().Node(0).Name
		s.Await("AKS gave up draining "+first, "goes on")
		s.Await("closed as deferred", "ended Failed", "timed out on pod licence")
		run := runOf(s, "R-1")
		left := strings.Join(run.Decision.FollowUps, " ")
		s.Says(left, first+" is quarantined")
		s.Expect(run.Progress.Done == 2 && !strings.Contains(left, "delete-machines"), "%d nodes are done, and on-call is told: %s", run.Progress.Done, left)
		trail, _ := s.Terminal(commands.Output{JSON: true}, "audit", "R-1")
		s.Says(trail, "has not moved")
		s.Expect(!strings.Contains(trail, first+" is no longer blocked"), "the record says that the block cleared")
	})
}
