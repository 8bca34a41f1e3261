package snapshot

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Operator names the controller that owns an object and would undo any edit to
// it, or returns "". Such an object is never changed.
func Operator(o metav1.Object) string {
	labels := o.GetLabels()
	switch {
	case labels["addonmanager.kubernetes.io/mode"] == "Reconcile", strings.EqualFold(labels["kubernetes.azure.com/managedby"], "aks"):
		return "AKS"
	case o.GetAnnotations()["ownedBy"] == "EvictionAutoScaler":
		return "AKS's eviction autoscaler"
	}
	if owners := o.GetOwnerReferences(); len(owners) > 0 {
		return owners[0].Kind + " " + owners[0].Name
	}
	return ""
}
