package demo

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
)

// Upgrade is the command that opens the reference incident's run.
const Upgrade = "upgrade " + sandbox.Cluster + " " + sandbox.Pool + " " + sandbox.To

func incidents() []Scenario {
	return []Scenario{reference, tooFewReplicas, blockedMidway, unreadyReplica, denied, expiry}
}

func stalledOnBudget(s *Stage) {
	s.DeployOrders("100%")
	s.Stall()
}

var reference = Scenario{
	Name:  "reference",
	Story: "An upgrade has stalled on a budget of minAvailable: 100%. Sluice relaxes it under approval, and puts it back.",
	Setup: stalledOnBudget,
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade+" now for 2h")
		s.Await("budget-too-strict", "100%")
		card := s.Request("minAvailable: 100% → 2")
		s.Await("Blocked on", "vmss000000")
		s.Says(s.Press(sandbox.OnCall, card, "Approve"), "someone else must approve")
		s.Approve(card)
		s.Await("closed as completed")
		s.Says(s.Type(sandbox.Manager, "audit"), Ticket, "Restored")
		s.Upgraded()
		s.AsItWas("100%")
	},
}

var tooFewReplicas = Scenario{
	Name:  "too-few-replicas",
	Story: "Three replicas under minAvailable: 3. Sluice sees it before the upgrade starts, and adds a fourth until AKS is done.",
	Setup: func(s *Stage) { s.DeployOrders("3") },
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Await("too-few-replicas")
		card := s.Request("replicas: 3 → 4", "downstream")
		s.Expect(s.Pool().Puts == 0, "the upgrade started before it was approved")
		s.Approve(card)
		s.Await("closed as completed")
		s.Upgraded()
		s.AsItWas("3")
	},
}

var blockedMidway = Scenario{
	Name:  "blocked-midway",
	Story: "The forecast is clear, but a team tightens its budget once the run is approved. Sluice notices the block and asks again.",
	Setup: func(s *Stage) {
		s.DeployOrders("2")
		s.SetPool(func(p *fakeazure.Pool) { p.Reimage = 1500 * time.Millisecond })
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Approve(s.Request("Upgrade " + sandbox.Pool))
		s.Until("AKS starts", func() bool { return s.Pool().Puts == 1 })
		s.Say("The team deploys minAvailable: 100%.")
		s.Must(s.Kube.Patch(s.ctx, kube.Budgets.Path(Namespace, Orders), `{"spec":{"minAvailable":"100%"}}`))
		s.Await("has not moved")
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("closed as completed")
		s.Upgraded()
		s.AsItWas("100%")
	},
}

var unreadyReplica = Scenario{
	Name:  "unready-replica",
	Story: "A crash-looping replica has spent a sound budget. Sluice will not relax it, and on-call defers.",
	Setup: func(s *Stage) {
		s.DeployOrders("2")
		// On the last node, so that the drain meets a healthy pod first.
		last := s.Pods()[0]
		for _, p := range s.Pods() {
			if p.Spec.NodeName > last.Spec.NodeName {
				last = p
			}
		}
		s.Must(s.Kube.Patch(s.ctx, kube.Pods.Path(Namespace, last.Name), fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, kubelet.Crash)))
		s.Until("the budget is spent", func() bool { return s.Budget().Status.CurrentHealthy == 2 })
		s.Stall()
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Await("pods-not-ready", "CrashLoopBackOff")
		s.Press(sandbox.OnCall, s.Await("No temporary change can safely clear"), "Defer")
		s.Await("closed as deferred")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
		s.Expect(s.Budget().Generation == 1, "the budget was edited")
		s.AsItWas("2")
	},
}

var denied = Scenario{
	Name:  "denied",
	Story: "The approver says no. Nothing is changed, and the upgrade that Sluice did not start is left alone.",
	Setup: stalledOnBudget,
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Submit(sandbox.Approver, s.Open(sandbox.Approver, s.Request(), "Deny"), Values{"reason": "Not during the sale"})
		s.Await("closed as restored", "Not during the sale")
		s.Expect(s.Pool().State == "Upgrading", "the upgrade is %s", s.Pool().State)
		s.Expect(s.Budget().Generation == 1, "the budget was edited")
		s.AsItWas("100%")
	},
}

var expiry = Scenario{
	Name:  "expiry",
	Story: "The nodes are slow and the window runs out. The budget goes back on time, and the upgrade is aborted.",
	Setup: func(s *Stage) {
		s.DeployOrders("100%")
		s.SetPool(func(p *fakeazure.Pool) { p.Reimage = time.Hour })
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade+" now for 12s")
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("Changed PodDisruptionBudget")
		s.Await("closed as deferred", "The window ended")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
		s.AsItWas("100%")
	},
}
