package model

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// Pool is an AKS node pool as Azure reports it.
type Pool struct {
	Name   string `json:"name"`
	System bool   `json:"system,omitempty"`
	Count  int    `json:"count"`
	VMSize string `json:"vmSize"`
	// Version is the one asked for. It says nothing of how far an upgrade got.
	Version   string `json:"version"`
	NodeImage string `json:"nodeImage,omitempty"`
	// State is ARM's provisioningState, a free string.
	State string `json:"state"`
	// Failure is the last operation's error.
	Failure string `json:"failure,omitempty"`
	ETag    string `json:"eTag,omitempty"`

	// MaxSurge and MaxUnavailable are counts or percentages, and may be empty.
	MaxSurge       string `json:"maxSurge,omitempty"`
	MaxUnavailable string `json:"maxUnavailable,omitempty"`
	DrainMinutes   int    `json:"drainMinutes,omitempty"`
	SoakMinutes    int    `json:"soakMinutes,omitempty"`

	// Spot pools get no surge node and no drain.
	Spot bool `json:"spot,omitempty"`
	// Terraform means that the pool's version and settings are changed there, not by Sluice.
	Terraform bool `json:"terraform,omitempty"`

	MaxPods int `json:"maxPods,omitempty"`
	// Subnet and PodSubnet are ARM IDs. Subnet is empty in a network that AKS manages.
	Subnet    string `json:"subnet,omitempty"`
	PodSubnet string `json:"podSubnet,omitempty"`
	// StaticBlocks means that a node takes all its pod addresses when it is made.
	StaticBlocks bool `json:"staticBlocks,omitempty"`

	Zones []string `json:"zones,omitempty"`
	// Labels and Taints are what a new or reimaged node is given.
	Labels map[string]string `json:"labels,omitempty"`
	Taints []string          `json:"taints,omitempty"`
	// Autoscale is nil when the cluster autoscaler leaves the pool alone.
	Autoscale *Autoscale `json:"autoscale,omitempty"`
}

// Autoscale is the range in which the cluster autoscaler keeps a pool.
type Autoscale struct {
	Min int `json:"min"`
	Max int `json:"max"`
}

// Ref names the pool in findings and changes.
func (p Pool) Ref() Ref { return Ref{Kind: KindAgentPool, Name: p.Name} }

// The upgrade settings that a change can set.
const (
	SettingSurge       = "maxSurge"
	SettingUnavailable = "maxUnavailable"
)

func (p *Pool) setting(name string) *string {
	if name == SettingUnavailable {
		return &p.MaxUnavailable
	}
	return &p.MaxSurge
}

// Setting returns one of those settings, by the path of its field in a patch.
func (p Pool) Setting(path ...string) Value {
	if value := *p.setting(path[len(path)-1]); value != "" {
		return Text(value)
	}
	return Absent
}

// With returns the pool with a patch's new settings.
func (p Pool) With(patch Patch) Pool {
	for _, f := range patch.Fields {
		if *p.setting(f.Name()) = ""; f.New != Absent {
			*p.setting(f.Name()) = f.New.String()
		}
	}
	return p
}

// Busy reports whether an operation is running on the pool.
func (p Pool) Busy() bool { return p.State != "Succeeded" && !p.Halted() }

// Halted reports whether the last operation stopped short. Any PUT resumes it.
func (p Pool) Halted() bool { return p.State == "Failed" || p.State == "Canceled" }

// Upgrading reports whether the running operation replaces the pool's nodes.
func (p Pool) Upgrading() bool {
	return p.State == "Upgrading" || p.State == "UpgradingNodeImageVersion"
}

// Surge is how many nodes an upgrade adds to the pool. Unset, AKS takes 10%.
func (p Pool) Surge() int {
	if p.Spot {
		return 0
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(cmp.Or(p.MaxSurge, "10%"))), p.Count, true) // ARM has validated it.
	return min(n, p.Count)
}
