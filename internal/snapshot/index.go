package snapshot

import (
	"cmp"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
)

// Of builds a snapshot from whole objects, and takes ownership of them.
func Of(objects ...Object) *Snapshot {
	var t Trimmer
	items := make([]Item, len(objects))
	for i, o := range objects {
		items[i] = t.Trim(o)
	}
	return New(Sorted(items))
}

// New indexes the cluster as it is now. All items of one kind must be in one list.
func New(lists ...List) *Snapshot {
	s := &Snapshot{
		Taken: time.Now(), items: slices.Concat(lists...),
		nodes: map[string]*Node{}, workloads: map[model.Ref]*Workload{}, budgets: map[model.Ref]*Budget{},
	}
	// A Deployment's ReplicaSets stand for the Deployment.
	parents := map[model.Ref]*metav1.OwnerReference{}
	drivers := map[string][]storagev1.CSINodeDriver{}
	for _, item := range s.items {
		if rs, ok := item.object.(*appsv1.ReplicaSet); ok && metav1.GetControllerOfNoCopy(rs) != nil {
			parents[RefOf(model.KindReplicaSet, rs)] = metav1.GetControllerOfNoCopy(rs)
		} else if csi, ok := item.object.(*storagev1.CSINode); ok {
			drivers[csi.Name] = csi.Spec.Drivers
		} else {
			s.add(item)
		}
	}
	for _, n := range s.Nodes {
		n.Drivers = drivers[n.Name]
	}
	copies := make([]Pod, len(s.Pods)) // Their links are this snapshot's own.
	for i, p := range s.Pods {
		copies[i], s.Pods[i] = *p, &copies[i]
	}
	runs := siblingRuns(s.Pods)
	for _, run := range runs {
		w := s.ownerOf(run[0], parents)
		w.Pods = append(w.Pods, run...)
		for _, p := range run {
			p.Workload = w
			if n := s.nodes[p.Node]; n != nil {
				n.Pods = append(n.Pods, p)
			}
		}
	}
	slices.SortFunc(s.Workloads, func(a, b *Workload) int { return a.Ref.Compare(b.Ref) })
	for _, hpa := range s.Autoscalers {
		target := hpa.Spec.ScaleTargetRef
		if w := s.workloads[model.Ref{Kind: target.Kind, Namespace: hpa.Namespace, Name: target.Name}]; w != nil {
			w.Autoscaler = hpa
		}
	}
	s.selectPods(runs)
	return s
}

func (s *Snapshot) add(item Item) {
	switch o := item.object.(type) {
	case nil:
		s.Pods = append(s.Pods, item.pod)
	case *corev1.Node:
		s.nodes[o.Name] = &Node{Node: o}
		s.Nodes = append(s.Nodes, s.nodes[o.Name])
	case *policyv1.PodDisruptionBudget:
		b := &Budget{PodDisruptionBudget: o}
		s.budgets[b.Ref()] = b
		s.Budgets = append(s.Budgets, b)
	case *appsv1.Deployment:
		s.addWorkload(model.KindDeployment, o, o.ObjectMeta, cmp.Or(o.Spec.Replicas, new(int32(1))))
	case *appsv1.StatefulSet:
		s.addWorkload(model.KindStatefulSet, o, o.ObjectMeta, cmp.Or(o.Spec.Replicas, new(int32(1))))
	case *appsv1.ReplicaSet:
		s.addWorkload(model.KindReplicaSet, o, o.ObjectMeta, cmp.Or(o.Spec.Replicas, new(int32(1))))
	case *appsv1.DaemonSet:
		s.addWorkload(model.KindDaemonSet, o, o.ObjectMeta, nil)
	case *batchv1.Job:
		s.addWorkload(model.KindJob, o, o.ObjectMeta, nil)
	case *corev1.Namespace:
		s.Namespaces = append(s.Namespaces, o)
	case *autoscalingv2.HorizontalPodAutoscaler:
		s.Autoscalers = append(s.Autoscalers, o)
	case *corev1.ResourceQuota:
		s.Quotas = append(s.Quotas, o)
	case *corev1.LimitRange:
		s.LimitRanges = append(s.LimitRanges, o)
	case *schedulingv1.PriorityClass:
		s.PriorityClasses = append(s.PriorityClasses, o)
	case *corev1.PersistentVolume:
		s.Volumes = append(s.Volumes, o)
	case *corev1.PersistentVolumeClaim:
		s.Claims = append(s.Claims, o)
	case *corev1.Service:
		s.Services = append(s.Services, o)
	case *admissionv1.ValidatingWebhookConfiguration:
		s.Validators = append(s.Validators, o)
	case *admissionv1.MutatingWebhookConfiguration:
		s.Mutators = append(s.Mutators, o)
	case *corev1.ConfigMap:
		if o.Data != nil {
			s.AutoscalerStatus = o
		}
	case *corev1.Event:
		s.Events = append(s.Events, o)
	}
}

func (s *Snapshot) addWorkload(kind string, o Object, meta metav1.ObjectMeta, replicas *int32) *Workload {
	w := &Workload{Ref: RefOf(kind, &meta), Meta: meta, Object: o, Replicas: replicas, Template: templateOf(o)}
	s.workloads[w.Ref] = w
	s.Workloads = append(s.Workloads, w)
	return w
}

func (s *Snapshot) ownerOf(p *Pod, parents map[model.Ref]*metav1.OwnerReference) *Workload {
	owner := cmp.Or(p.Controller, &metav1.OwnerReference{Kind: model.KindPod, Name: p.Name, UID: p.UID})
	ref := model.Ref{Kind: owner.Kind, Namespace: p.Namespace, Name: owner.Name}
	if parent := parents[ref]; parent != nil {
		owner, ref.Kind, ref.Name = parent, parent.Kind, parent.Name
	}
	if w := s.workloads[ref]; w != nil {
		return w
	}
	return s.addWorkload(ref.Kind, nil, metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name, UID: owner.UID}, nil)
}
