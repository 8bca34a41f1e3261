package runbooks

import (
	"context"
	"fmt"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// validate takes the nodes' word for the upgrade, not ARM's.
func (p *pass) validate(context.Context) error {
	faults := p.leftovers()
	for _, n := range p.snap.Pool(p.pool.Name) {
		if n.Version() != p.run.Scope.Version {
			faults = append(faults, fmt.Sprintf("Node %s runs %s.", n.Name, n.Version()))
		}
	}
	for _, pod := range p.snap.Pods {
		if pod.Node == "" && !pod.Finished() && pod.Created.After(p.run.Opened) {
			faults = append(faults, fmt.Sprintf("Pod %s is Pending.", pod.Ref().Path()))
		}
	}
	switch {
	case len(faults) == 0:
		return p.close(model.Decision{Outcome: model.Completed, Reason: fmt.Sprintf("Pool %s has %s on %s, none cordoned, and no pod is left Pending.",
			p.pool.Name, prose.Count(len(p.snap.Pool(p.pool.Name)), "Ready node"), p.run.Scope.Version)})
	case p.overdue(p.run.Since):
		return p.close(model.Decision{Outcome: model.Deferred, Reason: "AKS finished, but the pool is not sound. " + faults[0]})
	}
	return p.wait("%s", faults[0])
}

// leftovers lists what an operation has left on the pool for a person to clear.
func (p *pass) leftovers() []string {
	var left []string
	for _, n := range p.snap.Pool(p.pool.Name) {
		switch {
		case n.Cordoned():
			left = append(left, fmt.Sprintf("Node %s is still cordoned: kubectl uncordon %[1]s", n.Name))
		case !n.Ready():
			left = append(left, fmt.Sprintf("Node %s is not Ready.", n.Name))
		}
	}
	return left
}
