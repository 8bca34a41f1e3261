package aks

import (
	"cmp"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"k8s.io/utils/ptr"

	"github.com/sluice/sluice/internal/model"
)

func (c *Client) poolOf(from armcontainerservice.AgentPool) model.Pool {
	p := value(from.Properties)
	settings := value(p.UpgradeSettings)
	pool := model.Pool{
		Name: value(from.Name), System: value(p.Mode) == armcontainerservice.AgentPoolModeSystem,
		Version: value(p.OrchestratorVersion), NodeImage: value(p.NodeImageVersion),
		State: stateOf(p.ProvisioningState), ETag: value(p.ETag),
		MaxSurge: value(settings.MaxSurge), MaxUnavailable: value(settings.MaxUnavailable),
		DrainMinutes: int(value(settings.DrainTimeoutInMinutes)), SoakMinutes: int(value(settings.NodeSoakDurationInMinutes)),
		Zones: values(p.AvailabilityZones), Taints: values(p.NodeTaints), Labels: map[string]string{},
		Spot: value(p.ScaleSetPriority) == armcontainerservice.ScaleSetPrioritySpot, Terraform: c.terraform(value(from.Name)),
		MaxPods: int(value(p.MaxPods)), Subnet: value(p.VnetSubnetID), PodSubnet: value(p.PodSubnetID),
		StaticBlocks: value(p.PodIPAllocationMode) == armcontainerservice.PodIPAllocationModeStaticBlock,
	}
	// The version asked for may lack its patch, and either may trail the other.
	if current := value(p.CurrentOrchestratorVersion); model.CompareVersions(current, pool.Version) > 0 {
		pool.Version = current
	}
	if pool.Count, pool.VMSize = machines(p); value(value(p.PowerState).Code) == armcontainerservice.CodeStopped {
		pool.Count = 0
	}
	for key, label := range p.NodeLabels {
		pool.Labels[key] = value(label)
	}
	if value(p.EnableAutoScaling) {
		pool.Autoscale = &model.Autoscale{Min: int(value(p.MinCount)), Max: int(value(p.MaxCount))}
	}
	if failure := value(p.Status).ProvisioningError; failure != nil {
		pool.Failure = wordsOf(*failure)
	}
	return pool
}

// machines counts a pool's VMs. A Virtual Machines pool lists them by size, and the commonest stands for all.
func machines(p properties) (count int, size string) {
	var commonest armcontainerservice.VirtualMachineNodes
	for _, group := range values(p.VirtualMachineNodesStatus) {
		if count += int(value(group.Count)); value(group.Count) >= value(commonest.Count) {
			commonest = group
		}
	}
	return cmp.Or(count, int(value(p.Count))), cmp.Or(value(commonest.Size), value(p.VMSize))
}

// stateOf spells a final state one way. Any other spelling would pass for an operation that never ends.
func stateOf(state *string) string {
	final := map[string]string{"succeeded": "Succeeded", "failed": "Failed", "canceled": "Canceled", "cancelled": "Canceled"}
	return cmp.Or(final[strings.ToLower(value(state))], value(state))
}

// wordsOf is all that an error says. The cause is often only in its details.
func wordsOf(e armcontainerservice.ErrorDetail) string {
	words := value(e.Code) + ": " + value(e.Message)
	for _, detail := range values(e.Details) {
		words += " " + wordsOf(detail)
	}
	return words
}

// value reads one of the SDK's optional fields.
func value[T any](p *T) T { return ptr.Deref(p, *new(T)) }

func values[T any](pointers []*T) []T {
	var all []T
	for _, p := range pointers {
		all = append(all, value(p))
	}
	return all
}
