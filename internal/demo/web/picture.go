package web

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// picture is the cluster as its API server has it. The bot has no say in it.
type picture struct {
	Name      string     `json:"name"`
	Pools     []pool     `json:"pools,omitempty"`
	Unplaced  []pod      `json:"unplaced,omitempty"`
	Workloads []workload `json:"workloads,omitempty"`
}

type pool struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Nodes []node `json:"nodes"`
}

type node struct {
	Name    string `json:"name"`
	Version string `json:"version,omitempty"`
	// State is Ready, NotReady, Cordoned or Reimaging.
	State    string `json:"state"`
	Upgraded bool   `json:"upgraded"`
	Surge    bool   `json:"surge"`
	Pods     []pod  `json:"pods,omitempty"`
}

type pod struct {
	Name  string `json:"name"`
	Ready bool   `json:"ready"`
	// Held means that a drain wants the pod gone and its budget says no.
	Held bool `json:"held"`
}

type workload struct {
	Name     string `json:"name"`
	Replicas int32  `json:"replicas"`
	Ready    int    `json:"ready"`
	// Budget is the rule, or "" if there is none.
	Budget  string `json:"budget,omitempty"`
	Allowed int32  `json:"allowed"`
	// Scaled and Relaxed are set while Sluice's marker is on the Deployment or the budget.
	Scaled  bool `json:"scaled"`
	Relaxed bool `json:"relaxed"`
}

// objects is one reading of the cluster.
type objects struct {
	nodes       []*corev1.Node
	pods        []*corev1.Pod
	deployments []*appsv1.Deployment
	budgets     []*policyv1.PodDisruptionBudget
}

func list[T any](ctx context.Context, c *kube.Client, r kube.Resource, into *[]T) (err error) {
	*into, err = kube.List[T](ctx, c, r, "")
	return err
}

func (s *show) picture(ctx context.Context) (picture, error) {
	var o objects
	err := errors.Join(list(ctx, s.Kube, kube.Nodes, &o.nodes), list(ctx, s.Kube, kube.Pods, &o.pods),
		list(ctx, s.Kube, kube.Deployments, &o.deployments), list(ctx, s.Kube, kube.Budgets, &o.budgets))
	p := picture{Name: sandbox.Cluster, Unplaced: o.podsOn(&corev1.Node{})}
	members := map[string][]*corev1.Node{}
	for _, n := range o.nodes {
		members[n.Labels[upgrader.LabelPool]] = append(members[n.Labels[upgrader.LabelPool]], n)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		s.Azure.With(sandbox.Cluster, name, func(azure *fakeazure.Pool) {
			if azure != nil {
				p.Pools = append(p.Pools, o.pool(azure, members[name]))
			}
		})
	}
	for _, d := range o.deployments {
		p.Workloads = append(p.Workloads, o.workload(d))
	}
	return p, err
}

func (o objects) pool(azure *fakeazure.Pool, members []*corev1.Node) pool {
	// A node that is being reimaged is not in the API, and keeps its place here.
	nodes := map[string]node{}
	for i := range azure.Count {
		nodes[azure.Node(i).Name] = node{Name: azure.Node(i).Name, State: "Reimaging"}
	}
	for _, n := range members {
		_, regular := nodes[n.Name]
		version := strings.TrimPrefix(n.Status.NodeInfo.KubeletVersion, "v")
		shown := node{Name: n.Name, Version: version, State: "Ready", Upgraded: version != sandbox.From, Surge: !regular, Pods: o.podsOn(n)}
		if !kube.NodeReady(n) {
			shown.State = "NotReady"
		} else if n.Spec.Unschedulable {
			shown.State = "Cordoned"
		}
		nodes[n.Name] = shown
	}
	byName := func(a, b node) int { return strings.Compare(a.Name, b.Name) }
	return pool{Name: azure.Name, State: azure.State, Nodes: slices.SortedFunc(maps.Values(nodes), byName)}
}

func (o objects) podsOn(n *corev1.Node) (pods []pod) {
	for _, p := range o.pods {
		if p.Spec.NodeName == n.Name {
			budget := o.budget(p.Namespace, p.Labels)
			held := n.Spec.Unschedulable && budget != nil && budget.Status.DisruptionsAllowed == 0
			pods = append(pods, pod{Name: p.Name, Ready: kube.PodReady(p), Held: held})
		}
	}
	return pods
}

func (o objects) workload(d *appsv1.Deployment) workload {
	w := workload{Name: d.Namespace + "/" + d.Name, Replicas: *d.Spec.Replicas, Scaled: marked(d)}
	for _, p := range o.pods {
		if p.Namespace == d.Namespace && selects(d.Spec.Selector, p.Labels) && kube.PodReady(p) {
			w.Ready++
		}
	}
	if b := o.budget(d.Namespace, d.Spec.Template.Labels); b != nil {
		w.Budget, w.Allowed, w.Relaxed = "minAvailable: "+b.Spec.MinAvailable.String(), b.Status.DisruptionsAllowed, marked(b)
		if b.Spec.MaxUnavailable != nil {
			w.Budget = "maxUnavailable: " + b.Spec.MaxUnavailable.String()
		}
	}
	return w
}

func (o objects) budget(namespace string, podLabels labels.Set) *policyv1.PodDisruptionBudget {
	for _, b := range o.budgets {
		if b.Namespace == namespace && selects(b.Spec.Selector, podLabels) {
			return b
		}
	}
	return nil
}

func selects(selector *metav1.LabelSelector, podLabels labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(podLabels)
}

func marked(o metav1.Object) bool { return o.GetLabels()["sluice/change"] != "" }
