package capacity

import (
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

const unquarantine = "kubectl label node %s kubernetes.azure.com/upgrade-status-"

// Nodes lists what the pool's nodes hold against an upgrade. done names those on
// the target. A node made after young is still starting, and is passed over.
func Nodes(pool model.Pool, nodes []*snapshot.Node, done map[string]bool, young time.Time) (found []model.Finding) {
	if pool.Spot {
		found = append(found, finding(model.SpotPool, model.Outage, pool, "Keep replicas that must stay up on another pool.",
			"AKS gives a spot pool no surge node and no drain. Its pods go down with their nodes, whatever their budgets say."))
	}
	if pool.Terraform && !pool.Upgrading() {
		found = append(found, finding(model.TerraformManaged, model.Advice, pool, "Have the new orchestrator_version ready to merge in the window.",
			"Terraform manages the pool, so Sluice makes the room and leaves the version to it."))
	}
	for _, n := range nodes {
		f := model.Finding{Object: n.Ref(), Effect: model.Blocks}
		switch {
		case n.Quarantined() && !pool.Busy():
			f.Code, f.Command = model.NodeQuarantined, fmt.Sprintf(unquarantine, n.Name)
			f.Summary, f.Do = "AKS gave up draining it, and skips it while it has the label.", "Remove the label."
		case n.Ready() || n.Cordoned() || n.CreationTimestamp.After(young):
			continue
		case done[n.Name]:
			f.Code, f.Command = model.NodeNotReady, "kubectl describe node "+n.Name
			f.Summary = fmt.Sprintf("This new node is not Ready%s, so evicted pods have nowhere to go.", n.Why())
			f.Do, f.Avoid = "Check its network plugin, its route to the API server and its egress.", "Relaxing a budget would only take pods down."
		default:
			f.Code, f.Effect, f.Command = model.NodeNotReady, model.MayBlock, "kubectl describe node "+n.Name
			f.Summary, f.Do = fmt.Sprintf("It is not Ready%s, and pods cannot finish terminating on a dead node.", n.Why()), "Repair or remove it first."
		}
		found = append(found, f)
	}
	return append(found, podLimit(pool, nodes)...)
}

// podLimit warns when maxPods leaves no slot for an extra replica or a rollout.
// Whether the drain itself fits is for the forecast to say.
func podLimit(pool model.Pool, nodes []*snapshot.Node) []model.Finding {
	pods, slots := 0, len(nodes)*pool.MaxPods
	for _, n := range nodes {
		pods += len(slices.DeleteFunc(slices.Clone(n.Pods), (*snapshot.Pod).Finished))
	}
	if slots == 0 || pods*100 < slots*95 {
		return nil
	}
	return []model.Finding{finding(model.PodLimit, model.Slows, pool, "Add a node before the window. maxPods cannot be changed on a pool.",
		"%d of the pool's %d pod slots are taken, at maxPods %d.", pods, slots, pool.MaxPods)}
}

// Leftovers says what an operation has left on a pool of that size, and how to clear
// it. flags name the cluster to az.
func Leftovers(pool string, size int, nodes []*snapshot.Node, flags string) (left []string) {
	for _, n := range nodes {
		if n.Quarantined() {
			size++ // AKS keeps a surge node in its place.
		}
	}
	for i, n := range nodes {
		switch {
		case n.Quarantined():
			left = append(left, fmt.Sprintf("Node %s is quarantined. Before you resume: "+unquarantine, n.Name, n.Name))
		// Scale sets number their machines, so the surge nodes sort last.
		case i >= size:
			left = append(left, fmt.Sprintf("The pool has %d nodes, not %d: %s looks like a leftover surge node. Resume the upgrade, or drain it and run: "+
				"az aks nodepool delete-machines %s --name %s --machine-names %[3]s", len(nodes), size, n.Name, flags, pool))
		case n.Cordoned():
			left = append(left, fmt.Sprintf("Node %s is still cordoned: kubectl uncordon %[1]s", n.Name))
		case !n.Ready():
			left = append(left, fmt.Sprintf("Node %s is not Ready%s.", n.Name, n.Why()))
		}
	}
	return left
}
