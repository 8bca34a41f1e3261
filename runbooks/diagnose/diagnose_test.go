package diagnose_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

func TestABlockedDrainGetsItsCauseAndNumbers(t *testing.T) {
	ready := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
	crashing := corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}}}
	pending := corev1.PodStatus{Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "Insufficient cpu"}}}
	for _, c := range []struct {
		minAvailable []string
		third        corev1.PodStatus
		want         string
	}{
		{[]string{"2"}, ready, "[]"},
		{[]string{"80%"}, ready, "too-few-replicas blocks PodDisruptionBudget/shop/cart minAvailable: 80% needs all 3 replicas, so no pod may be evicted. Run 5"},
		{[]string{"100%"}, ready, "budget-too-strict"},
		{[]string{"2"}, crashing, "pods-not-ready blocks PodDisruptionBudget/shop/cart 2 of 3 pods are Ready"},
		{[]string{"2"}, pending, "no-room"},
		{[]string{"1", "1"}, ready, "budgets-overlap"},
	} {
		var objects []snapshot.Object
		for i, status := range []corev1.PodStatus{ready, ready, c.third} {
			node, pod := upgrader.Pool{Name: "pool"}.Node(i), &corev1.Pod{Status: status}
			pod.Namespace, pod.Name, pod.Labels, pod.Spec.NodeName = "shop", fmt.Sprint("cart-", i), map[string]string{"app": "cart"}, node.Name
			objects = append(objects, node, pod)
		}
		for i, value := range c.minAvailable {
			b := kube.MinAvailable("shop", "cart", value)
			b.Name, b.Status = b.Name+strings.Repeat("2", i), policyv1.PodDisruptionBudgetStatus{ExpectedPods: 3}
			objects = append(objects, b)
		}
		f := diagnose.Check(snapshot.Of(objects...), diagnose.Upgrade{Pool: model.Pool{Name: "pool"}})
		if got := fmt.Sprint(f.Findings); !strings.Contains(got, c.want) {
			t.Errorf("minAvailable %v: got %s, want %q in it", c.minAvailable, got, c.want)
		}
	}
}
