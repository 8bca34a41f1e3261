package config

import (
	"cmp"
	"regexp"
	"time"
)

// Approvals says who may ask for and approve changes to one cluster. With no
// lists, Sluice only reads the cluster.
type Approvals struct {
	// Requesters and Approvers hold Slack user and user group IDs.
	Requesters []string `json:"requesters,omitempty"`
	Approvers  []string `json:"approvers,omitempty"`
	// IDPattern must match the whole approval ID.
	IDPattern string `json:"idPattern"`
	// Lapse is how long a request waits once its window is open.
	Lapse Duration `json:"lapse"`

	id *regexp.Regexp
}

// ReadOnly reports whether nobody can have anything changed.
func (a Approvals) ReadOnly() bool { return len(a.Requesters) == 0 }

// ValidID reports whether id has the form of an approval ID.
func (a Approvals) ValidID(id string) bool { return a.id.MatchString(id) }

func (a *Approvals) settle(k key) {
	k.at("requesters").people(a.Requesters)
	k.at("approvers").people(a.Approvers)
	k.must((len(a.Requesters) == 0) == (len(a.Approvers) == 0), "give both requesters and approvers, or neither for a read-only cluster")
	a.IDPattern = cmp.Or(a.IDPattern, `[A-Z]{2,10}-?\d[\d-]*\d`)
	// Compiled alone first: a stray bracket would otherwise pair up with ours.
	_, err := regexp.Compile(a.IDPattern)
	k.at("idPattern").must(err == nil, "%v", err)
	a.id, _ = regexp.Compile(`^(?:` + a.IDPattern + `)$`)
	k.at("lapse").duration(&a.Lapse, 30*time.Minute)
}
