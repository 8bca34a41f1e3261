package runbooks

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/capacity"
)

// validate takes the nodes' word for the upgrade, not ARM's. Then the next pool has its turn.
func (p *pass) validate(ctx context.Context) error {
	p.readSignals(ctx)
	switch fault := cmp.Or(p.unsoundNode(), p.unsoundPod(), p.unsoundSignal()); {
	case fault != "" && p.overdue(p.run.Since):
		return p.giveWay("AKS finished, but %s is not sound. %s", p.pool.Name, fault)
	case fault != "":
		return p.wait("%s", fault)
	}
	done := fmt.Sprintf("Pool %s has %s on %s, none cordoned, and no pod is left Pending.",
		p.pool.Name, prose.Count(len(p.nodes()), "Ready node"), cmp.Or(p.run.Operation.Image, p.run.Scope.Version))
	p.run.Done, p.run.Progress.Done, p.run.Progress.Left = append(p.run.Done, p.run.Pool), p.run.Progress.Total, nil
	if len(p.run.Left()) == 0 {
		if len(p.run.Done) > 1 {
			done = fmt.Sprintf("Pools %s are on %s, each validated.", prose.List(p.run.Done, 10), destination(p.run))
		}
		return p.close(model.Decision{Outcome: model.Completed, Reason: done})
	}
	e := p.entry(model.EntryStep, "Pool %s is done and validated. Next is %s.", p.run.Pool, p.run.Left()[0])
	validated := p.entry(model.EntryStep, "%s: %s", p.run.Step, done)
	p.run.Pool, p.run.Operation, p.run.Progress, p.run.Needed = p.run.Left()[0], model.Operation{}, model.Progress{}, nil
	return p.enter(model.StepScope, record(validated), announce(e))
}

func (p *pass) unsoundNode() string {
	nodes, image := p.nodes(), max(p.pool.NodeImage, p.run.Operation.Image) // An image's name ends in its date.
	for _, n := range nodes {
		switch {
		case n.Version() != p.pool.Version || p.run.Operation.Image == "" && n.Version() != p.run.Scope.Version:
			return fmt.Sprintf("Node %s runs %s.", n.Name, n.Version())
		// A security patch adds its date to the name of the image.
		case !strings.HasPrefix(n.Image(), image) && !strings.HasPrefix(image, n.Image()+"-"):
			return fmt.Sprintf("Node %s has image %s.", n.Name, n.Image())
		}
	}
	if left := p.leftovers(); len(left) > 0 {
		return left[0]
	}
	if len(nodes) < p.pool.Count && p.pool.Autoscale == nil && !p.pool.Spot {
		return fmt.Sprintf("Only %d of its %s have joined.", len(nodes), prose.Count(p.pool.Count, "node"))
	}
	return ""
}

// unsoundPod finds a replacement that has not become Ready, accepted outage or not.
func (p *pass) unsoundPod() string {
	for _, c := range p.vigil.Watch.Concerns(p.snap, p.run.Pool, cmp.Or(p.run.Guard.Since, p.run.Opened), nil) {
		if c.Object.Kind == model.KindPod && !c.Unrelated && !c.Within(p.run.Guard.Unwell) {
			return c.Text
		}
	}
	return ""
}

// leftovers lists what an operation has left on the pool for a person to clear.
func (p *pass) leftovers() []string {
	nodes := p.nodes()
	size := p.pool.Count
	// The autoscaler's count moves by itself, and its nodes are no leftovers.
	if p.pool.Autoscale != nil && !p.pool.Halted() || slices.ContainsFunc(nodes[min(size, len(nodes)):], func(n *snapshot.Node) bool { return !p.target().has(n) }) {
		size = len(nodes)
	}
	return capacity.Leftovers(p.pool.Name, size, nodes, p.site.Azure.Flags())
}
