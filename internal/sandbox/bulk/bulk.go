// Package bulk makes large clusters for benchmarks. Its objects have the weight of
// real ones: environments, probes, statuses, old ReplicaSets and field managers.
package bulk

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// Pools is how many pools the nodes are dealt into. Pool names the first.
const (
	Pools = 5
	Pool  = "userpool01"
)

// PoolName names the nth pool, from 0.
func PoolName(nth int) string { return fmt.Sprintf("userpool%02d", nth+1) }

// Every cluster has these two Deployments. The first one's budget allows no disruption.
const (
	Blocked = "team-000/service-0000"
	Sound   = "team-000/service-0001"
)

const podsPerNode = 30

// Object is any API object.
type Object interface {
	runtime.Object
	metav1.Object
}

// Cluster describes a cluster of 30 pods a node. A workload has ten replicas on
// average and one budget, and one budget in fifty allows no disruption.
type Cluster struct {
	Nodes int
	Seed  uint64
	Style Style
}

// Style is what a cluster holds.
type Style int

// The styles, each with all that the one before has.
const (
	// Plain is Deployments that may run anywhere.
	Plain Style = iota
	// Rules gives four workloads in five a required anti-affinity or spread rule.
	Rules
	// Mixed adds what production has besides: see mixed.go.
	Mixed
)

// Sizes lists the clusters that benchmarks run on.
func Sizes(seed uint64) []Cluster {
	return []Cluster{{10, seed, Plain}, {1000, seed, Plain}, {5000, seed, Plain}, {1000, seed, Rules}, {1000, seed, Mixed}, {5000, seed, Mixed}}
}

func (c Cluster) String() string {
	return fmt.Sprint([]string{"plain", "rules", "mixed"}[c.Style], "-", c.Nodes)
}

// generator holds what is shared while one cluster is made.
type generator struct {
	Cluster
	*rand.Rand
	yield func(kube.Resource, Object) bool
	done  bool
	nodes []*corev1.Node
	// placed counts pods, and dealt those that ask for each pool or, under "", for none.
	placed int
	dealt  map[string]int
}

// Objects yields every object. The same Cluster always gives the same ones.
func (c Cluster) Objects() iter.Seq2[kube.Resource, Object] {
	return func(yield func(kube.Resource, Object) bool) {
		g := &generator{Cluster: c, Rand: rand.New(rand.NewPCG(c.Seed, 0)), yield: yield, dealt: map[string]int{}}
		for i := range c.Nodes {
			g.node(i)
		}
		if c.Style == Mixed {
			g.platform()
		}
		namespace := ""
		for i := 0; g.placed < c.Nodes*podsPerNode && !g.done; i++ {
			if i%20 == 0 {
				namespace = fmt.Sprintf("team-%03d", i/20)
				g.namespace(namespace)
			}
			name, replicas := fmt.Sprintf("service-%04d", i), min(2+g.IntN(17), c.Nodes-1, c.Nodes*podsPerNode-g.placed)
			if c.Style == Mixed && i > 1 {
				g.anything(namespace, name, replicas)
			} else {
				g.workload(g.deployment(namespace, name, replicas), nil)
			}
		}
	}
}

// stamp gives o what the API server would.
func (g *generator) stamp(r kube.Resource, o Object) {
	o.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(r.APIVersion, r.Kind))
	o.SetUID(types.UID(fmt.Sprintf("%08x-%04x-4000-8000-%012x", g.Uint32(), g.IntN(1<<16), g.Int64N(1<<48))))
	o.SetCreationTimestamp(born)
	o.SetGeneration(1)
}

// emit hands out a copy, which the caller is free to change.
func (g *generator) emit(r kube.Resource, o Object) {
	g.stamp(r, o)
	g.done = g.done || !g.yield(r, o.DeepCopyObject().(Object))
}

func (g *generator) namespace(name string) {
	if g.emit(kube.Namespaces, kube.Namespace(name)); g.Style == Mixed {
		g.ration(name)
	}
}

func (g *generator) node(i int) {
	n := upgrader.Pool{
		Name: PoolName(i % Pools), Mode: "user", Version: "1.33.4", Image: "AKSUbuntu-2204gen2containerd-202607.09.0",
		Zones: []string{fmt.Sprint("westeurope-", i%3+1)},
	}.Node(i / Pools)
	n.Status.Allocatable = resources("cpu", "16", "memory", "64Gi", "pods", "110")
	n.Status.Capacity = n.Status.Allocatable
	for image := range 20 {
		name := fmt.Sprintf("example.com/service-%04d", image)
		n.Status.Images = append(n.Status.Images, corev1.ContainerImage{Names: []string{name + "@" + g.digest(), name + ":1.4.2"}, SizeBytes: 1 << 27})
	}
	g.nodes = append(g.nodes, n)
	g.emit(kube.Nodes, n)
}

// nextNode deals pods round the nodes that they may run on, and so round the zones.
func (g *generator) nextNode(spec *corev1.PodSpec) *corev1.Node {
	pool, asks := spec.NodeSelector[upgrader.LabelPool]
	turn := g.dealt[pool]
	if g.dealt[pool]++; asks {
		turn = turn*Pools + slices.IndexFunc(g.nodes, func(n *corev1.Node) bool { return n.Labels[upgrader.LabelPool] == pool })
	}
	return g.nodes[turn%len(g.nodes)]
}

func (g *generator) digest() string {
	return fmt.Sprintf("sha256:%016x%016x%016x%016x", g.Uint64(), g.Uint64(), g.Uint64(), g.Uint64())
}
