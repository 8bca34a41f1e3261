package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/doctor/autoscaler"
)

// StatusRef names the ConfigMap that holds the cluster autoscaler's status.
var StatusRef = model.Ref{Kind: "ConfigMap", Namespace: "kube-system", Name: "cluster-autoscaler-status"}

const autoscalerLogs = "AKS keeps the autoscaler's logs in Azure Monitor: turn on the diagnostic category cluster-autoscaler, and query AKSControlPlane or AzureDiagnostics."

// scaling is what is known of the cluster autoscaler and the pools that it sizes.
type scaling struct {
	// found is false when there is no ConfigMap, and fault is set when it makes no sense.
	found  bool
	fault  error
	status autoscaler.Status
	pools  []*pool
}

// pool joins a node pool's nodes, its range in Azure and its group in the status.
type pool struct {
	name  string
	nodes []*NodeLoad
	group autoscaler.Group
	// limits is nil if the pool does not autoscale, or if known is false.
	limits *model.Autoscale
	known  bool
	// samples is what onePerZone found.
	samples []*NodeLoad
}

func (p *pool) ref() model.Ref { return model.Ref{Kind: model.KindAgentPool, Name: p.name} }

// size counts the nodes that have been asked for, whether or not they are there yet.
func (p *pool) size() int { return cmp.Or(p.group.Target, len(p.nodes)) }

func (p *pool) resize(lower, upper int) string {
	return fmt.Sprintf("az aks nodepool update -g GROUP --cluster-name CLUSTER -n %s --update-cluster-autoscaler --min-count %d --max-count %d", p.name, lower, upper)
}

func parseStatus(from *corev1.ConfigMap) (autoscaler.Status, error) {
	if from == nil {
		return autoscaler.Status{}, nil
	}
	status, err := autoscaler.Parse(from.Data["status"])
	if status.Time.IsZero() {
		status.Time = autoscaler.ParseTime(from.Annotations["cluster-autoscaler.kubernetes.io/last-updated"])
	}
	return status, err
}

func (e *exam) readScaling() (s scaling) {
	object := cmp.Or(e.Status, e.Snap.AutoscalerStatus)
	s.found = object != nil
	s.status, s.fault = parseStatus(object)
	pools := map[string]*pool{}
	named := func(name string) *pool {
		if pools[name] == nil {
			// A whole status lists every pool that autoscales.
			pools[name] = &pool{name: name, known: s.fault == nil && len(s.status.Groups) > 0}
		}
		return pools[name]
	}
	for _, n := range e.nodes {
		named(n.Pool).nodes = append(named(n.Pool).nodes, n)
	}
	for _, g := range s.status.Groups {
		p := named(g.Pool())
		if p.group, p.known = g, g.Max > 0; p.known {
			p.limits = &model.Autoscale{Min: g.Min, Max: g.Max}
		}
	}
	for _, fromAzure := range e.Pools {
		p := named(fromAzure.Name)
		p.limits, p.known = fromAzure.Autoscale, true
	}
	s.pools = slices.SortedFunc(maps.Values(pools), func(a, b *pool) int { return cmp.Compare(a.name, b.name) })
	return s
}

// onePerZone returns a node to stand for each of the pool's zones.
func (p *pool) onePerZone() []*NodeLoad {
	if p.samples != nil {
		return p.samples
	}
	var nodes []*NodeLoad
	for _, n := range p.nodes {
		// A node in trouble has taints that a new one would not.
		switch i := slices.IndexFunc(nodes, func(o *NodeLoad) bool { return o.node.Zone() == n.node.Zone() }); {
		case i < 0:
			nodes = append(nodes, n)
		case len(n.node.Spec.Taints) < len(nodes[i].node.Spec.Taints):
			nodes[i] = n
		}
	}
	p.samples = nodes
	return nodes
}

func (p *pool) pods() (pods []*snapshot.Pod) {
	for _, n := range p.nodes {
		pods = append(pods, n.node.Pods...)
	}
	return pods
}
