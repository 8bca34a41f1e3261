package embedded

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

func covers(b *policyv1.PodDisruptionBudget, p *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(b.Spec.Selector)
	return err == nil && selector.Matches(labels.Set(p.Labels))
}

// syncBudgets takes the pods that exist for the scale, which holds here because
// a missing pod is replaced at once.
func (c *Cluster) syncBudgets() {
	for _, b := range list[policyv1.PodDisruptionBudget](c, kube.Budgets, "") {
		var expected, healthy int
		for _, p := range list[corev1.Pod](c, kube.Pods, b.Namespace) {
			if covers(b, p) {
				if expected++; kube.PodReady(p) {
					healthy++
				}
			}
		}
		desired, _ := intstr.GetScaledValueFromIntOrPercent(b.Spec.MinAvailable, expected, true)
		if b.Spec.MinAvailable == nil {
			unavailable, _ := intstr.GetScaledValueFromIntOrPercent(b.Spec.MaxUnavailable, expected, true)
			desired = max(expected-unavailable, 0)
		}
		b.Status = policyv1.PodDisruptionBudgetStatus{
			ObservedGeneration: b.Generation, ExpectedPods: int32(expected), CurrentHealthy: int32(healthy),
			DesiredHealthy: int32(desired), DisruptionsAllowed: int32(max(healthy-desired, 0)),
		}
		c.save(kube.Budgets, b)
	}
}

func (c *Cluster) evict(t target) *apierrors.StatusError {
	k := key(t.namespace, t.name)
	pod := decode[corev1.Pod](c.objects[kube.Pods][k])
	budgets := slices.DeleteFunc(list[policyv1.PodDisruptionBudget](c, kube.Budgets, t.namespace), func(b *policyv1.PodDisruptionBudget) bool { return !covers(b, pod) })
	if pod.Status.Phase == corev1.PodRunning && len(budgets) > 0 {
		status := budgets[0].Status
		costsNothing := !kube.PodReady(pod) && status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0
		if len(budgets) > 1 {
			return apierrors.NewInternalError(errors.New("this pod has more than one PodDisruptionBudget"))
		} else if !costsNothing && status.DisruptionsAllowed == 0 {
			return apierrors.NewTooManyRequests("Cannot evict pod as it would violate the pod's disruption budget.", 0)
		}
	}
	c.remove(kube.Pods, k)
	return nil
}
