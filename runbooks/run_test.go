package runbooks_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// night plays on a quick pool with Orders under a budget. setup may be nil.
func night(t *testing.T, minAvailable string, setup, play func(*demo.Stage)) {
	t.Helper()
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		s.DeployOrders(minAvailable)
		if s.ReleaseNodes(); setup != nil {
			setup(s)
		}
	}, play)
}

func TestAnApproverIsToldOfChangesThatWouldExpireMidway(t *testing.T) {
	night(t, "3", func(s *demo.Stage) {
		s.Config.Clusters[0].Changes.MaxDuration = config.Duration{Duration: 10 * time.Minute}
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade+" now for 2h")
		s.Request("window-too-short", "a change lasts 10 min at most")
	})
}

func upgradeSettings(s *demo.Stage) *config.Upgrade { return &s.Config.Clusters[0].Upgrade }

func runOf(s *demo.Stage, id string) (run model.Run) {
	out, _ := s.Terminal(commands.Output{JSON: true}, "status", id)
	s.Must(json.Unmarshal([]byte(out), &run))
	return run
}

// said counts the messages in the channel that have the phrase.
func said(s *demo.Stage, phrase string) (n int) {
	for _, m := range s.Slack.Messages() {
		if m.For == "" && strings.Contains(s.Slack.Read(m.Blocks), phrase) {
			n++
		}
	}
	return n
}

func setBudget(s *demo.Stage, minAvailable string) {
	s.Must(s.Kube.Patch(s.Context(), kube.Budgets.Path(demo.Namespace, demo.Orders), fmt.Sprintf(`{"spec":{"minAvailable":%s}}`, minAvailable)))
}

func controlPlaneOn(version string) func(*demo.Stage) {
	return func(s *demo.Stage) {
		s.Azure.WithCluster(sandbox.Cluster, func(c *fakeazure.Cluster) { c.ControlPlane = version })
	}
}

// started opens the run, has it approved, and waits until AKS has it.
func started(s *demo.Stage) {
	s.Type(sandbox.OnCall, demo.Upgrade)
	s.Approve(s.Request())
	s.Await("AKS is upgrading")
}

func windowIn(d time.Duration) string {
	opens := time.Now().UTC().Add(d)
	return " " + opens.Format(time.RFC3339) + "/" + opens.Add(2*time.Hour).Format(time.RFC3339)
}

// onPut answers each PUT in Azure's stead, and counts them.
func onPut(s *demo.Stage, answer sandbox.Fault) *atomic.Int32 {
	var puts atomic.Int32
	s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut {
			next.ServeHTTP(w, r)
			return
		}
		puts.Add(1)
		answer(w, r, next)
	})
	return &puts
}

func TestFaultsDelayARunAndAKSIsAskedOnce(t *testing.T) {
	night(t, "2", nil, func(s *demo.Stage) {
		var puts atomic.Int32
		s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != http.MethodPut {
				next.ServeHTTP(w, r)
				return
			}
			status := []int{409, 412, 429, 500, 504}[min(puts.Add(1), 5)-1]
			if status == 504 { // It lands, and the answer is lost.
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			http.Error(w, "{}", status)
		})
		s.HoldNodes()
		started(s)
		s.KubeServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.UserAgent() == "sluice" {
				sandbox.Down(w, r, next)
			} else {
				next.ServeHTTP(w, r)
			}
		})
		s.Until("a node is away", func() bool {
			nodes, _ := s.Pool().Nodes(s.Context(), s.Kube)
			return len(nodes) == 3 && nodes[0].Name != s.Pool().Node(0).Name && len(runOf(s, "R-1").Progress.Draining) == 0
		})
		s.KubeServer.CloseClientConnections()
		s.Await("Delayed, and trying again")
		s.KubeServer.Break(nil)
		s.ReleaseNodes()
		s.Await("closed as completed")
		s.Expect(s.Pool().Puts == 1 && puts.Load() == 5, "%d PUTs were sent, and %d landed", puts.Load(), s.Pool().Puts)
		s.Expect(said(s, "has not moved")+said(s, "Attached") == 0, "a healthy upgrade was not quiet")
	})
}

func TestOneClustersTroubleHoldsUpNoOther(t *testing.T) {
	var other *sandbox.Site
	night(t, "2", func(s *demo.Stage) {
		other = s.AddCluster(&fakeazure.Cluster{Name: "aks-hung", Versions: []string{sandbox.From, sandbox.To}, Pools: []*fakeazure.Pool{sandbox.NewPool("pool", "user", 1)}})
	}, func(s *demo.Stage) {
		other.KubeServer.Break(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { <-r.Context().Done() })
		s.Says(s.Type(sandbox.OnCall, "upgrade aks-hung all "+sandbox.To), "Opened run R-1")
		started(s)
		s.Await("R-2 closed as completed")
		s.Type(sandbox.OnCall, "stop R-1")
		s.Await("R-1 closed as restored")
	})
}

func TestAnAbortIsOnRecordBeforeItIsSent(t *testing.T) {
	night(t, "100%", (*demo.Stage).HoldNodes, func(s *demo.Stage) {
		started(s)
		var refused atomic.Bool
		s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPost {
				refused.Store(true)
				sandbox.Down(w, r, next)
				return
			}
			next.ServeHTTP(w, r)
		})
		s.Type(sandbox.OnCall, "stop R-1")
		s.Until("the abort is sent", refused.Load)
		s.Expect(runOf(s, "R-1").Operation.Aborting, "the abort was sent first")
		s.Await("Restored PodDisruptionBudget")
		s.AzureServer.Break(nil)
		s.Await("closed as restored", "Every temporary change is back")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
	})
}

func TestARunThatWaitsForItsWindowCostsNothing(t *testing.T) {
	night(t, "3", nil, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade+windowIn(72*time.Hour))
		s.Approve(s.Request("replicas: 3 → 4"))
		s.Await("The window opens at")
		s.StopBot()
		var reads atomic.Int32
		count := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Query().Has("watch") || r.URL.Query().Has("api-version") {
				reads.Add(1)
			}
			next.ServeHTTP(w, r)
		}
		s.AzureServer.Break(count)
		s.KubeServer.Break(count)
		s.StartBot()
		time.Sleep(5 * s.Config.Azure.Poll.Duration)
		s.Expect(reads.Load() <= 1 && len(s.Pods()) == 3, "%d reads besides the survey's, and %d pods", reads.Load()-1, len(s.Pods()))
	})
}

func TestThePlanIsCheckedAgainAndOnlyWhatDiffersIsAsked(t *testing.T) {
	night(t, "3", controlPlaneOn(sandbox.From), func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request("replicas: 3 → 4"))
		s.Await("Waiting for the control plane")
		s.Create(kube.Deployments, kube.Deployment(demo.Namespace, "cart", 3))
		s.Create(kube.Budgets, kube.MaxUnavailable(demo.Namespace, "cart", "0"))
		s.Until("cart is Ready", func() bool {
			return len(s.Pods()) == 6 && !slices.ContainsFunc(s.Pods(), func(p *corev1.Pod) bool { return !kube.PodReady(p) })
		})
		controlPlaneOn(sandbox.To)(s)
		card := s.Request("A-2", "cart")
		s.Expect(!strings.Contains(s.Slack.Read(card.Blocks), "replicas: 3 → 4") && s.Pool().Puts == 0, "the card asks again for what was approved")
		s.Approve(card)
		s.Await("closed as completed")
		s.AsItWas("3")
	})
}

func TestARequestThatIsNoLongerNeededIsWithdrawn(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) { upgradeSettings(s).Patience = demo.Seconds(0.2) }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request("minAvailable: 100% → 2")
		setBudget(s, "1")
		s.Await("A-1 was withdrawn", "no longer needed")
		s.Expect(!strings.Contains(s.Slack.Read(s.Request("A-2").Blocks), "minAvailable"), "the new card still has the change")
	})
}

func TestAnExtensionNeedsApprovalAndMovesTheChangesToo(t *testing.T) {
	night(t, "100%", (*demo.Stage).HoldNodes, func(s *demo.Stage) {
		started(s)
		ends := runOf(s, "R-1").Scope.Window.End
		s.Says(s.Type(sandbox.OnCall, "extend R-1 23h"), "limit is 24 h")
		s.Says(s.Type(sandbox.OnCall, "extend R-1 soon"), "not a length of time")
		s.Says(s.Type(sandbox.Bystander, "extend R-1 30m"), "not a listed requester")
		s.Type(sandbox.OnCall, "extend R-1 30 min")
		s.Says(s.Type(sandbox.OnCall, "extend R-1 30m"), "already asks for more time")
		card := s.Request("Extend the window of R-1")
		s.Expect(runOf(s, "R-1").Scope.Window.End.Equal(ends), "the window moved without approval")
		s.Approve(card)
		s.Await("The window now ends")
		ends = ends.Add(30 * time.Minute)
		s.Until("the window and the change end later", func() bool {
			var status commands.Status
			out, _ := s.Terminal(commands.Output{JSON: true}, "status")
			s.Must(json.Unmarshal([]byte(out), &status))
			return status.Runs[0].Scope.Window.End.Equal(ends) && status.Changes[0].Expires.Sub(ends).Abs() < time.Second
		})
		s.ReleaseNodes()
		s.Await("closed as completed")
	})
}

// Any PUT resumes a failed upgrade, and putting maxSurge back is a PUT.
func TestNoRestoreRestartsAFailedUpgrade(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = 500 * time.Millisecond })
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, "change "+sandbox.Cluster+" set-surge "+sandbox.Pool+" 2 for 2h")
		s.Approve(s.Request("maxSurge"))
		s.Until("the surge is set", func() bool { return s.Pool().MaxSurge == "2" })
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request("A-2")
		setBudget(s, `"100%"`)
		s.Approve(card)
		s.Await("closed as deferred", "ended Failed")
		s.Type(sandbox.OnCall, "restore C-1")
		s.Await("C-1 is waiting")
		s.StopBot()
		s.StartBot()
		setBudget(s, "2")
		s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = time.Hour })
		s.Type(sandbox.OnCall, "resume R-1")
		card = s.Request("A-3")
		s.Expect(s.Pool().State == "Failed" && s.Pool().Puts == 2, "the pool is %s after %d PUTs", s.Pool().State, s.Pool().Puts)
		s.Approve(card)
		s.Await("R-2 closed as completed")
		s.Until("the surge is back", func() bool { return s.Pool().MaxSurge == "1" })
		s.Upgraded()
		s.Says(s.Type(sandbox.OnCall, "resume R-2"), "nothing to resume")
	})
}

func TestAnApprovalIsCheckedAgainBeforeTheUpgradeStarts(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]func(*config.Cluster){
		"not a listed approver": func(c *config.Cluster) { c.Approvals.Approvers = []string{sandbox.SecondApprover} },
		"blackout": func(c *config.Cluster) {
			c.Upgrade.TimeZone, c.Upgrade.Blackouts = "UTC", []config.Blackout{{From: time.Now().UTC().Format(time.DateOnly), To: "2999-01-01"}}
		},
	} {
		t.Run(want, func(t *testing.T) {
			night(t, "2", controlPlaneOn(sandbox.From), func(s *demo.Stage) {
				s.Type(sandbox.OnCall, demo.Upgrade)
				s.Approve(s.Request())
				s.Await("Waiting for the control plane")
				s.StopBot()
				change(&s.Config.Clusters[0])
				controlPlaneOn(sandbox.To)(s)
				s.StartBot()
				s.Await("closed as")
				s.Expect(s.Pool().Puts == 0, "the upgrade started")
				s.Await("The approval no longer holds", want)
			})
		})
	}
}
