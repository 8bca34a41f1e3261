package embedded

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// settle runs each controller once, if a write from that place in the history on
// concerns it. Each feeds only those after it.
func (c *Cluster) settle(from int) {
	wrote := func(resources ...kube.Resource) bool {
		return slices.ContainsFunc(c.history[from:], func(e event) bool { return slices.Contains(resources, e.resource) })
	}
	if wrote(kube.Autoscalers, kube.Deployments) {
		c.clampReplicas()
	}
	if wrote(kube.Deployments, kube.ReplicaSets, kube.Pods) {
		for _, d := range list[appsv1.Deployment](c, kube.Deployments, "") {
			c.replicate(d)
		}
	}
	if wrote(kube.Pods, kube.Nodes) {
		c.schedule()
	}
	if wrote(kube.Pods, kube.Budgets) {
		c.syncBudgets()
	}
	if wrote(kube.Quotas) {
		c.publishQuotas()
	}
}

// publishQuotas shows each quota's ceilings in its status. Nothing enforces them.
func (c *Cluster) publishQuotas() {
	for _, q := range list[corev1.ResourceQuota](c, kube.Quotas, "") {
		q.Status.Hard = q.Spec.Hard
		c.save(kube.Quotas, q)
	}
}

// clampReplicas is an autoscaler with no metrics: it only keeps to its range.
func (c *Cluster) clampReplicas() {
	for _, hpa := range list[autoscalingv2.HorizontalPodAutoscaler](c, kube.Autoscalers, "") {
		if raw := c.objects[kube.Deployments][key(hpa.Namespace, hpa.Spec.ScaleTargetRef.Name)]; raw != nil {
			d := decode[appsv1.Deployment](raw)
			*d.Spec.Replicas = min(max(*d.Spec.Replicas, *cmp.Or(hpa.Spec.MinReplicas, new(int32(1)))), hpa.Spec.MaxReplicas)
			c.save(kube.Deployments, d)
		}
	}
}

// replicate gives a Deployment one ReplicaSet and its pods. There are no rollouts.
func (c *Cluster) replicate(d *appsv1.Deployment) {
	rs := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name + "-5d9c7b", OwnerReferences: controlledBy(d, "Deployment")}}
	if raw := c.objects[kube.ReplicaSets][key(rs.Namespace, rs.Name)]; raw != nil {
		rs = decode[appsv1.ReplicaSet](raw)
	}
	rs.Spec = appsv1.ReplicaSetSpec{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template}
	rs = decode[appsv1.ReplicaSet](c.save(kube.ReplicaSets, rs))

	pods := slices.DeleteFunc(list[corev1.Pod](c, kube.Pods, d.Namespace), func(p *corev1.Pod) bool { return !metav1.IsControlledBy(p, rs) })
	want := int(*d.Spec.Replicas)
	for range want - len(pods) {
		pod := corev1.Pod{ObjectMeta: d.Spec.Template.ObjectMeta, Spec: d.Spec.Template.Spec, Status: corev1.PodStatus{Phase: corev1.PodPending}}
		pod.Namespace, pod.GenerateName, pod.OwnerReferences = d.Namespace, rs.Name+"-", controlledBy(rs, "ReplicaSet")
		c.save(kube.Pods, pod)
	}
	for _, newest := range pods[min(want, len(pods)):] {
		c.remove(kube.Pods, key(newest.Namespace, newest.Name))
	}
}

func controlledBy(owner metav1.Object, kind string) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, appsv1.SchemeGroupVersion.WithKind(kind))}
}

// schedule knows node selectors and CPU, and spreads each controller's pods.
func (c *Cluster) schedule() {
	pods, nodes := list[corev1.Pod](c, kube.Pods, ""), list[corev1.Node](c, kube.Nodes, "")
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			continue
		}
		fewest := len(pods) + 1
		for _, n := range nodes {
			siblings, free := 0, n.Status.Allocatable.Cpu().MilliValue()-milliCPU(pod)
			for _, other := range pods {
				if other != pod && other.Spec.NodeName == n.Name {
					if free -= milliCPU(other); other.GenerateName == pod.GenerateName {
						siblings++
					}
				}
			}
			fits := !n.Spec.Unschedulable && kube.NodeReady(n) && free >= 0 && labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(n.Labels))
			if fits && siblings < fewest {
				pod.Spec.NodeName, fewest = n.Name, siblings
			}
		}
		if pod.Status.Conditions = nil; pod.Spec.NodeName == "" {
			pod.Status.Conditions = []corev1.PodCondition{{
				Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "no node is available",
			}}
		}
		c.save(kube.Pods, pod)
	}
}

func milliCPU(p *corev1.Pod) (sum int64) {
	for _, container := range p.Spec.Containers {
		sum += container.Resources.Requests.Cpu().MilliValue()
	}
	return sum
}
