package forecast

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/snapshot"
)

// hostID indexes fleet.hosts.
type hostID int32

const nowhere hostID = -1

// host is a node that exists at some time in the upgrade. A reimaged node is a new
// host under the old name.
type host struct {
	// node has the cordon's taint taken out, since a replay cordons for itself.
	node *corev1.Node
	// like is the snapshot's node that it is, or whose size and DaemonSet pods it will have.
	like *snapshot.Node
	// kind is shared by hosts that differ in name alone.
	kind int
	// share turns CPU and memory into a share of the host's.
	share [2]float32
}

// fleet is every host, with what has been worked out about groups of them.
type fleet struct {
	hosts  []host
	byName map[string]hostID
	// samples holds one host of each kind.
	samples []hostID
	kinds   map[uint64]int
	seed    maphash.Seed

	sets       map[string]*hostSet
	topologies map[string]*topology
	reaches    map[string]*reach
}

// nodeStartup is how long a new node may take to turn Ready.
const nodeStartup = 10 * time.Minute

func (c *Cluster) addNodes(u Upgrade) {
	c.fleet = fleet{
		byName: map[string]hostID{}, kinds: map[uint64]int{}, seed: maphash.MakeSeed(),
		sets: map[string]*hostSet{}, topologies: map[string]*topology{}, reaches: map[string]*reach{},
	}
	for _, n := range c.Snap.Nodes {
		node := *n.Node
		joining := u.Done[n.Name] && c.Snap.Taken.Sub(n.CreationTimestamp.Time) < nodeStartup
		node.Spec.Taints = slices.DeleteFunc(slices.Clone(n.Spec.Taints), func(t corev1.Taint) bool {
			return t.Key == corev1.TaintNodeUnschedulable || joining && transient(t)
		})
		if !n.Ready() && !joining {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule})
		}
		c.byName[n.Name] = c.addHost(&node, n)
	}
}

// transient reports whether a taint tells of a node's condition, and so is not on its successor.
func transient(t corev1.Taint) bool {
	return strings.HasPrefix(t.Key, "node.kubernetes.io/") || strings.HasPrefix(t.Key, "node.cloudprovider.kubernetes.io/") ||
		strings.HasSuffix(t.Key, "ClusterAutoscaler")
}

func (f *fleet) addHost(n *corev1.Node, like *snapshot.Node) hostID {
	var traits uint64 // A sum, so that the order of labels does not matter.
	for key, value := range n.Labels {
		if key != corev1.LabelHostname {
			traits += maphash.Comparable(f.seed, [2]string{key, value})
		}
	}
	for _, t := range n.Spec.Taints {
		traits += maphash.Comparable(f.seed, [3]string{t.Key, t.Value, string(t.Effect)})
	}
	id, kind := hostID(len(f.hosts)), number(f.kinds, traits)
	if kind == len(f.samples) {
		f.samples = append(f.samples, id)
	}
	size := like.Status.Allocatable
	f.hosts = append(f.hosts, host{node: n, like: like, kind: kind, share: [2]float32{
		1 / float32(max(size.Cpu().MilliValue(), 1)), 1 / float32(max(size.Memory().Value(), 1)),
	}})
	return id
}

// number gives each distinct key the next number.
func number[K comparable](numbers map[K]int, key K) int {
	return cached(numbers, key, func() int { return len(numbers) })
}

func cached[K comparable, V any](cache map[K]V, key K, build func() V) V {
	v, known := cache[key]
	if !known {
		v = build()
		cache[key] = v
	}
	return v
}

// hostSet is some of the hosts. Equal sets are shared.
type hostSet struct {
	hosts []hostID
	has   []bool
	// domains groups the hosts by topology.
	domains map[*topology][][]hostID
}

// hostsWhere asks about one host of each kind or, if names matter, about each host.
func (f *fleet) hostsWhere(byName bool, admits func(hostID) bool) *hostSet {
	var answers []byte
	if byName {
		for h := range f.hosts {
			answers = append(answers, byte(one(admits(hostID(h)))))
		}
	} else {
		for _, h := range f.samples {
			answers = append(answers, byte(one(admits(h))))
		}
	}
	// The two forms of key are as long only when each host is its own kind, and then mean the same.
	return cached(f.sets, string(answers), func() *hostSet {
		set := &hostSet{has: make([]bool, len(f.hosts)), domains: map[*topology][][]hostID{}}
		for h, host := range f.hosts {
			if byName && answers[h] == 1 || !byName && answers[host.kind] == 1 {
				set.hosts, set.has[h] = append(set.hosts, hostID(h)), true
			}
		}
		return set
	})
}

// topology numbers the values of one node label.
type topology struct {
	// domain is by host, and is -1 for a host without the label.
	domain  []int32
	domains int
}

func (f *fleet) topology(key string) *topology {
	return cached(f.topologies, key, func() *topology {
		t, values := &topology{domain: make([]int32, len(f.hosts))}, map[string]int{}
		for h, host := range f.hosts {
			t.domain[h] = -1
			if value, set := host.node.Labels[key]; set {
				t.domain[h] = int32(number(values, value))
			}
		}
		t.domains = len(values)
		return t
	})
}

// by groups the set's hosts into the domains that they are in.
func (s *hostSet) by(t *topology) [][]hostID {
	return cached(s.domains, t, func() [][]hostID {
		groups := make([][]hostID, t.domains)
		for _, h := range s.hosts {
			if d := t.domain[h]; d >= 0 {
				groups[d] = append(groups[d], h)
			}
		}
		return slices.DeleteFunc(groups, func(g []hostID) bool { return g == nil })
	})
}
