package runbooks

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// capacity comes before the budgets: a blocked budget may be only the last
// symptom of a node that never became Ready.
func (p *pass) capacity(context.Context) error {
	nodes := p.snap.Pool(p.pool.Name)
	if len(nodes) == 0 && p.pool.Count > 0 {
		return p.wait("The cluster shows no node of pool %s. Check that the kubeconfig points at %s.", p.pool.Name, p.run.Cluster)
	}
	for _, n := range nodes {
		if !n.Ready() && !n.Cordoned() {
			return p.wait("Node %s is not Ready. Restore it first: evicted pods need somewhere to go.", n.Name)
		}
	}
	return p.next(model.StepDiagnose, fmt.Sprintf("%s Ready.", prose.Count(len(nodes), "node")))
}
