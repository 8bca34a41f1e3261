package demo

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakeprometheus"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

func windows() []Scenario {
	return []Scenario{scheduledAllPools, quotaExceeded, subnetFull, surgeNodeNotReady, signalBreach, windowEnds, drainTimeoutResume, restartMidUpgrade}
}

var plenty = fakeazure.Room{VCPUs: 400, Addresses: 4000}

// SetPool changes the pool in Azure.
func (s *Stage) SetPool(change func(*fakeazure.Pool)) {
	s.Azure.With(sandbox.Cluster, sandbox.Pool, change)
}

// HoldNodes keeps each node away once it is drained, until ReleaseNodes.
func (s *Stage) HoldNodes() { s.SetPool(func(p *fakeazure.Pool) { p.Reimage = time.Hour }) }

// ReleaseNodes makes reimaging quick.
func (s *Stage) ReleaseNodes() {
	s.SetPool(func(p *fakeazure.Pool) { p.Reimage = 100 * time.Millisecond })
}

// Seconds is a setting of that length.
func Seconds(n float64) config.Duration {
	return config.Duration{Duration: time.Duration(n * float64(time.Second))}
}

// Gauge starts a stand-in for Prometheus that lasts as long as the stage's context.
func (s *Stage) Gauge(name string, value float64) (*fakeprometheus.Gauge, *sandbox.Server) {
	gauge := &fakeprometheus.Gauge{Name: name}
	gauge.Set(value)
	server := sandbox.Serve(gauge)
	context.AfterFunc(s.ctx, server.Close)
	return gauge, server
}

var scheduledAllPools = Scenario{
	Name:  "scheduled-all-pools",
	Story: "Four pools are approved on one card, ahead of the window. Sluice waits for the window and the control plane, then takes the system pool first.",
	Setup: func(s *Stage) {
		orders := kube.Deployment(Namespace, Orders, 3)
		orders.Spec.Template.Spec.NodeSelector = map[string]string{"agentpool": sandbox.Pool}
		s.Deploy(orders, kube.MinAvailable(Namespace, Orders, "3"))
		s.ReleaseNodes()
		for _, pool := range []*fakeazure.Pool{sandbox.NewPool("userpool02", "user", 1), sandbox.NewPool("userpool03", "user", 1), sandbox.NewPool("system", "system", 1)} {
			pool.Reimage = 0
			s.Must(s.Azure.AddPool(s.ctx, sandbox.Cluster, pool))
		}
		s.Azure.WithCluster(sandbox.Cluster, func(c *fakeazure.Cluster) { c.ControlPlane = sandbox.From })
		upgrade := &s.Config.Clusters[0].Upgrade
		upgrade.TimeZone, upgrade.Windows = "Europe/Amsterdam", []config.Recurring{{Cron: "0 22 * * TUE"}}
	},
	Play: func(s *Stage) {
		s.Says(s.Type(sandbox.OnCall, "status"), "Coming windows", "every week on Sunday at 01:00")
		s.Says(s.Type(sandbox.OnCall, "check "+sandbox.Cluster+" 1.34"), "must go first", "userpool03", "too-few-replicas")
		opens := time.Now().UTC().Add(3 * time.Second).Truncate(time.Second)
		s.Type(sandbox.OnCall, fmt.Sprintf("upgrade %s all 1.34 %s/%s", sandbox.Cluster, opens.Format(time.RFC3339), opens.Add(4*time.Hour).Format(time.RFC3339)))
		s.Approve(s.Request("system, userpool01, userpool02 and userpool03", "replicas: 3 → 4"))
		s.Await("Waiting for the control plane", "--control-plane-only")
		s.Expect(!time.Now().Before(opens) && len(s.Pods()) == 3, "Sluice acted before the window or the control plane")
		s.Say("On-call upgrades the control plane.")
		s.Azure.WithCluster(sandbox.Cluster, func(c *fakeazure.Cluster) { c.ControlPlane = sandbox.To })
		s.Await("Pool system is done", "Next is userpool01")
		s.Await("closed as completed")
		nodes, err := kube.List[corev1.Node](s.ctx, s.Kube, kube.Nodes, "")
		s.Must(err)
		for _, n := range nodes {
			s.Expect(len(nodes) == 6 && n.Status.NodeInfo.KubeletVersion == "v"+sandbox.To, "%s, one of %d nodes, runs %s", n.Name, len(nodes), n.Status.NodeInfo.KubeletVersion)
		}
		s.Upgraded()
		s.AsItWas("3")
	},
}

var quotaExceeded = Scenario{
	Name:  "quota-exceeded",
	Story: "The subscription has no vCPUs for a surge node. Sluice says so before it touches a budget, and goes on when the quota is raised.",
	Setup: func(s *Stage) {
		s.DeployOrders("100%")
		s.Azure.SetRoom(fakeazure.Room{VCPUs: 2, Addresses: plenty.Addresses})
	},
	Play: func(s *Stage) {
		s.Says(s.Type(sandbox.OnCall, "check "+sandbox.Cluster), "blocked", "vcpu-quota", "needs 4 vCPUs", "2 of 98 left")
		s.Type(sandbox.OnCall, Upgrade)
		s.Await("held up by vcpu-quota", "a limit of 100")
		s.Says(s.Type(sandbox.OnCall, "status"), "Step 3 of 10", "0 open changes")
		s.Say("Azure raises the quota.")
		s.Azure.SetRoom(plenty)
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("closed as completed")
		s.Upgraded()
		s.AsItWas("100%")
	},
}

var subnetFull = Scenario{
	Name:  "subnet-full",
	Story: "Another team takes the subnet's last addresses after the check. AKS fails, Sluice says why, and will not resume until there is room.",
	Setup: func(s *Stage) { s.DeployOrders("2") },
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		card := s.Request()
		s.Say("Another cluster grows into the subnet.")
		s.Azure.SetRoom(fakeazure.Room{VCPUs: plenty.VCPUs, Addresses: 12})
		s.Approve(card)
		s.Press(sandbox.OnCall, s.Await("closed as deferred", "The subnet has no addresses left"), "Resume")
		s.Await("subnet-full", "needs 31 addresses", "has 12 free")
		s.Expect(s.Pool().Puts == 1, "the upgrade was resumed into a full subnet")
		s.Say("The addresses are freed.")
		s.Azure.SetRoom(plenty)
		s.Approve(s.Request("A-2"))
		s.Await("R-2 closed as completed")
		s.Upgraded()
	},
}

var surgeNodeNotReady = Scenario{
	Name:  "surge-node-not-ready",
	Story: "The surge node never becomes Ready. Sluice names the node and not a budget, then aborts and says what is left to clear.",
	Setup: func(s *Stage) {
		s.DeployOrders("2")
		s.SetPool(func(p *fakeazure.Pool) { p.SickSurge = true })
		upgrade := &s.Config.Clusters[0].Upgrade
		upgrade.Patience, upgrade.Settle = Seconds(1), Seconds(7)
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Approve(s.Request())
		s.Await("node-not-ready", "cni plugin not initialized")
		s.Await("closed as deferred", "vmss000003 is not Ready")
		s.Await("leftover surge node", "delete-machines")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
		s.Expect(s.Budget().Generation == 1, "the budget was edited")
	},
}

// ErrorRatio is the series that signal-breach watches.
const ErrorRatio = "orders_error_ratio"

var signalBreach = Scenario{
	Name:  "signal-breach",
	Story: "The error rate leaves its baseline in mid-upgrade. Sluice puts the budget back at once, and aborts.",
	Setup: func(s *Stage) {
		s.DeployOrders("100%")
		s.HoldNodes()
	},
	Play: func(s *Stage) {
		gauge, server := s.Gauge(ErrorRatio, 0.02)
		s.PlaySignalBreach(gauge, server.URL)
	},
}

// PlaySignalBreach plays signal-breach with the Prometheus at url, which shows the gauge at 0.02.
func (s *Stage) PlaySignalBreach(gauge *fakeprometheus.Gauge, url string) {
	s.StopBot()
	s.Config.Clusters[0].Prometheus = config.Prometheus{URL: url, Baseline: Seconds(30), Signals: []config.Signal{
		{Name: "errors", Query: "max(" + ErrorRatio + ")", RisePercent: new(50.0), For: Seconds(1)},
	}}
	s.StartBot()
	s.Type(sandbox.OnCall, Upgrade)
	s.Approve(s.Request("minAvailable: 100% → 2"))
	s.Await("AKS is upgrading")
	s.Say("Errors climb from 2% to 9%.")
	gauge.Set(0.09)
	s.Await("Stopping R-1", "Signal errors is 0.09, above 0.03", "baseline of 0.02")
	s.Await("closed as deferred")
	s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
	s.AsItWas("100%")
}

var windowEnds = Scenario{
	Name:  "window-ends",
	Story: "The window is too short, and nobody extends it when warned. Sluice aborts on time, and the rest is done in a second window.",
	Setup: func(s *Stage) {
		s.DeployOrders("3")
		s.HoldNodes()
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade+" now for 10s")
		s.Approve(s.Request("replicas: 3 → 4", "window-too-short"))
		s.Await("The window of R-1 ends in", "[ Extend ]")
		s.Await("closed as deferred", "The window ended")
		s.Expect(s.Pool().State == "Canceled" && s.Pool().Puts == 1, "the upgrade is %s after %d PUTs", s.Pool().State, s.Pool().Puts)
		s.AsItWas("3")
		s.ReleaseNodes()
		s.Until("the fourth replica has gone", func() bool { return len(s.Pods()) == 3 && s.Budget().Status.CurrentHealthy == 3 })
		s.Type(sandbox.OnCall, "resume R-1 now for 2h")
		s.Approve(s.Request("A-2"))
		s.Await("R-2 closed as completed")
		s.Upgraded()
		s.AsItWas("3")
	},
}

var drainTimeoutResume = Scenario{
	Name:  "drain-timeout-resume",
	Story: "A budget is tightened at the last moment, drains time out and AKS quarantines nodes until no surge node is left. Sluice says how to clear them, and resumes under a new approval.",
	Setup: func(s *Stage) {
		s.DeployOrders("2")
		s.SetPool(func(p *fakeazure.Pool) { p.Quarantine, p.DrainTimeout = true, time.Second })
		s.Config.Clusters[0].Upgrade.Patience = Seconds(60)
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		card := s.Request()
		s.Say("The team deploys minAvailable: 100%.")
		s.Must(s.Kube.Patch(s.ctx, kube.Budgets.Path(Namespace, Orders), `{"spec":{"minAvailable":"100%"}}`))
		s.Approve(card)
		closed := s.Await("closed as deferred", "ran out of surge nodes")
		s.Await("is quarantined", "upgrade-status-")
		s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = time.Hour })
		s.Press(sandbox.OnCall, closed, "Resume")
		s.Await("node-quarantined")
		s.Expect(s.Pool().State == "Canceled" && s.Pool().Puts == 1, "the upgrade was resumed without approval")
		s.Say("On-call removes the labels.")
		nodes, err := s.Pool().Nodes(s.ctx, s.Kube)
		s.Must(err)
		for _, n := range nodes {
			s.Must(s.Kube.Patch(s.ctx, kube.Nodes.Path("", n.Name), fmt.Sprintf(`{"metadata":{"labels":{%q:null}}}`, upgrader.LabelStatus)))
		}
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("R-2 closed as completed")
		s.Upgraded()
		s.AsItWas("100%")
	},
}

var restartMidUpgrade = Scenario{
	Name:  "restart-mid-upgrade",
	Story: "Sluice runs on the pool that it upgrades, and is evicted with a budget relaxed. It comes back, picks the run up, and restores.",
	Setup: func(s *Stage) {
		s.DeployOrders("100%")
		s.HoldNodes()
		s.Create(kube.Namespaces, kube.Namespace("sluice"))
		s.Create(kube.Deployments, kube.Deployment("sluice", "sluice", 1))
		s.Until("Sluice's pod runs", func() bool {
			pods, err := kube.List[*corev1.Pod](s.ctx, s.Kube, kube.Pods, "sluice")
			if s.Must(err); len(pods) == 0 {
				return false
			}
			s.Config.Clusters[0].Kubernetes.Pod = "sluice/" + pods[0].Name
			return kube.PodReady(pods[0])
		})
	},
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Upgrade)
		s.Await("sluice-moves")
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("Sluice's own pod", "will be evicted")
		s.Await("AKS is upgrading")
		s.Say("Sluice is evicted.")
		s.StopBot()
		s.Expect(s.Budget().Spec.MinAvailable.String() == "2", "stopping undid the change under a running drain")
		s.StartBot()
		s.Await("Sluice restarted")
		s.ReleaseNodes()
		s.Await("closed as completed")
		s.Expect(s.Pool().Puts == 1, "AKS was asked %d times", s.Pool().Puts)
		s.Upgraded()
		s.AsItWas("100%")
	},
}
