package forecast

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/snapshot"
)

// rollout is the hosts that the upgrade takes away and brings.
type rollout struct {
	// old is still to be drained, and its first begun are cordoned for that already.
	old   []hostID
	begun int
	// reimaged gives each old host's successor.
	reimaged map[hostID]hostID
	// away is being reimaged now, and surged is the surge nodes that exist.
	away, surged []hostID
	// surge holds, for each zone, the surge nodes that may be added there.
	surge [][]hostID

	maxSurge, maxUnavailable int
	// spot nodes are replaced without a drain.
	spot bool
	// underway reports whether the upgrade has visibly begun.
	underway bool
}

func (c *Cluster) planRollout(u Upgrade) {
	c.rollout = rollout{reimaged: map[hostID]hostID{}, maxSurge: u.Surge, maxUnavailable: u.Unavailable}
	nodes := c.Snap.Pool(u.Pool.Name)
	if u.Pool.Name == "" || len(nodes) == 0 {
		return
	}
	if c.spot = Spot(nodes); c.spot {
		c.maxSurge, c.maxUnavailable = 0, u.Surge+u.Unavailable
	}
	c.underway = u.Running() || len(u.Done) > 0 || slices.ContainsFunc(nodes, (*snapshot.Node).Cordoned)
	image := imageOf(u, nodes)
	add := func(like *snapshot.Node, name, zone string) hostID {
		return c.addHost(image.node(like, name, zone), like)
	}
	for _, n := range nodes {
		if u.Done[n.Name] {
			continue
		}
		h, at := c.byName[n.Name], len(c.old)
		if n.Cordoned() && (u.Running() || len(u.Done) > 0) {
			at = c.begun
			c.begun++
		}
		c.old, c.reimaged[h] = slices.Insert(c.old, at, h), add(n, n.Name, n.Zone())
	}

	own := nodes[:len(nodes)-surgeNodes(u, nodes)]
	for _, n := range nodes[len(own):] {
		c.surged = append(c.surged, c.byName[n.Name])
	}
	zones, size := zonesOf(u, nodes), map[string]int{}
	like := func(zone string) *snapshot.Node {
		return nodes[max(slices.IndexFunc(nodes, func(n *snapshot.Node) bool { return n.Zone() == zone }), 0)]
	}
	for _, n := range own {
		size[n.Zone()]++
	}
	// A node that is away comes back to its zone, which is taken to be the smallest.
	for i := len(own); i < u.Pool.Count && u.Running(); i++ {
		zone := slices.MinFunc(zones, func(a, b string) int { return size[a] - size[b] })
		size[zone]++
		c.away = append(c.away, add(like(zone), fmt.Sprint("reimaged-", len(c.away)+1), zone))
	}
	for _, zone := range zones {
		var hosts []hostID
		for i := len(c.surged); i < min(max(c.maxSurge, 1), len(c.old)); i++ {
			hosts = append(hosts, add(like(zone), fmt.Sprint("surge-", i+1), zone))
		}
		c.surge = append(c.surge, hosts)
	}
}

// Spot reports whether a pool's nodes are Spot VMs.
func Spot(nodes []*snapshot.Node) bool {
	return len(nodes) > 0 && cmp.Or(nodes[0].Labels["kubernetes.azure.com/priority"], nodes[0].Labels["kubernetes.azure.com/scalesetpriority"]) == "spot"
}

// surgeNodes counts the surge nodes at the end of the list. No label marks them, but
// a scale set names its newest VMs last.
func surgeNodes(u Upgrade, nodes []*snapshot.Node) int {
	if u.Pool.Count == 0 {
		return 0
	}
	trailing, extra := 0, max(len(nodes)-u.Pool.Count, 0)
	for trailing < len(nodes) && u.Done[nodes[len(nodes)-1-trailing].Name] {
		trailing++
	}
	// While nodes are away the count hides surge nodes. They joined before any node was reimaged.
	if n := min(trailing, u.Surge, u.Pool.Count); u.Running() && n > extra {
		first := nodes[len(nodes)-n]
		if !slices.ContainsFunc(nodes[:len(nodes)-n], func(o *snapshot.Node) bool {
			return u.Done[o.Name] && o.CreationTimestamp.Before(&first.CreationTimestamp)
		}) {
			return n
		}
	}
	return min(trailing, extra)
}

// zonesOf lists the zones as node labels spell them. Azure says "2" for "westeurope-2".
func zonesOf(u Upgrade, nodes []*snapshot.Node) []string {
	var zones []string
	for _, n := range nodes {
		zones = append(zones, n.Zone())
	}
	if cut := strings.LastIndex(zones[0], "-") + 1; cut > 0 {
		for _, zone := range u.Pool.Zones {
			zones = append(zones, zones[0][:cut]+zone[strings.LastIndex(zone, "-")+1:])
		}
	}
	slices.Sort(zones)
	return slices.Compact(zones)
}

// image is the labels and taints that the pool itself gives a node.
type image struct {
	labels map[string]string
	taints []corev1.Taint
}

// imageOf takes Azure's word. Without that, what every node has is taken to be the pool's.
func imageOf(u Upgrade, nodes []*snapshot.Node) image {
	img := image{labels: map[string]string{}, taints: slices.Clone(nodes[0].Spec.Taints)}
	fromAzure := u.Pool.State != ""
	if !fromAzure {
		maps.Copy(img.labels, nodes[0].Labels)
	}
	for _, n := range nodes {
		maps.DeleteFunc(img.labels, func(key, value string) bool { return n.Labels[key] != value })
		img.taints = slices.DeleteFunc(img.taints, func(t corev1.Taint) bool {
			return transient(t) || fromAzure && !automatic(t.Key) || !slices.ContainsFunc(n.Spec.Taints, func(o corev1.Taint) bool { return t.MatchTaint(&o) })
		})
	}
	maps.Copy(img.labels, u.Pool.Labels)
	for _, text := range u.Pool.Taints {
		pair, effect, _ := strings.Cut(text, ":")
		key, value, _ := strings.Cut(pair, "=")
		img.taints = append(img.taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)})
	}
	return img
}

// automatic reports whether the kubelet, Azure or a node agent sets a label or taint.
func automatic(key string) bool {
	domain, _, qualified := strings.Cut(key, "/")
	if !qualified {
		return slices.Contains([]string{"agentpool", "storageprofile", "storagetier", "accelerator"}, key)
	}
	if domain == "node-role.kubernetes.io" || strings.HasSuffix(domain, "node-restriction.kubernetes.io") {
		return false
	}
	return strings.HasPrefix(domain, "topology.") || slices.ContainsFunc([]string{".kubernetes.io", ".k8s.io", ".azure.com", ".nvidia.com"},
		func(suffix string) bool { return strings.HasSuffix("."+domain, suffix) })
}

// node returns a fresh node with the automatic labels of another.
func (img image) node(like *snapshot.Node, name, zone string) *corev1.Node {
	n := &corev1.Node{Spec: corev1.NodeSpec{Taints: img.taints}}
	n.Name, n.Labels = name, maps.Clone(img.labels)
	for key, value := range like.Labels {
		switch {
		case !automatic(key):
		case key == corev1.LabelHostname && name != like.Name:
			n.Labels[key] = name
		case strings.HasSuffix(key, "/zone") && value == like.Zone():
			n.Labels[key] = zone
		default:
			n.Labels[key] = value
		}
	}
	return n
}

// Draining lists the snapshot's nodes that the upgrade has yet to drain.
func (c *Cluster) Draining() (nodes []*snapshot.Node) {
	for _, h := range slices.Concat(c.old, c.surged) {
		nodes = append(nodes, c.Snap.Nodes[h])
	}
	return nodes
}
