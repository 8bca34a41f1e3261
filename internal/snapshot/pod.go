package snapshot

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/component-helpers/resource"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// Pod is a pod, kept small: a cluster can have 150,000 of them.
type Pod struct {
	Namespace, Name string
	UID             types.UID
	// Node is empty until the pod is scheduled.
	Node                string
	Labels, Annotations map[string]string
	Finalizers          []string
	Controller          *metav1.OwnerReference
	Shape               *Shape
	// Deleted is zero unless the pod is terminating, and then is when its grace ends.
	Created, Deleted time.Time

	Phase corev1.PodPhase
	Ready bool
	// Startup is how long a Ready pod took to become so once scheduled, or 0 if unknown.
	Startup time.Duration
	// Unschedulable is the scheduler's account of why the pod has no node.
	Unschedulable string
	// Troubled holds the containers that are not ready or have restarted.
	Troubled []corev1.ContainerStatus

	Workload *Workload
	Budgets  []*Budget
}

// Shape is a pod's spec without its node. Pods that are alike share one.
type Shape struct {
	Spec corev1.PodSpec
	*Size
}

// Size is what a pod asks for in all. Shapes that ask alike share one.
type Size struct {
	Requests, Limits corev1.ResourceList
}

// SizeOf adds up a spec's containers as the scheduler does.
func SizeOf(spec *corev1.PodSpec) *Size {
	pod := &corev1.Pod{Spec: *spec}
	return &Size{resource.PodRequests(pod, resource.PodResourcesOptions{}), resource.PodLimits(pod, resource.PodResourcesOptions{})}
}

// Ref names the pod.
func (p *Pod) Ref() model.Ref {
	return model.Ref{Kind: model.KindPod, Namespace: p.Namespace, Name: p.Name}
}

// Terminating reports whether the pod has been told to go.
func (p *Pod) Terminating() bool { return !p.Deleted.IsZero() }

// Finished reports whether the pod has run to its end, and so holds no room.
func (p *Pod) Finished() bool { return p.Phase == corev1.PodSucceeded || p.Phase == corev1.PodFailed }

// Healthy reports whether the pod counts towards a budget.
func (p *Pod) Healthy() bool { return p.Ready && !p.Terminating() }

// Drainable reports whether a drain evicts the pod. It leaves those of DaemonSets
// and the mirrors of static pods.
func (p *Pod) Drainable() bool {
	_, mirror := p.Annotations[corev1.MirrorPodAnnotationKey]
	return !mirror && (p.Controller == nil || p.Controller.Kind != model.KindDaemonSet)
}

// Trouble says why the pod is not Ready, as far as its status tells.
func (p *Pod) Trouble() string {
	if p.Unschedulable != "" {
		return p.Unschedulable
	}
	for _, c := range p.Troubled {
		if c.Ready {
			continue
		}
		why := "fails its readiness probe"
		if waiting := c.State.Waiting; waiting != nil {
			why = "is in " + waiting.Reason
			switch {
			case waiting.Message != "":
				why += " (" + waiting.Message + ")"
			case waiting.Reason == "ImagePullBackOff" || waiting.Reason == "ErrImagePull":
				why += " for image " + c.Image
			}
		}
		if last := c.LastTerminationState.Terminated; last != nil {
			why += fmt.Sprintf(" after %s, last %s with exit code %d", prose.Count(c.RestartCount, "restart"), last.Reason, last.ExitCode)
		}
		return "container " + c.Name + " " + why
	}
	return "it is " + string(p.Phase) + " and not Ready"
}

// API rebuilds the pod as the API would show it, less what was trimmed.
func (p *Pod) API() *corev1.Pod {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: p.Namespace, Name: p.Name, UID: p.UID, Labels: p.Labels, Annotations: p.Annotations,
			Finalizers: p.Finalizers, CreationTimestamp: metav1.NewTime(p.Created),
		},
		Spec:   p.Shape.Spec,
		Status: corev1.PodStatus{Phase: p.Phase, ContainerStatuses: p.Troubled},
	}
	pod.Spec.NodeName = p.Node
	if p.Controller != nil {
		pod.OwnerReferences = []metav1.OwnerReference{*p.Controller}
	}
	if p.Terminating() {
		pod.DeletionTimestamp = new(metav1.NewTime(p.Deleted))
	}
	switch {
	case p.Ready:
		pod.Status.Conditions = []corev1.PodCondition{
			{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: pod.CreationTimestamp},
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.NewTime(p.Created.Add(p.Startup))},
		}
	case p.Unschedulable != "":
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: p.Unschedulable}}
	}
	return pod
}
