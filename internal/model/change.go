package model

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// ChangeState is where a temporary change stands.
type ChangeState string

// The states of a change.
const (
	ChangeProposed   ChangeState = "proposed"
	ChangeApproved   ChangeState = "approved"
	ChangeApplying   ChangeState = "applying"
	ChangeActive     ChangeState = "active"
	ChangeRestoring  ChangeState = "restoring"
	ChangeRestored   ChangeState = "restored"
	ChangeDenied     ChangeState = "denied"
	ChangeLapsed     ChangeState = "lapsed"
	ChangeSuperseded ChangeState = "superseded"
)

// From applying on, every path leads through restoring: an apply that failed may
// still have landed.
var changeMoves = map[ChangeState][]ChangeState{
	ChangeProposed:  {ChangeApproved, ChangeDenied, ChangeLapsed},
	ChangeApproved:  {ChangeApplying, ChangeLapsed},
	ChangeApplying:  {ChangeActive, ChangeRestoring},
	ChangeActive:    {ChangeRestoring},
	ChangeRestoring: {ChangeRestored, ChangeSuperseded},
}

// Open reports whether anything is left to do.
func (s ChangeState) Open() bool { return len(changeMoves[s]) > 0 }

// Live reports whether the cluster may hold the new values.
func (s ChangeState) Live() bool {
	return s == ChangeApplying || s == ChangeActive || s == ChangeRestoring
}

// Change is a fix plus its approval, expiry and state.
type Change struct {
	ID      string `json:"id"`
	Cluster string `json:"cluster"`
	// Run is empty for a change made on its own.
	Run       string      `json:"run,omitempty"`
	Request   string      `json:"request"`
	Fix       Fix         `json:"fix"`
	Reason    string      `json:"reason"`
	Requester Person      `json:"requester"`
	Owner     Person      `json:"owner"`
	Expires   time.Time   `json:"expires"`
	State     ChangeState `json:"state"`

	ApprovalID string   `json:"approvalId,omitempty"`
	Approvers  []Person `json:"approvers,omitempty"`

	Proposed time.Time `json:"proposed"`
	Applied  time.Time `json:"applied,omitzero"`
	Closed   time.Time `json:"closed,omitzero"`
	// Ending says why the change is being, or was, put back or dropped.
	Ending string `json:"ending,omitempty"`
	// Waiting says what holds up its next move.
	Waiting string `json:"waiting,omitempty"`
}

// Move takes the change to its next state.
func (c *Change) Move(to ChangeState, now time.Time) error {
	if !slices.Contains(changeMoves[c.State], to) {
		return fmt.Errorf("change %s cannot go from %s to %s", c.ID, c.State, to)
	}
	c.State, c.Waiting = to, ""
	if to == ChangeActive {
		c.Applied = now.UTC()
	}
	if !to.Open() {
		c.Closed = now.UTC()
	}
	return nil
}

// Expired reports whether the change's time is up.
func (c Change) Expired(now time.Time) bool { return !now.Before(c.Expires) }

// Terms is a digest of all that an approval binds: the objects and their UIDs,
// the old and new values, and the expiry.
func (c Change) Terms() string {
	patches, _ := json.Marshal(c.Fix.Patches) // Values are JSON by construction.
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s\n%d\n%s", c.Cluster, c.Fix.Kind, c.Expires.Unix(), patches))
	return hex.EncodeToString(sum[:])
}
