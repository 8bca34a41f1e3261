package runbooks_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func TestANodeImageUpgrade(t *testing.T) {
	night(t, "3", nil, func(s *demo.Stage) {
		const typed = "upgrade " + sandbox.Cluster + " all node-image"
		s.Type(sandbox.OnCall, typed)
		s.Approve(s.Request("the latest node image", "replicas: 3 → 4"))
		s.Await("closed as completed", "3 Ready nodes on "+fakeazure.LatestImage)
		s.Expect(s.Pool().Version == sandbox.From && s.Pool().Puts == 0, "the pool went to %s", s.Pool().Version)
		s.Says(s.Type(sandbox.OnCall, typed), "already has the latest node image")
	})
}

func TestAnImageRunWaitsForAzureToNameTheImage(t *testing.T) {
	night(t, "2", nil, func(s *demo.Stage) {
		s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/upgradeProfiles/") {
				fmt.Fprint(w, `{"properties":{}}`)
				return
			}
			next.ServeHTTP(w, r)
		})
		s.Type(sandbox.OnCall, "upgrade "+sandbox.Cluster+" all node-image")
		s.Await("Step 1 of 10", "names no latest node image")
		s.AzureServer.Break(nil)
		s.Approve(s.Request())
		s.Await("closed as completed", fakeazure.LatestImage)
	})
}

func TestAPoolUnderTerraformIsLeftToIt(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) { upgradeSettings(s).Terraform = []string{"UserPool01"} }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await(`orchestrator_version = "1.34.1"`)
		s.Azure.Upgrade(sandbox.Cluster, sandbox.Pool, sandbox.To)
		s.Await("closed as completed")
		s.Expect(s.Pool().Puts == 0, "Sluice changed the pool itself")
		s.AsItWas("100%")
	})
}

func TestASpotPoolsOutageIsAcceptedAndNoBudgetIsRelaxed(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) {
		s.SetPool(func(p *fakeazure.Pool) { p.Spot = true })
		s.Azure.SetRoom(fakeazure.Room{})
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request("spot-pool"))
		s.Await("closed as completed", "no temporary change")
		s.Upgraded()
	})
}

func TestAFailureWhileTheFixWaitsForApprovalIsResumedByIt(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) { s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = 3 * time.Second }) }, func(s *demo.Stage) {
		s.Stall()
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request("minAvailable: 100% → 2")
		s.Until("the run has seen the drain time out", func() bool { return s.Pool().State == "Failed" && !runOf(s, "R-1").Operation.Running() })
		s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = time.Hour })
		s.Approve(card)
		s.Await("R-1 closed as completed")
		s.Upgraded()
	})
}

func TestCheckNamesTheRemovedAPIsThatAreStillCalled(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		controlPlaneOn(sandbox.From)(s)
		s.KubeServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Path != "/metrics" {
				next.ServeHTTP(w, r)
				return
			}
			for resource, release := range map[string]string{"gone": "1.34", "later": "1.35", "never": ""} {
				fmt.Fprintf(w, "apiserver_requested_deprecated_apis{group=\"g\",version=\"v1beta1\",resource=%q,removed_release=%q} 1\n", resource, release)
			}
		})
	}, func(s *demo.Stage) {
		reply := s.Type(sandbox.Bystander, "check "+sandbox.Cluster+" v1.34")
		s.Says(reply, "is blocked", "calls gone in g/v1beta1, which 1.34 removes")
		s.Expect(strings.Count(reply, "removed-api") == 1, "too much is named: %s", reply)
	})
}

func TestQuotaThatMayNotBeReadIsNeverClear(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "Microsoft.Compute") {
				http.Error(w, `{"error":{"code":"AuthorizationFailed","message":"No."}}`, http.StatusForbidden)
				return
			}
			next.ServeHTTP(w, r)
		})
	}, func(s *demo.Stage) {
		s.Says(s.Type(sandbox.OnCall, "check "+sandbox.Cluster), "unknown", "lacks a permission")
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request("not-checked")
	})
}

func TestTheForecastAheadOfAWindowPostsOnlyWhatIsNew(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) {
		opens := time.Now().UTC().Add(12 * time.Hour)
		upgradeSettings(s).TimeZone, upgradeSettings(s).Windows = "UTC", []config.Recurring{{Cron: fmt.Sprintf("0 %d * * *", opens.Hour())}}
	}, func(s *demo.Stage) {
		s.Await("The next window of " + sandbox.Cluster)
		s.Await("budget-too-strict")
		s.StopBot()
		s.Create(kube.Deployments, kube.Deployment(demo.Namespace, "cart", 3))
		s.Create(kube.Budgets, kube.MinAvailable(demo.Namespace, "cart", "3"))
		s.Until("cart is Ready", func() bool {
			return demo.Read[policyv1.PodDisruptionBudget](s, kube.Budgets, "cart").Status.CurrentHealthy == 3
		})
		upgradeSettings(s).Ahead = []config.Duration{{Duration: 13 * time.Hour}}
		s.StartBot()
		news := s.Slack.Read(s.Await("too-few-replicas").Blocks)
		s.Expect(!strings.Contains(news, "budget-too-strict"), "what was known was posted again")
	})
}
