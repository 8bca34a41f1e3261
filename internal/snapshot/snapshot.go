// Package snapshot is an immutable, indexed picture of a cluster. It holds no
// environment values, commands or free-form annotations, so it is safe to keep.
package snapshot

import (
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
)

// Snapshot is a cluster at one moment. Every list is sorted by namespace and
// name. Nothing that it points to may be changed: snapshots share objects.
type Snapshot struct {
	Taken time.Time
	// Absent names the kinds of which a dump held nothing, and that are taken as empty.
	Absent []string

	Nodes     []*Node
	Pods      []*Pod
	Workloads []*Workload
	Budgets   []*Budget

	Namespaces      []*corev1.Namespace
	Autoscalers     []*autoscalingv2.HorizontalPodAutoscaler
	Quotas          []*corev1.ResourceQuota
	LimitRanges     []*corev1.LimitRange
	PriorityClasses []*schedulingv1.PriorityClass
	Volumes         []*corev1.PersistentVolume
	Claims          []*corev1.PersistentVolumeClaim
	Services        []*corev1.Service
	Validators      []*admissionv1.ValidatingWebhookConfiguration
	Mutators        []*admissionv1.MutatingWebhookConfiguration
	// AutoscalerStatus is the cluster autoscaler's ConfigMap, if that was read.
	AutoscalerStatus *corev1.ConfigMap
	Events           []*corev1.Event

	items     []Item
	nodes     map[string]*Node
	workloads map[model.Ref]*Workload
	budgets   map[model.Ref]*Budget
}

// Caveat says what is made of the kinds in Absent.
func (s *Snapshot) Caveat() string {
	return "The dump holds no " + strings.Join(s.Absent, ", no ") + ", so the cluster is taken to have none."
}

// Node returns the named node, or nil.
func (s *Snapshot) Node(name string) *Node { return s.nodes[name] }

// Workload returns the named workload, or nil.
func (s *Snapshot) Workload(ref model.Ref) *Workload { return s.workloads[ref] }

// Budget returns the named budget, or nil.
func (s *Snapshot) Budget(ref model.Ref) *Budget { return s.budgets[ref] }

// Pool lists the nodes of an AKS node pool.
func (s *Snapshot) Pool(name string) []*Node {
	var nodes []*Node
	for _, n := range s.Nodes {
		if n.Pool() == name {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Workload is the outermost controller of some pods: a Deployment rather than
// its ReplicaSets. A pod with no controller is its own workload.
type Workload struct {
	Ref model.Ref
	// Meta is empty but for the name and UID when the object itself was not read,
	// as with a custom resource.
	Meta metav1.ObjectMeta
	// Object is the Deployment, StatefulSet, ReplicaSet, DaemonSet or Job, or nil.
	Object metav1.Object
	// Replicas is the count asked for, or nil for a kind that has no scale.
	Replicas *int32
	// Template is what a new pod would be made from, or nil.
	Template   *corev1.PodTemplateSpec
	Autoscaler *autoscalingv2.HorizontalPodAutoscaler
	Pods       []*Pod
}

// Budget is a PodDisruptionBudget with the pods that it selects.
type Budget struct {
	*policyv1.PodDisruptionBudget
	Pods []*Pod
}

// Ref names the budget.
func (b *Budget) Ref() model.Ref { return RefOf(model.KindBudget, b) }

// Allows reports whether the budget admits an eviction now. Its status is stale
// just after an edit, and the API server refuses until that has caught up.
func (b *Budget) Allows() bool {
	return b.Status.ObservedGeneration >= b.Generation && b.Status.DisruptionsAllowed > 0
}

// Workloads lists the owners of the budget's pods.
func (b *Budget) Workloads() []*Workload {
	var owners []*Workload
	seen := map[*Workload]bool{}
	for i, p := range b.Pods {
		if (i == 0 || p.Workload != b.Pods[i-1].Workload) && !seen[p.Workload] {
			seen[p.Workload] = true
			owners = append(owners, p.Workload)
		}
	}
	return owners
}

// RefOf names an object of a known kind.
func RefOf(kind string, o metav1.Object) model.Ref {
	return model.Ref{Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}
}

// Healthy returns the pods that count towards a budget: Ready and not leaving.
func Healthy(pods []*Pod) []*Pod {
	healthy := make([]*Pod, 0, len(pods))
	for _, p := range pods {
		if p.Healthy() {
			healthy = append(healthy, p)
		}
	}
	return healthy
}

// NodesOf counts the nodes that pods run on.
func NodesOf(pods []*Pod) int {
	nodes := map[string]bool{}
	for _, p := range pods {
		if p.Node != "" {
			nodes[p.Node] = true
		}
	}
	return len(nodes)
}
