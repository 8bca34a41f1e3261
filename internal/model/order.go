package model

import "time"

// OrderKind is what an order asks for.
type OrderKind string

// Orders for a run, then orders for a change.
const (
	OrderStop    OrderKind = "stop"
	OrderDefer   OrderKind = "defer"
	OrderApply   OrderKind = "apply"
	OrderRestore OrderKind = "restore"
	// OrderAmend points to an approved request for more time, or to keep the change.
	OrderAmend OrderKind = "amend"
)

// Order is intent. A run or a change is written by its own worker alone; anyone
// else leaves it an order.
type Order struct {
	Kind   OrderKind `json:"kind"`
	By     Person    `json:"by"`
	Reason string    `json:"reason,omitempty"`
	At     time.Time `json:"at"`
	// MarkedOnly has a restore leave alone an object that has lost its marker.
	MarkedOnly bool `json:"markedOnly,omitempty"`
	// Request is set on OrderAmend.
	Request string `json:"request,omitempty"`
}
