package model

import "time"

// Amount is CPU in millicores and memory in bytes.
type Amount struct {
	CPU    int64 `json:"cpuMillis"`
	Memory int64 `json:"memoryBytes"`
}

// Plus adds two amounts.
func (a Amount) Plus(b Amount) Amount { return Amount{a.CPU + b.CPU, a.Memory + b.Memory} }

// Use is what nodes and containers use now, as the metrics API has it.
type Use struct {
	Nodes map[string]Amount
	Pods  map[Ref][]ContainerUse
}

// ContainerUse is what one container of a pod uses.
type ContainerUse struct {
	Name string
	Amount
}

// Container names one container of a pod.
type Container struct {
	Pod  Ref
	Name string
}

// History is what a container has used over time. Its pod may be gone.
type History struct {
	// Since is how long ago the measurements start.
	Since time.Duration
	// CPU is the 95th percentile in millicores. Steady and Peak are the median and
	// the largest working set in bytes.
	CPU, Steady, Peak int64
}

// AutoscalerProfile holds the cluster autoscaler's settings that keep a node.
type AutoscalerProfile struct {
	// Threshold is the share of allocatable below which requests leave a node idle.
	Threshold                         float64
	Unneeded, DelayAfterAdd           time.Duration
	KeepsLocalStorage, KeepsSystemPod bool
}

// DefaultAutoscalerProfile is what AKS uses unless told otherwise.
var DefaultAutoscalerProfile = AutoscalerProfile{Threshold: 0.5, Unneeded: 10 * time.Minute, DelayAfterAdd: 10 * time.Minute, KeepsSystemPod: true}
