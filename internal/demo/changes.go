package demo

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func changes() []Scenario { return []Scenario{autoscalerFloor, gitOps, editedMeanwhile, crash} }

// Change is the command that asks for a change of Orders.
func Change(kind, rest string) string {
	return "change " + sandbox.Cluster + " " + kind + " " + Namespace + "/" + Orders + " " + rest
}

// Autoscale puts Orders under an HPA. Its metric is one that nobody serves, so it
// only keeps to its range.
func (s *Stage) Autoscale(floor, ceiling int32) {
	s.Create(kube.Autoscalers, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: Orders},
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: Orders},
			MinReplicas:    &floor, MaxReplicas: ceiling,
		},
	})
}

var autoscalerFloor = Scenario{
	Name:  "autoscaler-floor",
	Story: "An autoscaler holds a workload at three replicas, and would undo a fourth. Sluice raises its floor, and lowers it again.",
	Setup: func(s *Stage) {
		s.DeployOrders("3")
		s.Autoscale(3, 3)
	},
	Play: func(s *Stage) {
		s.Says(s.Type(sandbox.OnCall, Change("scale", "4 for 1h")), "would undo this", "raise-floor")
		s.Type(sandbox.OnCall, Change("raise-floor", "4 for 1h because a node must be drained"))
		s.Approve(s.Request("minReplicas: 3 → 4", "maxReplicas: 3 → 4", "downstream"))
		changed := s.Await("Changed HorizontalPodAutoscaler")
		s.Until("the budget allows a disruption", func() bool { return s.Budget().Status.DisruptionsAllowed == 1 })
		s.Press(sandbox.OnCall, changed, "Restore now")
		s.Await("Restored HorizontalPodAutoscaler", "minReplicas: 3, maxReplicas: 3")
		s.Until("the autoscaler scales back", func() bool { return *Read[*appsv1.Deployment](s, kube.Deployments, Orders).Spec.Replicas == 3 })
		s.AsItWas("3")
	},
}

const (
	budgetFile     = "clusters/prod/orders/budget.yaml"
	budgetManifest = `apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
    name: orders-api
    namespace: orders-prod

spec:
    minAvailable: "100%"  # Checkout must never lose a pod.
    selector:
        matchLabels: {app: orders-api}
`
)

var gitOps = Scenario{
	Name:  "gitops",
	Story: "Flux applies a budget from Git, and would undo a patch. Sluice commits the one field, waits for the cluster, and commits it back.",
	Setup: func(s *Stage) {
		budget := kube.MinAvailable(Namespace, Orders, "100%")
		budget.Labels = map[string]string{"kustomize.toolkit.fluxcd.io/name": "orders", "kustomize.toolkit.fluxcd.io/namespace": "flux-system"}
		s.Deploy(kube.Deployment(Namespace, Orders, 3), budget)
	},
	Play: func(s *Stage) {
		host := fakegit.New(map[string]string{budgetFile: budgetManifest})
		server := sandbox.Serve(host)
		defer server.Close()
		flux, stop := context.WithCancel(s.ctx)
		defer stop()
		go wait.UntilWithContext(flux, func(ctx context.Context) {
			_ = fakegit.Reconcile(ctx, s.Kube, host.File(budgetFile)) // Whatever fails is tried again.
		}, 300*time.Millisecond)
		token := config.Secret{File: filepath.Join(s.Dir, "git")}
		s.Must(os.WriteFile(token.File, []byte(fakegit.Token), 0o600))
		s.StopBot()
		s.Config.Clusters[0].Changes.Repositories = []config.Repository{{URL: server.URL + "/platform.git", Path: "clusters/prod", Token: token}}
		s.StartBot()

		s.Type(sandbox.OnCall, Change("relax-budget", "2 for 2h"))
		s.Approve(s.Request("minAvailable: 100% → 2", budgetFile))
		s.Await("Committed minAvailable: 2")
		s.Press(sandbox.OnCall, s.Await("Changed PodDisruptionBudget"), "Restore now")
		s.Await("Restored PodDisruptionBudget")
		log := host.Log()
		s.Expect(len(log) == 3 && host.File(budgetFile) == budgetManifest, "Git has %q, after %q", host.File(budgetFile), log)
		s.Says(log[1], "Approval-ID: "+Ticket, "Expires: ")
		s.screen.confirm("Git has two new commits, and the file is byte for byte as it was.")
		s.AsItWas("100%")
	},
}

var editedMeanwhile = Scenario{
	Name:  "edited-meanwhile",
	Story: "The team repairs its budget while Sluice has it relaxed. Sluice leaves their value alone, and says that it is not as it was.",
	Setup: func(s *Stage) { s.DeployOrders("100%") },
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Change("relax-budget", "2 for 2h"))
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("Changed PodDisruptionBudget")
		s.Say("The team deploys maxUnavailable: 1 in place of minAvailable.")
		s.Must(s.Kube.Patch(s.ctx, kube.Budgets.Path(Namespace, Orders), `{"spec":{"minAvailable":null,"maxUnavailable":1}}`))
		s.Await("was not restored", "left alone", "not as it was")
		spec := s.Budget().Spec
		s.Expect(spec.MinAvailable == nil && spec.MaxUnavailable.IntValue() == 1, "the budget is now %v", cmp.Or(spec.MinAvailable, spec.MaxUnavailable))
		s.screen.confirm("The budget has the team's maxUnavailable: 1.")
	},
}

var crash = Scenario{
	Name:  "crash",
	Story: "Sluice dies with a budget relaxed, and comes back after the expiry to find Slack down. It restores first, and reports later.",
	Setup: func(s *Stage) { s.DeployOrders("100%") },
	Play: func(s *Stage) {
		s.Type(sandbox.OnCall, Change("relax-budget", "2 for 10s"))
		expiry := time.Now().Add(10 * time.Second)
		s.Approve(s.Request("minAvailable: 100% → 2"))
		s.Await("Changed PodDisruptionBudget")
		s.Say("The bot dies, and the change expires.")
		s.StopBot()
		s.Until("the change has expired", func() bool { return time.Now().After(expiry) })
		s.Expect(s.Budget().Spec.MinAvailable.String() == "2", "the change ended without the bot")

		s.Say("The bot starts again, with Slack down.")
		s.SlackServer.Break(sandbox.Down)
		s.launchBot()
		s.Until("the budget is back", func() bool { return s.Budget().Spec.MinAvailable.String() == "100%" })
		s.Say("Slack comes back.")
		s.SlackServer.Break(nil)
		s.Await("Restored PodDisruptionBudget", "It expired")
		s.AsItWas("100%")
	},
}
