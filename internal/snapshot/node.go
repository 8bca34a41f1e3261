package snapshot

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"github.com/sluice/sluice/internal/model"
)

// Node is a node with the pods bound to it.
type Node struct {
	*corev1.Node
	Pods []*Pod
	// Drivers are its storage drivers, each with how many volumes it can attach.
	Drivers []storagev1.CSINodeDriver
}

// Ref names the node.
func (n *Node) Ref() model.Ref { return RefOf(model.KindNode, n) }

// Pool is the node's AKS node pool.
func (n *Node) Pool() string {
	return cmp.Or(n.Labels["kubernetes.azure.com/agentpool"], n.Labels["agentpool"])
}

// Zone is empty for a node outside availability zones.
func (n *Node) Zone() string { return n.Labels[corev1.LabelTopologyZone] }

// Version is the kubelet's, without the leading v.
func (n *Node) Version() string { return strings.TrimPrefix(n.Status.NodeInfo.KubeletVersion, "v") }

// Image is the AKS node image that the node runs.
func (n *Node) Image() string { return n.Labels["kubernetes.azure.com/node-image-version"] }

// Quarantined reports whether AKS gave up draining the node and set it aside.
func (n *Node) Quarantined() bool {
	return n.Labels["kubernetes.azure.com/upgrade-status"] == "Quarantined"
}

// Cordoned reports whether the node takes no new pods.
func (n *Node) Cordoned() bool { return n.Spec.Unschedulable }

// Ready reports the node's Ready condition.
func (n *Node) Ready() bool {
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
