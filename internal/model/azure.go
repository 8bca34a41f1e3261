package model

import "time"

// Why Azure may refuse or fail an upgrade, and what else a run must weigh.
const (
	VCPUQuota          Code = "vcpu-quota"
	SubnetFull         Code = "subnet-full"
	PodRangeFull       Code = "pod-range-full"
	PodLimit           Code = "pod-limit"
	PoolTooLarge       Code = "pool-too-large"
	SizeRestricted     Code = "size-restricted"
	ClusterStopped     Code = "cluster-stopped"
	ForceUpgrade       Code = "force-upgrade"
	TerraformManaged   Code = "terraform-managed"
	SpotPool           Code = "spot-pool"
	NodeNotReady       Code = "node-not-ready"
	NodeQuarantined    Code = "node-quarantined"
	ControlPlaneBehind Code = "control-plane-behind"
	RemovedAPI         Code = "removed-api"
	NotChecked         Code = "not-checked"
	WindowTooShort     Code = "window-too-short"
	SignalUnreadable   Code = "signal-unreadable"
	SluiceMoves        Code = "sluice-moves"
)

// ControlPlane is an AKS cluster as Azure reports it, less its pools.
type ControlPlane struct {
	Name    string `json:"name"`
	Region  string `json:"region"`
	Version string `json:"version"`
	// State is ARM's provisioningState, a free string.
	State   string `json:"state"`
	Stopped bool   `json:"stopped,omitempty"`
	// PodRange is set with kubenet and overlay networks, where each node takes a /24
	// of it and pods take no address from a subnet.
	PodRange string `json:"podRange,omitempty"`
	// OwnCNI means that the cluster brings its own network plugin. AKS then gives pods no addresses.
	OwnCNI bool `json:"ownCNI,omitempty"`
	// AutoUpgrade is the channel on which AKS upgrades the cluster by itself, if any.
	AutoUpgrade string `json:"autoUpgrade,omitempty"`
	// ForcedUntil is when AKS goes back to honouring budgets.
	ForcedUntil time.Time `json:"forcedUntil,omitzero"`
}

// Busy reports whether an operation is running on the cluster. None can start on a pool.
func (c ControlPlane) Busy() bool { return Pool{State: c.State}.Busy() }

// Maintenance is one of AKS's own schedules. It neither gates nor stops Sluice's upgrades.
type Maintenance struct {
	Name string `json:"name"`
	When string `json:"when"`
}
