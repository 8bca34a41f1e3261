package runbooks_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// pinned deploys a workload that needs a label which one node was given by hand.
func pinned(s *demo.Stage, name string) (pod string) {
	s.Must(s.Kube.Patch(s.Context(), kube.Nodes.Path("", s.Pool().Node(0).Name), `{"metadata":{"labels":{"tier":"tools"}}}`))
	d := kube.Deployment("tools", name, 1)
	d.Spec.Template.Spec.NodeSelector = map[string]string{"tier": "tools"}
	s.Create(kube.Deployments, d)
	s.Until(name+" is Ready", func() bool {
		pods, err := kube.List[*corev1.Pod](s.Context(), s.Kube, kube.Pods, "tools")
		s.Must(err)
		pod = "tools/" + pods[0].Name
		return kube.PodReady(pods[0])
	})
	return pod
}

func TestSluiceStartsNoUpgradeThatItWouldNotComeBackFrom(t *testing.T) {
	night(t, "2", func(s *demo.Stage) { s.Config.Clusters[0].Kubernetes.Pod = pinned(s, "sluice") }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Await("so it does not start it")
		s.Expect(runOf(s, "R-1").Request == "" && s.Pool().Puts == 0, "the upgrade was put to an approver")
	})
}

func TestTheResumingPUTCarriesTheSurgeThatThePlanNeeds(t *testing.T) {
	night(t, "100%", func(s *demo.Stage) {
		s.SetPool(func(p *fakeazure.Pool) { p.MaxSurge, p.MaxUnavailable, p.DrainTimeout = "0", "1", 300*time.Millisecond })
		s.Stall()
		s.Until("the drain times out", func() bool { return s.Pool().State == "Failed" })
		setBudget(s, "2")
		// Two pods fill each node, so with no surge node a replacement has nowhere to go.
		big := kube.Deployment(demo.Namespace, "search", 6)
		big.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("1800m")
		s.Create(kube.Deployments, big)
		s.Create(kube.Budgets, kube.MinAvailable(demo.Namespace, "search", "5"))
		s.Until("search is Ready", func() bool {
			return demo.Read[policyv1.PodDisruptionBudget](s, kube.Budgets, "search").Status.CurrentHealthy == 6
		})
		s.SetPool(func(p *fakeazure.Pool) { p.DrainTimeout = time.Hour })
	}, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request("maxSurge"))
		s.Until("AKS is asked", func() bool { return s.Pool().Puts > 0 })
		s.Expect(s.Pool().MaxSurge == "1" && s.Pool().Puts == 1, "maxSurge is %s after %d PUTs", s.Pool().MaxSurge, s.Pool().Puts)
		s.Await("R-1 closed as completed")
		s.Expect(s.Pool().MaxSurge == "0" && s.Pool().MaxUnavailable == "1", "the pool's settings are not back")
	})
}

func TestARunOnAClusterThatLeftTheConfigurationIsClosed(t *testing.T) {
	night(t, "2", func(s *demo.Stage) { s.AddCluster(&fakeazure.Cluster{Name: "aks-other"}) }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Request()
		s.StopBot()
		s.Config.Clusters = s.Config.Clusters[1:]
		s.StartBot()
		s.Await("R-1 closed as deferred", "no longer in Sluice's configuration")
	})
}
