package snapshot

import (
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object is any API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Trimmer turns objects into items. It is safe for concurrent use.
type Trimmer struct{ commons }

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
	case *appsv1.ReplicaSet:
		if metav1.GetControllerOfNoCopy(o) != nil { // It only links pods to their workload.
			o.Labels, o.Spec, o.Status = nil, appsv1.ReplicaSetSpec{Replicas: o.Spec.Replicas}, appsv1.ReplicaSetStatus{}
		}
	case *corev1.Event:
		trimEvent(o)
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
		o.Spec.PersistentVolumeSource, o.Spec.MountOptions = driverOf(o.Spec.PersistentVolumeSource), nil
	}
	if template := templateOf(o); template != nil {
		template.ObjectMeta = metav1.ObjectMeta{Labels: template.Labels, Annotations: safeAnnotations(template.Annotations)}
		trimSpec(&template.Spec)
	}
	item.object = o
	return item
}

// driverOf keeps only which CSI driver attaches a volume. The rest can name secrets.
func driverOf(source corev1.PersistentVolumeSource) (kept corev1.PersistentVolumeSource) {
	switch {
	case source.CSI != nil:
		kept.CSI = &corev1.CSIPersistentVolumeSource{Driver: source.CSI.Driver}
	case source.AzureDisk != nil: // The old built-in plugin hands over to the driver.
		kept.CSI = &corev1.CSIPersistentVolumeSource{Driver: "disk.csi.azure.com"}
	}
	return kept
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
