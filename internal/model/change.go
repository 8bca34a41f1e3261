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
	// ChangeKept means that the new values stay for good, under an approval of their own.
	ChangeKept ChangeState = "kept"
)

// From applying on, every path leads through restoring: an apply that failed may
// still have landed.
var changeMoves = map[ChangeState][]ChangeState{
	ChangeProposed:  {ChangeApproved, ChangeDenied, ChangeLapsed},
	ChangeApproved:  {ChangeApplying, ChangeLapsed},
	ChangeApplying:  {ChangeActive, ChangeRestoring},
	ChangeActive:    {ChangeRestoring},
	ChangeRestoring: {ChangeRestored, ChangeSuperseded, ChangeKept},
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
	// Run is empty for a change made on its own. During then names the run that was
	// open at the time, with which the change ends.
	Run    string `json:"run,omitempty"`
	During string `json:"during,omitempty"`
	// Request is empty for a change that was adopted from its marker.
	Request   string      `json:"request"`
	Fix       Fix         `json:"fix"`
	Reason    string      `json:"reason"`
	Requester Person      `json:"requester"`
	Owner     Person      `json:"owner"`
	Expires   time.Time   `json:"expires"`
	State     ChangeState `json:"state"`

	ApprovalID string   `json:"approvalId,omitempty"`
	Approvers  []Person `json:"approvers,omitempty"`
	// Amended is the latest approved request for more time, or to keep the change.
	Amended string `json:"amended,omitempty"`
	Keep    bool   `json:"keep,omitempty"`
	// Mark is what the object's marker calls the change.
	Mark string `json:"mark,omitempty"`
	// FieldOwners get their fields back with the restore.
	FieldOwners []FieldOwner `json:"fieldOwners,omitempty"`

	Proposed time.Time `json:"proposed"`
	// Tried is when the apply began. Applied is zero until the new values have been seen.
	Tried   time.Time `json:"tried,omitzero"`
	Applied time.Time `json:"applied,omitzero"`
	// Pushed is when Git was last brought into line, with the change or its undo.
	Pushed time.Time `json:"pushed,omitzero"`
	// Declined is set if the only try at applying it was refused, so that nothing can land late.
	Declined bool `json:"declined,omitempty"`
	// Overrode is set once a restore through Git has also patched the object.
	Overrode bool `json:"overrode,omitempty"`
	// Warned is the expiry of which the owner was last warned.
	Warned time.Time `json:"warned,omitzero"`
	// Ended is when the restore began.
	Ended  time.Time `json:"ended,omitzero"`
	Closed time.Time `json:"closed,omitzero"`
	// Settling is set from the restore until the workload is seen to be sound, or not.
	Settling bool `json:"settling,omitempty"`
	// Outside marks a change that someone reverted or edited behind Sluice's back.
	Outside bool `json:"outside,omitempty"`
	// Ending says why the change is being, or was, put back or dropped.
	Ending string `json:"ending,omitempty"`
	// Waiting says what holds up its next move.
	Waiting string `json:"waiting,omitempty"`
	// Failing is set while that is an error. Parked is set while it is a pool that
	// has halted, which can take until another window.
	Failing bool `json:"failing,omitempty"`
	Parked  bool `json:"parked,omitempty"`
	// Entries counts the audit entries that the change's worker has written.
	Entries int `json:"entries,omitempty"`
	// Alarmed is when the alarm was last raised for a restore that is not done.
	Alarmed time.Time `json:"alarmed,omitzero"`
}

// Patch returns what the change sets. It has exactly one.
func (c Change) Patch() Patch { return c.Fix.Patches[0] }

// Move takes the change to its next state.
func (c *Change) Move(to ChangeState, now time.Time) error {
	if !slices.Contains(changeMoves[c.State], to) {
		return fmt.Errorf("change %s cannot go from %s to %s", c.ID, c.State, to)
	}
	c.State, c.Waiting, c.Failing, c.Parked = to, "", false, false
	switch {
	case to == ChangeApplying:
		c.Tried = now.UTC()
	case to == ChangeActive:
		c.Applied = now.UTC()
	case to == ChangeRestoring:
		c.Ended, c.Pushed = now.UTC(), time.Time{}
	case !to.Open():
		c.Closed = now.UTC()
	}
	return nil
}

// Expired reports whether the change's time is up.
func (c Change) Expired(now time.Time) bool { return !now.Before(c.Expires) }

// RestoreGrace is how long a restore may wait before that is cause for alarm.
const RestoreGrace = 15 * time.Minute

// Overdue reports whether the change should be gone by now, and someone should look.
func (c Change) Overdue(now time.Time) bool {
	if c.State == ChangeRestoring {
		return c.Failing || now.Sub(c.Ended) >= RestoreGrace
	}
	return c.State.Live() && now.Sub(c.Expires) >= time.Minute
}

// Amendable reports whether the change can still be given more time.
func (c Change) Amendable(now time.Time) bool {
	return c.State.Open() && c.State != ChangeRestoring && !c.Expired(now)
}

// Terms is a digest of what an approval binds besides the expiry: the object and its
// UID and selector, the old and new values, and the way that they are set.
func (c Change) Terms() string {
	terms, _ := json.Marshal(Fix{ // Values are JSON by construction.
		Kind: c.Fix.Kind, Patches: c.Fix.Patches, Selector: c.Fix.Selector, Commit: c.Fix.Commit, Hold: c.Fix.Hold,
	})
	sum := sha256.Sum256(fmt.Appendf(nil, "%s\n%s", c.Cluster, terms))
	return hex.EncodeToString(sum[:])
}
