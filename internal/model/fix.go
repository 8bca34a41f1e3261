package model

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// FixKind says what a fix does.
type FixKind string

// The kinds of fix. All but Manual can become a temporary change.
const (
	Scale       FixKind = "scale"
	RaiseFloor  FixKind = "raise-floor"
	RelaxBudget FixKind = "relax-budget"
	RaiseQuota  FixKind = "raise-quota"
	SetSurge    FixKind = "set-surge"
	Manual      FixKind = "manual"
)

// Fix is data: the same patches are simulated, shown, approved and applied.
type Fix struct {
	Kind FixKind `json:"kind"`
	// Summary is an imperative sentence. For Manual it is what a person must do.
	Summary string `json:"summary"`
	// Subject is the workload, quota or pool that the fix is for.
	Subject Ref     `json:"subject,omitzero"`
	Patches []Patch `json:"patches,omitempty"`
	// MaxSurge is the number of surge nodes that SetSurge asks for.
	MaxSurge int `json:"maxSurge,omitempty"`
	// Opens lists the budgets that should allow a disruption once it has worked.
	Opens []Ref `json:"opens,omitempty"`
	// Accept lists what an approver must vouch for or accept, such as downtime.
	Accept []string `json:"accept,omitempty"`
	// Lasting is the permanent fix that this one stands in for.
	Lasting string `json:"lasting,omitempty"`

	// ByName is set when a person asked for exactly this, and not the plan.
	ByName bool `json:"byName,omitempty"`

	// The rest is filled in from the live cluster before approval is asked.

	// Selector is what the patched object acts on: its selector, scale target or scopes.
	Selector Value `json:"selector,omitempty"`
	// Seen holds a quota's use, or the replicas under a budget, before the fix.
	Seen map[string]Value `json:"seen,omitempty"`
	// Commit or Hold is set when a reconciler would undo a plain patch.
	Commit *Commit `json:"commit,omitempty"`
	Hold   *Hold   `json:"hold,omitempty"`
	// Downtime is set when the fix lets a workload's only pod go.
	Downtime bool `json:"downtime,omitempty"`
	// Notes are what an approver should know and need not confirm.
	Notes []string `json:"notes,omitempty"`
	// Leaves says what is not well even after the restore.
	Leaves string `json:"leaves,omitempty"`
}

// Touches lists the subject and every patched object.
func (f Fix) Touches() []Ref {
	refs := []Ref{f.Subject}
	for _, p := range f.Patches {
		refs = append(refs, p.Object)
	}
	return refs
}

// Patch moves some fields of one object from old values to new ones. The fields
// are compared and restored as a group, since half of a pair can be invalid.
type Patch struct {
	Object Ref     `json:"object"`
	UID    string  `json:"uid,omitempty"`
	Fields []Field `json:"fields"`
}

// Field is one value in an object, before and after.
type Field struct {
	Path []string `json:"path"`
	Old  Value    `json:"old"`
	New  Value    `json:"new"`
}

// Name is the last element of the path.
func (f Field) Name() string { return f.Path[len(f.Path)-1] }

// Reversed returns the patch that undoes p.
func (p Patch) Reversed() Patch {
	undo := Patch{Object: p.Object, UID: p.UID}
	for _, f := range p.Fields {
		undo.Fields = append(undo.Fields, Field{Path: f.Path, Old: f.New, New: f.Old})
	}
	return undo
}

// In reports whether an object, read through value, has all of p's new values. A
// quota's are compared as quantities: the server writes 1000m back as 1.
func (p Patch) In(value func(path ...string) Value) bool {
	return !slices.ContainsFunc(p.Fields, func(f Field) bool {
		found := value(f.Path...)
		have, isQuantity := found.Quantity()
		want, wantsQuantity := f.New.Quantity()
		if p.Object.Kind == KindQuota && isQuantity && wantsQuantity {
			return !have.Equal(want)
		}
		return found != f.New
	})
}

// Before describes the old values, as in "minAvailable: 100%".
func (p Patch) Before() string { return p.Reversed().After() }

// After describes the new values.
func (p Patch) After() string {
	parts := make([]string, len(p.Fields))
	for i, f := range p.Fields {
		parts[i] = fmt.Sprintf("%s: %s", f.Name(), f.New)
	}
	return strings.Join(parts, ", ")
}

// Merge returns the JSON merge patch that sets the new values.
func (p Patch) Merge() json.RawMessage { return mergeOf(p.Fields, 0) }

func mergeOf(fields []Field, depth int) json.RawMessage {
	level, deeper := map[string]json.RawMessage{}, map[string][]Field{}
	for _, f := range fields {
		if key := f.Path[depth]; depth == len(f.Path)-1 {
			level[key] = f.New.JSON()
		} else {
			deeper[key] = append(deeper[key], f)
		}
	}
	for key, group := range deeper {
		level[key] = mergeOf(group, depth+1)
	}
	merged, _ := json.Marshal(level) // Values are JSON by construction.
	return merged
}

// MarshalJSON adds the merge patch, ready for kubectl patch --type merge.
func (p Patch) MarshalJSON() ([]byte, error) {
	type plain Patch
	return json.Marshal(struct {
		plain
		Patch json.RawMessage `json:"patch"`
	}{plain(p), p.Merge()})
}

// Value is the JSON text of a field. The zero Value is a field that is absent,
// which is not the same as zero.
type Value string

// Absent is the value of a field that is not set.
const Absent Value = ""

// Int returns n as a Value.
func Int[N ~int | ~int32 | ~int64](n N) Value { return Value(strconv.FormatInt(int64(n), 10)) }

// Text returns s as a Value.
func Text(s string) Value {
	quoted, _ := json.Marshal(s) // A string always encodes.
	return Value(quoted)
}

// Int returns the value as a whole number, if it is one.
func (v Value) Int() (int, bool) {
	n, err := strconv.Atoi(string(v))
	return n, err == nil
}

// Quantity returns the value as a resource quantity, if it is one.
func (v Value) Quantity() (resource.Quantity, bool) {
	// A long exponent would take the parser minutes.
	if !plainQuantity.MatchString(v.String()) {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(v.String())
	return q, err == nil
}

var plainQuantity = regexp.MustCompile(`^[\d.]{1,30}([eE]\d{1,2}|[A-Za-z]{0,2})$`)

// JSON returns the value as it goes into a merge patch, where null removes.
func (v Value) JSON() json.RawMessage {
	if v == Absent {
		return json.RawMessage("null")
	}
	return json.RawMessage(v)
}

// String is the value as people write it in YAML.
func (v Value) String() string {
	if v == Absent {
		return "(unset)"
	}
	var text string
	if json.Unmarshal([]byte(v), &text) == nil {
		return text
	}
	return string(v)
}

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) { return v.JSON(), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (v *Value) UnmarshalJSON(data []byte) error {
	if *v = Value(data); *v == "null" {
		*v = Absent
	}
	return nil
}
