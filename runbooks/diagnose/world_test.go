package diagnose_test

import (
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// world is a cluster to be described in a few lines. It starts as nodes 0, 1 and 2, of
// 4 CPUs each, in three zones, to be upgraded with one surge node.
type world struct {
	diagnose.Upgrade
	nodes   []*corev1.Node
	objects []snapshot.Object
	apps    []*app
}

// app is a workload in namespace shop. Each pod gets the template as it is when the
// world is checked.
type app struct {
	*appsv1.Deployment
	// kind is Deployment, StatefulSet, or a custom resource.
	kind string
	// revision is the one that a StatefulSet is moving to.
	revision string
	spec     *corev1.PodSpec
	pods     []*corev1.Pod
}

var template = upgrader.Pool{Name: "pool", Zones: []string{"weu-1", "weu-2", "weu-3"}}

func newWorld() *world {
	w := &world{Upgrade: diagnose.Upgrade{Pool: model.Pool{Name: "pool", MaxSurge: "1"}}}
	for i := range 3 {
		w.nodes = append(w.nodes, template.Node(i))
	}
	return w
}

func (w *world) noSurge() { w.Pool.MaxSurge, w.Pool.MaxUnavailable = "0", "1" }

// underway makes it the middle of an upgrade, in which node 3 is the surge node.
func (w *world) underway(done ...int) {
	w.nodes = append(w.nodes, template.Node(3))
	w.Pool.State, w.Pool.Count, w.Done = "Upgrading", 3, map[string]bool{}
	for _, i := range append(done, 3) {
		w.Done[w.nodes[i].Name] = true
	}
}

func put[T snapshot.Object](w *world, o T) T {
	w.objects = append(w.objects, o)
	return o
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }

func ownedBy(apiVersion, kind, name string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, Controller: new(true)}}
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
}

// run adds a Deployment with one Ready pod on each of these nodes.
func (w *world) run(name string, nodes ...int) *app {
	a := &app{Deployment: kube.Deployment("shop", name, int32(len(nodes))), kind: model.KindDeployment}
	a.spec = &a.Spec.Template.Spec
	a.spec.TopologySpreadConstraints = nil
	for i, n := range nodes {
		p := &corev1.Pod{ObjectMeta: named(fmt.Sprint(name, "-", i)), Spec: corev1.PodSpec{NodeName: template.Node(n).Name}}
		p.Labels = maps.Clone(a.Spec.Template.Labels)
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		a.pods = append(a.pods, p)
	}
	w.apps = append(w.apps, a)
	return a
}

func (w *world) min(name, value string) *policyv1.PodDisruptionBudget {
	return put(w, kube.MinAvailable("shop", name, value))
}

func (w *world) max(name, value string) *policyv1.PodDisruptionBudget {
	return put(w, kube.MaxUnavailable("shop", name, value))
}

func (w *world) quota(name corev1.ResourceName, hard string) *corev1.ResourceQuota {
	return put(w, &corev1.ResourceQuota{ObjectMeta: named("quota"), Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{name: resource.MustParse(hard)}}})
}

func (w *world) autoscale(name string, floor, ceiling int32) *autoscalingv2.HorizontalPodAutoscaler {
	return put(w, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: named(name), Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{Kind: model.KindDeployment, Name: name}, MinReplicas: &floor, MaxReplicas: ceiling,
	}})
}

// webhook adds a fail-closed webhook on a resource, served by the named app.
func (w *world) webhook(name, on string) *admissionv1.ValidatingWebhook {
	put(w, &corev1.Service{ObjectMeta: named(name), Spec: corev1.ServiceSpec{Selector: map[string]string{"app": name}}})
	return &put(w, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: name}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: name + ".example.test", ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "shop", Name: name}},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: admissionv1.Rule{APIGroups: []string{""}, Resources: []string{on}},
		}},
	}}}).Webhooks[0]
}

// disk adds a ReadWriteOnce claim bound to a volume in a zone, or in any for "".
func (w *world) disk(name, zone string) []corev1.Volume {
	put(w, &corev1.PersistentVolumeClaim{ObjectMeta: named(name), Spec: corev1.PersistentVolumeClaimSpec{
		VolumeName: name, AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
	}})
	pv := put(w, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelTopologyZone: zone}}})
	pv.Spec.AzureDisk = &corev1.AzureDiskVolumeSource{}
	return []corev1.Volume{{VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}}}
}

// database has two pods with a disk on each node, and each node can attach so many.
func (w *world) database(slots int32) {
	for _, p := range w.run("db", 0, 0, 1, 1, 2, 2).as(model.KindStatefulSet).pods {
		p.Spec.Volumes = w.disk(p.Name, "")
	}
	w.max("db", "1")
	for _, n := range w.nodes {
		put(w, &storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: n.Name}}).Spec.Drivers = []storagev1.CSINodeDriver{
			{Name: "file.csi.azure.com"}, {Name: "disk.csi.azure.com", Allocatable: &storagev1.VolumeNodeResources{Count: &slots}},
		}
	}
}

func (a *app) as(kind string) *app {
	a.kind = kind
	return a
}

func (a *app) asks(amount string) *app {
	a.spec.Containers[0].Resources.Requests = cpu(amount)
	return a
}

func (a *app) onePerNode() *app {
	a.spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: a.Spec.Selector, TopologyKey: corev1.LabelHostname}},
	}}
	return a
}

func (a *app) spreadOverZones() *corev1.TopologySpreadConstraint {
	a.spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
		{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: a.Spec.Selector},
	}
	return &a.spec.TopologySpreadConstraints[0]
}

// unready makes a pod fail its probe or, with a reason, wait for that.
func unready(p *corev1.Pod, phase corev1.PodPhase, reason string, age time.Duration) {
	p.CreationTimestamp = metav1.NewTime(time.Now().Add(-age))
	p.Status = corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}}}
	if reason != "" {
		p.Status.ContainerStatuses[0].State.Waiting = &corev1.ContainerStateWaiting{Reason: reason}
	}
}

func (a *app) objects() (objects []snapshot.Object) {
	owner := ownedBy("example.test/v1", a.kind, a.Name)
	switch a.kind {
	case model.KindStatefulSet:
		owner[0].APIVersion = "apps/v1"
		objects = append(objects, &appsv1.StatefulSet{
			ObjectMeta: a.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: a.Spec.Replicas, Template: a.Spec.Template},
			Status: appsv1.StatefulSetStatus{UpdateRevision: a.revision},
		})
	case model.KindDeployment:
		objects = append(objects, a.Deployment)
		fallthrough
	case "Rollout":
		set := &appsv1.ReplicaSet{ObjectMeta: named(a.Name + "-abc")}
		set.OwnerReferences, owner = owner, ownedBy("apps/v1", model.KindReplicaSet, set.Name)
		objects = append(objects, set)
	case model.KindReplicaSet: // Left out, as from a partial dump.
		owner[0].APIVersion = "apps/v1"
	case model.KindPod:
		owner = nil
	}
	for _, p := range a.pods {
		spec := *a.spec.DeepCopy()
		spec.NodeName, spec.Volumes = p.Spec.NodeName, append(spec.Volumes, p.Spec.Volumes...)
		p.Spec, p.OwnerReferences = spec, owner
		objects = append(objects, p)
	}
	return objects
}

func (w *world) snapshot() *snapshot.Snapshot {
	objects := slices.Clone(w.objects)
	for _, n := range w.nodes {
		objects = append(objects, n)
	}
	for _, a := range w.apps {
		objects = append(objects, a.objects()...)
	}
	return snapshot.Of(objects...)
}
