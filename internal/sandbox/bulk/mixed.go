package bulk

import (
	"fmt"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// crowded is a namespace that holds half of the workloads.
const crowded = "shared"

// platform emits six DaemonSets, a fail-closed webhook, and four workloads that grow with the cluster.
func (g *generator) platform() {
	g.emit(kube.Namespaces, kube.Namespace("platform"))
	g.namespace(crowded)
	for i := range 6 {
		g.daemonSet(g.deployment("platform", fmt.Sprint("agent-", i), 0))
	}
	policy := g.deployment("platform", "policy", 3)
	g.workload(policy, nil)
	g.service(policy)
	g.emit(kube.Validators, &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "policy"}, Webhooks: []admissionv1.ValidatingWebhook{{
		Name: "pods.example.com", ClientConfig: admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: policy.Namespace, Name: policy.Name}},
		SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create}, Rule: admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"pods"}},
		}},
	}}})
	for i := range 4 {
		g.workload(g.deployment(crowded, fmt.Sprint("frontend-", i), g.Nodes/2), nil)
	}
}

// ration gives a namespace a roomy quota, and defaults.
func (g *generator) ration(namespace string) {
	meta, hard := metav1.ObjectMeta{Namespace: namespace, Name: "default"}, resources("pods", "200k", "requests.cpu", "100k", "limits.memory", "1Pi")
	g.emit(kube.Quotas, &corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: hard}, Status: corev1.ResourceQuotaStatus{Hard: hard}})
	g.emit(kube.LimitRanges, &corev1.LimitRange{ObjectMeta: meta, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
		{Type: corev1.LimitTypeContainer, Default: resources("memory", "256Mi"), DefaultRequest: resources("cpu", "100m", "memory", "256Mi")},
	}}})
}

// anything draws a workload. Half keep to one pool, a tenth are StatefulSets on zonal
// disks, a twentieth are finished Jobs, a third are autoscaled, and one in fifty is ailing.
func (g *generator) anything(namespace, name string, replicas int) {
	if g.IntN(2) == 0 && namespace != "team-000" {
		namespace = crowded
	}
	d := g.deployment(namespace, name, replicas)
	if g.IntN(2) == 0 && replicas < g.Nodes/Pools {
		d.Spec.Template.Spec.NodeSelector = map[string]string{upgrader.LabelPool: PoolName(g.IntN(Pools))}
	}
	g.service(d)
	switch draw := g.IntN(100); {
	case draw < 10:
		g.statefulSet(d)
	case draw < 15:
		g.job(d)
	case draw == 15:
		g.workload(d, g.crash)
	case draw == 16:
		g.workload(d, g.strand)
	case draw < 50:
		g.emit(kube.Autoscalers, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: d.ObjectMeta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: name},
			MinReplicas:    new(int32(2)), MaxReplicas: 40,
		}})
		fallthrough
	default:
		g.workload(d, nil)
	}
}

func (g *generator) service(d *appsv1.Deployment) {
	g.emit(kube.Services, &corev1.Service{ObjectMeta: d.ObjectMeta, Spec: corev1.ServiceSpec{
		Selector: d.Spec.Selector.MatchLabels, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}},
	}})
}

func (g *generator) daemonSet(like *appsv1.Deployment) {
	set := &appsv1.DaemonSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.DaemonSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template}}
	spec := &set.Spec.Template.Spec
	spec.Affinity, spec.TopologySpreadConstraints = nil, nil
	g.emit(kube.DaemonSets, set)
	for i, node := range g.nodes {
		p := g.pod(set, &set.Spec.Template, fmt.Sprintf("%05x", i), node)
		p.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
			NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: in(metav1.ObjectNameField, node.Name)}},
		}}}
		g.emit(kube.Pods, p)
	}
}

func in(key, value string) []corev1.NodeSelectorRequirement {
	return []corev1.NodeSelectorRequirement{{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}}
}

func (g *generator) statefulSet(like *appsv1.Deployment) {
	set := &appsv1.StatefulSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.StatefulSetSpec{Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: like.Spec.Template}}
	g.emit(kube.StatefulSets, set)
	size, once := resources("storage", "8Gi"), []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}
	for i := range *set.Spec.Replicas {
		node := g.nextNode(&set.Spec.Template.Spec)
		p := g.pod(set, &set.Spec.Template, fmt.Sprint(i), node)
		claim := "data-" + p.Name
		p.Labels[appsv1.StatefulSetPodNameLabel] = p.Name
		p.Spec.Volumes = append(p.Spec.Volumes, corev1.Volume{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: claim}}})
		g.emit(kube.Pods, p)
		g.emit(kube.Claims, &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: claim}, Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: once, VolumeName: claim, Resources: corev1.VolumeResourceRequirements{Requests: size},
		}})
		g.emit(kube.Volumes, &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim}, Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: once, NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: in(corev1.LabelTopologyZone, node.Labels[corev1.LabelTopologyZone])}},
			}},
		}})
	}
	g.budget(set.Namespace, set.Name, *set.Spec.Replicas, *set.Spec.Replicas)
}

func (g *generator) job(like *appsv1.Deployment) {
	job := &batchv1.Job{ObjectMeta: like.ObjectMeta, Spec: batchv1.JobSpec{Template: like.Spec.Template}}
	g.emit(kube.Jobs, job)
	p := g.pod(job, &job.Spec.Template, "00000", g.nextNode(&job.Spec.Template.Spec))
	p.Status = corev1.PodStatus{Phase: corev1.PodSucceeded}
	g.emit(kube.Pods, p)
}

func (g *generator) crash(p *corev1.Pod) {
	c := &p.Status.ContainerStatuses[0]
	p.Status.Conditions, c.Ready, c.RestartCount = nil, false, 40
	c.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	g.warn(p, "BackOff", "Back-off restarting failed container")
}

func (g *generator) strand(p *corev1.Pod) {
	message := fmt.Sprintf("0/%[1]d nodes are available: %[1]d Insufficient cpu.", g.Nodes)
	p.Spec.NodeName, p.Spec.Containers[0].Resources.Requests = "", resources("cpu", "32", "memory", "128Mi")
	p.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: message}}}
	g.warn(p, "FailedScheduling", message)
}

func (g *generator) warn(p *corev1.Pod, reason, message string) {
	g.emit(kube.Events, &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name + ".1"}, InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: p.Namespace, Name: p.Name},
		Type: corev1.EventTypeWarning, Reason: reason, Message: message, Count: 40, LastTimestamp: born,
	})
}
