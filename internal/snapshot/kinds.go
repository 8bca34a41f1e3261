package snapshot

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/sluice/sluice/internal/model"
)

// Kind is a kind of object that a snapshot holds, and where the API serves it.
type Kind struct {
	Name, APIVersion, Resource string
	Namespaced                 bool
	// Fields is a field selector for the part of the list that matters.
	Fields string
}

// Kinds is all that a diagnosis reads. Secrets are not among them.
var Kinds = []Kind{
	{Name: model.KindPod, APIVersion: "v1", Resource: "pods", Namespaced: true},
	{Name: model.KindNode, APIVersion: "v1", Resource: "nodes"},
	{Name: "Namespace", APIVersion: "v1", Resource: "namespaces"},
	{Name: model.KindDeployment, APIVersion: "apps/v1", Resource: "deployments", Namespaced: true},
	{Name: model.KindReplicaSet, APIVersion: "apps/v1", Resource: "replicasets", Namespaced: true},
	{Name: model.KindStatefulSet, APIVersion: "apps/v1", Resource: "statefulsets", Namespaced: true},
	{Name: model.KindDaemonSet, APIVersion: "apps/v1", Resource: "daemonsets", Namespaced: true},
	{Name: model.KindJob, APIVersion: "batch/v1", Resource: "jobs", Namespaced: true},
	{Name: model.KindBudget, APIVersion: "policy/v1", Resource: "poddisruptionbudgets", Namespaced: true},
	{Name: model.KindAutoscaler, APIVersion: "autoscaling/v2", Resource: "horizontalpodautoscalers", Namespaced: true},
	{Name: model.KindQuota, APIVersion: "v1", Resource: "resourcequotas", Namespaced: true},
	{Name: "LimitRange", APIVersion: "v1", Resource: "limitranges", Namespaced: true},
	{Name: "PriorityClass", APIVersion: "scheduling.k8s.io/v1", Resource: "priorityclasses"},
	{Name: "PersistentVolume", APIVersion: "v1", Resource: "persistentvolumes"},
	{Name: "PersistentVolumeClaim", APIVersion: "v1", Resource: "persistentvolumeclaims", Namespaced: true},
	{Name: "CSINode", APIVersion: "storage.k8s.io/v1", Resource: "csinodes"},
	{Name: "Service", APIVersion: "v1", Resource: "services", Namespaced: true},
	{Name: "ValidatingWebhookConfiguration", APIVersion: "admissionregistration.k8s.io/v1", Resource: "validatingwebhookconfigurations"},
	{Name: "MutatingWebhookConfiguration", APIVersion: "admissionregistration.k8s.io/v1", Resource: "mutatingwebhookconfigurations"},
	{Name: "Event", APIVersion: "v1", Resource: "events", Namespaced: true, Fields: "type=Warning"},
}

// Scheme knows the Go types of Kinds and of nothing else, which keeps start-up short.
var Scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme,
		policyv1.AddToScheme, autoscalingv2.AddToScheme, schedulingv1.AddToScheme, storagev1.AddToScheme, admissionv1.AddToScheme)
	utilruntime.Must(groups.AddToScheme(s))
	return s
}()
