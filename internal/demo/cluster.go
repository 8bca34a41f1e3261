package demo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// The workload of the reference incident.
const (
	Namespace = "orders-prod"
	Orders    = "orders-api"
)

// Create adds an object to the cluster.
func (s *Stage) Create(r kube.Resource, o metav1.Object) { s.Must(s.Kube.Create(s.ctx, r, o)) }

// Read returns one of the cluster's objects in Namespace.
func Read[T any](s *Stage, r kube.Resource, name string) T {
	o, err := kube.Get[T](s.ctx, s.Kube, r.Path(Namespace, name))
	s.Must(err)
	return o
}

// Pods lists the pods in Namespace.
func (s *Stage) Pods() []*corev1.Pod {
	pods, err := kube.List[*corev1.Pod](s.ctx, s.Kube, kube.Pods, Namespace)
	s.Must(err)
	return pods
}

// Deploy creates Namespace with a workload and its budget, and waits until the
// budget counts every replica as healthy.
func (s *Stage) Deploy(d *appsv1.Deployment, budget *policyv1.PodDisruptionBudget) {
	s.Create(kube.Namespaces, kube.Namespace(Namespace))
	s.Create(kube.Deployments, d)
	s.Create(kube.Budgets, budget)
	s.Until(d.Name+" is Ready", func() bool { return s.Budget().Status.CurrentHealthy == *d.Spec.Replicas })
}

// DeployOrders is Deploy for three replicas of Orders under a minAvailable budget.
func (s *Stage) DeployOrders(minAvailable string) {
	s.Deploy(kube.Deployment(Namespace, Orders, 3), kube.MinAvailable(Namespace, Orders, minAvailable))
}

// Budget reads the budget of Orders.
func (s *Stage) Budget() *policyv1.PodDisruptionBudget {
	return Read[*policyv1.PodDisruptionBudget](s, kube.Budgets, Orders)
}

// Pool returns a copy of the pool as Azure has it.
func (s *Stage) Pool() (pool fakeazure.Pool) {
	s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { pool = *p })
	return pool
}

// Stall starts the upgrade from the portal, and waits for its first refused eviction.
func (s *Stage) Stall() {
	s.Azure.Upgrade(sandbox.Cluster, sandbox.Pool, sandbox.To)
	s.Until("the drain is refused", func() bool {
		events, err := kube.List[corev1.Event](s.ctx, s.Kube, kube.Events, "default")
		s.Must(err)
		return slices.ContainsFunc(events, func(e corev1.Event) bool { return e.Reason == "Drain" && e.Type == corev1.EventTypeWarning })
	})
}

// Upgraded ends the scenario unless the pool is its old size and every node is new.
func (s *Stage) Upgraded() {
	pool := s.Pool()
	nodes, err := pool.Nodes(s.ctx, s.Kube)
	s.Must(err)
	s.Expect(pool.State == "Succeeded" && len(nodes) == pool.Count, "the pool is %s with %d nodes", pool.State, len(nodes))
	for _, n := range nodes {
		s.Expect(n.Status.NodeInfo.KubeletVersion == "v"+sandbox.To, "node %s runs %s", n.Name, n.Status.NodeInfo.KubeletVersion)
	}
	s.screen.confirm(fmt.Sprintf("All %d nodes run %s.", len(nodes), sandbox.To))
}

// AsItWas ends the scenario unless Orders has three replicas and this budget.
func (s *Stage) AsItWas(minAvailable string) {
	budget, replicas := s.Budget().Spec.MinAvailable.String(), *Read[*appsv1.Deployment](s, kube.Deployments, Orders).Spec.Replicas
	s.Expect(budget == minAvailable && replicas == 3, "%s has %d replicas and minAvailable: %s", Orders, replicas, budget)
	s.screen.confirm(fmt.Sprintf("%s has %d replicas and minAvailable: %s, as before.", Orders, replicas, budget))
}

// Sound checks what must hold after every scenario: no marker is left, Slack was
// sent nothing that it would refuse, and the chain verifies.
func (s *Stage) Sound() {
	for _, r := range []kube.Resource{kube.Deployments, kube.ReplicaSets, kube.StatefulSets, kube.Budgets, kube.Autoscalers, kube.Quotas} {
		objects, err := kube.List[json.RawMessage](s.ctx, s.Kube, r, "")
		s.Must(err)
		for _, o := range objects {
			s.Expect(!strings.Contains(string(o), "sluice/"), "a marker was left behind: %s", o)
		}
	}
	s.Expect(len(s.Slack.Faults()) == 0, "Slack refused: %v", s.Slack.Faults())
	verdict, status := s.Terminal(commands.Output{}, "audit", "verify")
	s.Expect(status == 0, "%s", verdict)
	s.screen.confirm(strings.Trim(verdict, "✓ \n"))
}
