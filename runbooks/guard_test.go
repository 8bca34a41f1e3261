package runbooks_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeprometheus"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
)

func crash(s *demo.Stage, namespace string) {
	pods, err := kube.List[corev1.Pod](s.Context(), s.Kube, kube.Pods, namespace)
	s.Must(err)
	for _, p := range pods {
		// One may be evicted meanwhile, and the rest will do.
		_ = s.Kube.Patch(s.Context(), kube.Pods.Path(namespace, p.Name), fmt.Sprintf(`{"metadata":{"annotations":{%q:"true"}}}`, kubelet.Crash))
	}
}

func TestAWorkloadBelowItsFloorStopsTheRun(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) {
		s.HoldNodes()
		upgradeSettings(s).Tolerance = demo.Seconds(0.5)
	}, func(s *demo.Stage) {
		started(s)
		crash(s, demo.Namespace)
		s.Await("closed as deferred", "below its floor of 2")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
		s.AsItWas("100%")
	})
}

func TestWhatWasAlreadyUnwellStopsNothing(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		broken := kube.Deployment(demo.Namespace, "broken", 2)
		broken.Spec.Template.Annotations = map[string]string{kubelet.Crash: "true"}
		s.Create(kube.Deployments, broken)
		upgradeSettings(s).Tolerance, upgradeSettings(s).Floors = demo.Seconds(0.2), map[string]int{demo.Namespace + "/broken": 2}
	}, func(s *demo.Stage) {
		started(s)
		s.Await("closed as completed")
	})
}

func signal(s *demo.Stage, url string, lasts float64) {
	s.Config.Clusters[0].Prometheus = config.Prometheus{URL: url, Signals: []config.Signal{{Name: "backlog", Query: "backlog", Max: new(10.0), For: demo.Seconds(lasts)}}}
}

func TestASignalOutOfBoundsDelaysTheStartAndABlipStopsNothing(t *testing.T) {
	var gauge *fakeprometheus.Gauge
	night(t, "2", func(s *demo.Stage) {
		var server *sandbox.Server
		gauge, server = s.Gauge("backlog", 11)
		signal(s, server.URL, 600)
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request())
		s.Await("Make room", "Signal backlog is 11, above 10")
		s.Expect(s.Pool().Puts == 0, "the upgrade started")
		gauge.Set(10)
		s.Await("closed as completed")
	})
}

func TestASignalThatCannotBeReadWaitsAndThenAsks(t *testing.T) {
	var server *sandbox.Server
	night(t, "2", func(s *demo.Stage) {
		_, server = s.Gauge("backlog", 0)
		signal(s, server.URL, 0)
		s.HoldNodes()
		upgradeSettings(s).Tolerance = demo.Seconds(0.5)
	}, func(s *demo.Stage) {
		started(s)
		server.Break(sandbox.Down)
		card := s.Request("signal-unreadable", "The upgrade is aborted")
		s.Expect(s.Pool().State == "Upgrading", "the upgrade is %s", s.Pool().State)
		s.Approve(card)
		s.Await("approved A-2")
		s.ReleaseNodes()
		s.Await("closed as completed")
	})
}

func TestSomeoneElsesUpgradeIsAbortedOnlyOnRequest(t *testing.T) {
	night(t, "3", func(s *demo.Stage) {
		s.HoldNodes()
		s.Config.Azure.Survey, upgradeSettings(s).Tolerance = demo.Seconds(0.2), demo.Seconds(0.5)
	}, func(s *demo.Stage) {
		s.Stall()
		s.Press(sandbox.OnCall, s.Await("is upgrading to "+sandbox.To, "no run is following it"), "Attach")
		s.Approve(s.Request("replicas: 3 → 4"))
		s.Await("Step 7 of 10")
		crash(s, demo.Namespace)
		s.Await("Stopping R-1")
		s.Await("Restoring C-1", "[ Stop ]")
		s.Expect(s.Pool().State == "Upgrading" && said(s, "no run is following it") == 1, "the upgrade is %s", s.Pool().State)
		s.Type(sandbox.OnCall, "stop R-1")
		s.Await("closed as deferred")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
	})
}

// blockMidway starts a sound upgrade that a team's new budget then blocks.
func blockMidway(s *demo.Stage) {
	s.Type(sandbox.OnCall, demo.Upgrade)
	card := s.Request()
	setBudget(s, `"100%"`)
	s.Approve(card)
	s.Await("AKS is upgrading")
}

func TestABlockIsDiagnosedWhileAzureIsDown(t *testing.T) {
	night(t, "2", func(s *demo.Stage) { upgradeSettings(s).Patience = demo.Seconds(1) }, func(s *demo.Stage) {
		blockMidway(s)
		s.AzureServer.Break(sandbox.Down)
		s.Await("has not moved", demo.Orders)
		s.Await("budget-too-strict")
	})
}

// BenchmarkBlockToDiagnosis measures, at the default poll, how long after the
// patience has run out a block's diagnosis is in the thread.
func BenchmarkBlockToDiagnosis(b *testing.B) {
	const patience = 2 * time.Second
	var late time.Duration
	for b.Loop() {
		demotest.Play(b, func(s *demo.Stage) {
			s.DeployOrders("2")
			s.Config.Azure.Poll, upgradeSettings(s).Patience = config.Duration{}, config.Duration{Duration: patience}
		}, func(s *demo.Stage) {
			blockMidway(s)
			s.Until("a node is cordoned", func() bool {
				nodes, err := s.Pool().Nodes(s.Context(), s.Kube)
				return err == nil && slices.ContainsFunc(nodes, func(n *corev1.Node) bool { return n.Spec.Unschedulable })
			})
			blocked := time.Now()
			s.Await("budget-too-strict")
			late += time.Since(blocked) - patience
		})
	}
	b.ReportMetric(late.Seconds()/float64(b.N), "s-after-patience")
}
