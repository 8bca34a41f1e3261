// Package upgrader upgrades a node pool the way AKS does, through the Kubernetes API.
package upgrader

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// Labels that AKS puts on nodes.
const (
	LabelPool  = "kubernetes.azure.com/agentpool"
	LabelImage = "kubernetes.azure.com/node-image-version"
	// LabelStatus marks a quarantined node.
	LabelStatus = "kubernetes.azure.com/upgrade-status"
)

// Pool is what a pool's new nodes are made from.
type Pool struct {
	Name string
	// Mode is "user" or "system".
	Mode           string
	Version, Image string
	Zones          []string
}

// Node returns the pool's nth node: 4 CPUs, 16Gi and 30 pods, Ready.
func (p Pool) Node(n int) *corev1.Node {
	zone := ""
	if len(p.Zones) > 0 {
		zone = p.Zones[n%len(p.Zones)]
	}
	return p.node(fmt.Sprintf("aks-%s-31415926-vmss%06s", p.Name, strconv.FormatInt(int64(n), 36)), zone)
}

func (p Pool) node(name, zone string) *corev1.Node {
	size := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("16Gi"), "pods": resource.MustParse("30")}
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			"agentpool": p.Name, LabelPool: p.Name, LabelImage: p.Image, "kubernetes.azure.com/mode": p.Mode,
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelInstanceTypeStable: "Standard_D4s_v5",
		}},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size, NodeInfo: corev1.NodeSystemInfo{KubeletVersion: "v" + p.Version},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady"}},
		},
	}
	if zone != "" {
		n.Labels[corev1.LabelTopologyZone], n.Labels["topology.disk.csi.azure.com/zone"] = zone, zone
	}
	return n
}

// Nodes lists the pool's nodes by name.
func (p Pool) Nodes(ctx context.Context, c *kube.Client) ([]*corev1.Node, error) {
	nodes, err := kube.List[*corev1.Node](ctx, c, kube.Nodes, "")
	return slices.DeleteFunc(nodes, func(n *corev1.Node) bool { return n.Labels[LabelPool] != p.Name }), err
}

// Has reports whether the node runs the pool's version and image.
func (p Pool) Has(n *corev1.Node) bool {
	return n.Status.NodeInfo.KubeletVersion == "v"+p.Version && n.Labels[LabelImage] == p.Image
}
