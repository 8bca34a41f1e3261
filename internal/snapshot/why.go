package snapshot

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/prose"
)

// Why is the kubelet's account of the node's Ready condition, in brackets, or "".
func (n *Node) Why() string {
	for _, c := range n.Status.Conditions {
		if c.Type == corev1.NodeReady && c.Message != "" {
			return " (" + prose.Clip(c.Message, 160) + ")"
		}
	}
	return ""
}
