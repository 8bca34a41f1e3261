package model

import "slices"

// Code names a cause. Codes are stable: configurations and scripts match on them.
type Code string

// Why a drain stops, or passes and takes something down.
const (
	PodsNotReady         Code = "pods-not-ready"
	NoRoom               Code = "no-room"
	TooFewReplicas       Code = "too-few-replicas"
	BudgetTooStrict      Code = "budget-too-strict"
	BudgetsOverlap       Code = "budgets-overlap"
	BudgetCannotSync     Code = "budget-cannot-sync"
	ReplacementRefused   Code = "replacement-refused"
	OperatorManaged      Code = "operator-managed"
	PodNeverLeaves       Code = "pod-never-leaves"
	ReplicasOnOneNode    Code = "replicas-on-one-node"
	BudgetSelectsNothing Code = "budget-selects-nothing"
	Unprotected          Code = "unprotected"
	UnmanagedPod         Code = "unmanaged-pod"
	Preemption           Code = "preemption"
	SlowDrain            Code = "slow-drain"
)

// What the replay cannot answer, and AKS's own check of the budgets.
const (
	MissingData         Code = "missing-data"
	NotModelled         Code = "not-modelled"
	UnsatisfiableBudget Code = "unsatisfiable-budget"
)

// Effect is what a finding does to an upgrade.
type Effect string

// The effects, worst first.
const (
	Blocks   Effect = "blocks"
	MayBlock Effect = "may-block"
	Outage   Effect = "outage"
	Slows    Effect = "slows"
	Advice   Effect = "advice"
)

// Rank is 0 for the worst effect.
func (e Effect) Rank() int {
	return slices.Index([]Effect{Blocks, MayBlock, Outage, Slows, Advice}, e)
}

// Finding is one diagnosed cause.
type Finding struct {
	Code   Code   `json:"code"`
	Effect Effect `json:"effect"`
	Object Ref    `json:"object"`
	// Summary gives the cause and the numbers that prove it.
	Summary string `json:"summary"`
	// Do and Avoid are the right move and the tempting wrong one.
	Do    string `json:"do,omitempty"`
	Avoid string `json:"avoid,omitempty"`
	// Command is the next thing to type in a shell.
	Command string `json:"command,omitempty"`
}

// Name identifies the finding from one diagnosis to the next. An approver
// accepts a finding by this name.
func (f Finding) Name() string { return string(f.Code) + " " + f.Object.String() }

// Compare orders findings worst first.
func (f Finding) Compare(o Finding) int {
	if d := f.Effect.Rank() - o.Effect.Rank(); d != 0 {
		return d
	}
	return f.Object.Compare(o.Object)
}
