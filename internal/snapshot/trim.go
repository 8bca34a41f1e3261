package snapshot

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/component-helpers/resource"
)

// Object is any API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Item is one object, trimmed to what a snapshot keeps. Items never change, so a
// watch can hold them and build many snapshots from them.
type Item struct {
	Namespace, Name string

	pod    *Pod
	object Object
}

func (i Item) compare(o Item) int {
	if i.Namespace != o.Namespace {
		return cmp.Compare(i.Namespace, o.Namespace)
	}
	return cmp.Compare(i.Name, o.Name)
}

// Trimmer turns objects into items. It is safe for concurrent use.
type Trimmer struct {
	mu     sync.Mutex
	shapes map[string]*Shape
}

// Trim takes ownership of o, and cuts it down.
func (t *Trimmer) Trim(o Object) Item {
	o.SetManagedFields(nil)
	o.SetAnnotations(safeAnnotations(o.GetAnnotations()))
	item := Item{Namespace: o.GetNamespace(), Name: o.GetName()}
	switch o := o.(type) {
	case *corev1.Pod:
		item.pod = t.pod(o)
		return item
	case *corev1.Node:
		o.Status.Images, o.Status.VolumesAttached, o.Status.VolumesInUse = nil, nil, nil
	case *appsv1.StatefulSet:
		for i, claim := range o.Spec.VolumeClaimTemplates {
			o.Spec.VolumeClaimTemplates[i].ObjectMeta = metav1.ObjectMeta{Name: claim.Name}
		}
	case *corev1.ConfigMap:
		if o.BinaryData = nil; o.Namespace != metav1.NamespaceSystem || o.Name != "cluster-autoscaler-status" {
			o.Data = nil
		}
	case *admissionv1.ValidatingWebhookConfiguration:
		for i, hook := range o.Webhooks {
			o.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{Service: hook.ClientConfig.Service}
		}
	case *admissionv1.MutatingWebhookConfiguration:
		for i, hook := range o.Webhooks {
			o.Webhooks[i].ClientConfig = admissionv1.WebhookClientConfig{Service: hook.ClientConfig.Service}
		}
	case *corev1.PersistentVolume:
		o.Spec.PersistentVolumeSource, o.Spec.MountOptions = corev1.PersistentVolumeSource{}, nil
	}
	if template := templateOf(o); template != nil {
		template.ObjectMeta = metav1.ObjectMeta{Labels: template.Labels, Annotations: safeAnnotations(template.Annotations)}
		trimSpec(&template.Spec)
	}
	item.object = o
	return item
}

func templateOf(o Object) *corev1.PodTemplateSpec {
	switch o := o.(type) {
	case *appsv1.Deployment:
		return &o.Spec.Template
	case *appsv1.ReplicaSet:
		return &o.Spec.Template
	case *appsv1.StatefulSet:
		return &o.Spec.Template
	case *appsv1.DaemonSet:
		return &o.Spec.Template
	case *batchv1.Job:
		return &o.Spec.Template
	}
	return nil
}

// Annotations can hold anything, a whole manifest included, so only those that
// Sluice reads are kept.
var knownAnnotations = []string{
	"sluice/", corev1.MirrorPodAnnotationKey, "deployment.kubernetes.io/revision", "kubectl.kubernetes.io/default-container",
	"cluster-autoscaler.kubernetes.io/", "autoscaling.keda.sh/", "argocd.argoproj.io/tracking-id",
	"kustomize.toolkit.fluxcd.io/reconcile", "helm.toolkit.fluxcd.io/driftDetection",
	"ownedBy", "evictionSurgeReplicas", "eviction-autoscaler.azure.com/",
}

func safeAnnotations(all map[string]string) map[string]string {
	maps.DeleteFunc(all, func(key, _ string) bool {
		return !slices.ContainsFunc(knownAnnotations, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
	})
	if len(all) == 0 {
		return nil
	}
	return all
}

func (t *Trimmer) pod(o *corev1.Pod) *Pod {
	p := &Pod{
		Namespace: o.Namespace, Name: o.Name, UID: o.UID, Node: o.Spec.NodeName,
		Labels: o.Labels, Annotations: o.Annotations, Finalizers: o.Finalizers,
		Controller: metav1.GetControllerOf(o), Created: o.CreationTimestamp.Time, Phase: o.Status.Phase,
	}
	if o.DeletionTimestamp != nil {
		p.Deleted = o.DeletionTimestamp.Time
	}
	for _, c := range o.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			p.Ready = c.Status == corev1.ConditionTrue
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			p.Unschedulable = c.Message
		}
	}
	for _, c := range slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses) {
		if !c.Ready || c.RestartCount > 0 {
			p.Troubled = append(p.Troubled, trimStatus(c))
		}
	}
	p.Shape = t.shape(o)
	return p
}

func (t *Trimmer) shape(o *corev1.Pod) *Shape {
	o.Spec.NodeName, o.Spec.Hostname = "", ""
	trimSpec(&o.Spec)
	key, _ := o.Spec.Marshal() // Generated code, with no way to fail.
	t.mu.Lock()
	defer t.mu.Unlock()
	shape, known := t.shapes[string(key)]
	if !known {
		shape = &Shape{Spec: o.Spec, Requests: resource.PodRequests(o, resource.PodResourcesOptions{})}
		if t.shapes == nil {
			t.shapes = map[string]*Shape{}
		}
		t.shapes[string(key)] = shape
	}
	return shape
}

// trimSpec keeps what bears on admission, scheduling and eviction. Containers and
// volumes are rebuilt from a list of fields, so a new place for secrets stays out.
func trimSpec(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			kept := corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
			kept.Ports = slices.DeleteFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort == 0 && !spec.HostNetwork })
			if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
				kept.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: sleepOf(c.Lifecycle.PreStop)}}
			}
			containers[i] = kept
		}
	}
	volumes := spec.Volumes
	spec.Volumes = nil
	for _, v := range volumes {
		if kept := (corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim, EmptyDir: v.EmptyDir, HostPath: v.HostPath}); kept != (corev1.VolumeSource{}) {
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: v.Name, VolumeSource: kept})
		}
	}
	spec.EphemeralContainers, spec.SecurityContext, spec.ImagePullSecrets = nil, nil, nil
}

var sleepCommand = regexp.MustCompile(`\bsleep (\d{1,5})\b`)

// sleepOf keeps how long a hook sleeps, which is all that most do, and not its command.
func sleepOf(hook *corev1.LifecycleHandler) *corev1.SleepAction {
	if hook.Exec != nil {
		if match := sleepCommand.FindStringSubmatch(strings.Join(hook.Exec.Command, " ")); match != nil {
			seconds, _ := strconv.ParseInt(match[1], 10, 64) // Five digits at most.
			return &corev1.SleepAction{Seconds: seconds}
		}
	}
	return hook.Sleep
}

// trimStatus drops the messages that can quote a command line or a log.
func trimStatus(c corev1.ContainerStatus) corev1.ContainerStatus {
	kept := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: c.Ready, RestartCount: c.RestartCount}
	if w := c.State.Waiting; w != nil {
		kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: w.Reason}
		if w.Reason == "CreateContainerConfigError" { // Names the missing Secret or ConfigMap.
			kept.State.Waiting.Message = w.Message
		}
	}
	if t := c.LastTerminationState.Terminated; t != nil {
		kept.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: t.Reason, ExitCode: t.ExitCode}
	}
	return kept
}
