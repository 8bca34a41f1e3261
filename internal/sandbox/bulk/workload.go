package bulk

import (
	"fmt"
	"maps"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

var born = metav1.NewTime(time.Date(2026, 7, 1, 9, 0, 0, 0, time.UTC))

func resources(pairs ...string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for i := 0; i < len(pairs); i += 2 {
		list[corev1.ResourceName(pairs[i])] = resource.MustParse(pairs[i+1])
	}
	return list
}

func (g *generator) deployment(namespace, name string, replicas int) *appsv1.Deployment {
	d := kube.Deployment(namespace, name, int32(replicas))
	g.template(&d.Spec.Template.Spec, d.Spec.Selector)
	return d
}

// workload emits a Deployment with its ReplicaSets, pods and budget. If ail is given,
// it makes the first pod unready.
func (g *generator) workload(d *appsv1.Deployment, ail func(*corev1.Pod)) {
	namespace, name, replicas := d.Namespace, d.Name, *d.Spec.Replicas
	g.emit(kube.Deployments, d)

	var rs *appsv1.ReplicaSet
	for _, count := range []int32{0, replicas} { // An old revision, then the current one.
		hash := fmt.Sprintf("%010x", g.Int64N(1<<40))
		rs = &appsv1.ReplicaSet{Spec: appsv1.ReplicaSetSpec{Replicas: &count, Selector: d.Spec.Selector, Template: *d.Spec.Template.DeepCopy()}}
		rs.Namespace, rs.Name, rs.OwnerReferences = namespace, name+"-"+hash, controlledBy(d)
		rs.Spec.Template.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = hash
		g.emit(kube.ReplicaSets, rs)
	}
	healthy := replicas
	for i := range replicas {
		p := g.pod(rs, &rs.Spec.Template, fmt.Sprintf("%03x%02d", g.IntN(1<<12), i), g.nextNode(&rs.Spec.Template.Spec))
		if i == 0 && ail != nil {
			ail(p)
			healthy--
		}
		g.emit(kube.Pods, p)
	}
	g.budget(namespace, name, replicas, healthy)
}

func (g *generator) budget(namespace, name string, replicas, healthy int32) {
	budget, allowed := kube.MaxUnavailable(namespace, name, "1"), int32(1)
	switch draw, path := g.IntN(100), namespace+"/"+name; {
	case path == Sound:
	case path == Blocked || draw == 0:
		budget, allowed = kube.MinAvailable(namespace, name, "100%"), 0
	case draw == 1:
		budget, allowed = kube.MinAvailable(namespace, name, fmt.Sprint(replicas)), 0
	}
	budget.Status = policyv1.PodDisruptionBudgetStatus{
		ObservedGeneration: 1, ExpectedPods: replicas, CurrentHealthy: healthy, DesiredHealthy: replicas - allowed, DisruptionsAllowed: max(allowed+healthy-replicas, 0),
	}
	g.emit(kube.Budgets, budget)
}

func controlledBy(owner Object) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
}

func (g *generator) template(spec *corev1.PodSpec, own *metav1.LabelSelector) {
	c := &spec.Containers[0]
	memory := fmt.Sprint(128*(1+g.IntN(12)), "Mi")
	c.Resources = corev1.ResourceRequirements{Requests: resources("cpu", fmt.Sprint(50*(1+g.IntN(12)), "m"), "memory", memory), Limits: resources("memory", memory)}
	c.Ports = []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}}
	c.ReadinessProbe = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/readyz", Port: intstr.FromString("http")}}, PeriodSeconds: 10}
	for i := range 4 {
		c.Env = append(c.Env, corev1.EnvVar{Name: fmt.Sprint("SETTING_", i), Value: fmt.Sprintf("%x", g.Uint64())})
	}
	for _, taint := range []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable} {
		spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: taint, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))})
	}
	spec.TopologySpreadConstraints = nil
	switch rule := g.IntN(5); {
	case g.Style == Plain || rule == 0:
	case rule <= 2:
		spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
			RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{LabelSelector: own, TopologyKey: corev1.LabelHostname}},
		}}
	default:
		spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
			{MaxSkew: 1, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: corev1.DoNotSchedule, LabelSelector: own},
		}
	}
}

// What the controller manager and the kubelet own of a pod.
const (
	specFields   = `{"f:metadata":{"f:generateName":{},"f:labels":{".":{},"f:app":{},"f:pod-template-hash":{}},"f:ownerReferences":{}},"f:spec":{"f:containers":{"k:{\"name\":\"app\"}":{".":{},"f:env":{},"f:image":{},"f:imagePullPolicy":{},"f:name":{},"f:ports":{},"f:readinessProbe":{".":{},"f:httpGet":{},"f:periodSeconds":{}},"f:resources":{".":{},"f:limits":{".":{},"f:memory":{}},"f:requests":{".":{},"f:cpu":{},"f:memory":{}}},"f:terminationMessagePath":{},"f:terminationMessagePolicy":{}}},"f:dnsPolicy":{},"f:enableServiceLinks":{},"f:restartPolicy":{},"f:schedulerName":{},"f:securityContext":{},"f:terminationGracePeriodSeconds":{}}}`
	statusFields = `{"f:status":{"f:conditions":{"k:{\"type\":\"ContainersReady\"}":{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}},"k:{\"type\":\"Initialized\"}":{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}},"k:{\"type\":\"Ready\"}":{".":{},"f:lastProbeTime":{},"f:lastTransitionTime":{},"f:status":{},"f:type":{}}},"f:containerStatuses":{},"f:hostIP":{},"f:phase":{},"f:podIP":{},"f:podIPs":{},"f:startTime":{}}}`
)

// pod returns a Ready pod.
func (g *generator) pod(owner Object, template *corev1.PodTemplateSpec, suffix string, node *corev1.Node) *corev1.Pod {
	p := &corev1.Pod{Spec: *template.Spec.DeepCopy(), Status: corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &born, QOSClass: corev1.PodQOSBurstable}}
	p.Namespace, p.GenerateName, p.Name = owner.GetNamespace(), owner.GetName()+"-", owner.GetName()+"-"+suffix
	p.Labels, p.OwnerReferences = maps.Clone(template.Labels), controlledBy(owner)
	for _, fields := range []string{specFields, statusFields} {
		p.ManagedFields = append(p.ManagedFields, metav1.ManagedFieldsEntry{
			Manager: "kube", Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", Time: &born, FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(fields),
		})
	}
	p.Spec.NodeName = node.Name
	g.placed++

	token, c := fmt.Sprintf("kube-api-access-%05x", g.IntN(1<<20)), &p.Spec.Containers[0]
	p.Spec.Volumes = []corev1.Volume{{Name: token, VolumeSource: corev1.VolumeSource{Projected: &corev1.ProjectedVolumeSource{
		Sources: []corev1.VolumeProjection{{ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Path: "token", ExpirationSeconds: new(int64(3607))}}},
	}}}}
	c.VolumeMounts = []corev1.VolumeMount{{Name: token, ReadOnly: true, MountPath: "/var/run/secrets/kubernetes.io/serviceaccount"}}
	for _, condition := range []corev1.PodConditionType{corev1.PodInitialized, corev1.PodReady, corev1.ContainersReady, corev1.PodScheduled} {
		p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: condition, Status: corev1.ConditionTrue, LastTransitionTime: born})
	}
	p.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: c.Name, Image: c.Image, ImageID: c.Image + "@" + g.digest(), ContainerID: "containerd://" + g.digest()[7:], Ready: true,
		State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: born}},
	}}
	return p
}
