package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Approvals says who may ask for and approve changes to one cluster. With no
// lists, Sluice only reads the cluster.
type Approvals struct {
	// Requesters and Approvers hold Slack user and user group IDs.
	Requesters []string `json:"requesters,omitempty"`
	Approvers  []string `json:"approvers,omitempty"`
	// Needed is how many approvers must say yes.
	Needed int `json:"needed,omitzero"`
	// IDPattern must match the whole approval ID.
	IDPattern string `json:"idPattern"`
	// Lapse is how long a request waits once its window is open.
	Lapse Duration `json:"lapse,omitzero"`
	// Remind and Escalate are how long a request waits before the approvers are told
	// again, and before EscalateTo is.
	Remind     Duration `json:"remind,omitzero"`
	Escalate   Duration `json:"escalate,omitzero"`
	EscalateTo []string `json:"escalateTo,omitempty"`
	// TicketURL is where people read a ticket, with {id} for the approval ID.
	TicketURL string `json:"ticketURL,omitempty"`
	Verify    Verify `json:"verify,omitzero"`

	id *regexp.Regexp
}

// Verify is how an approval ID is checked against the change system.
type Verify struct {
	// URL must answer 200, with {id} for the approval ID.
	URL   string `json:"url,omitempty"`
	Token Secret `json:"token,omitzero"`
	// Match is a pattern that the answer must hold.
	Match string `json:"match,omitempty"`

	match *regexp.Regexp
}

// Matches reports whether the change system's answer shows an approved ticket.
func (v Verify) Matches(answer []byte) bool { return v.match.Match(answer) }

// WithID puts an approval ID into a URL, escaped for a path or a query alike.
func WithID(template, id string) string {
	return strings.ReplaceAll(template, "{id}", strings.ReplaceAll(url.QueryEscape(id), "+", "%20"))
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
	a.Lapse.or(30 * time.Minute)
	a.Remind.or(a.Lapse.Duration / 3)
	a.Escalate.or(a.Lapse.Duration * 2 / 3)
	k.at("escalateTo").people(a.EscalateTo)
	a.Needed = cmp.Or(a.Needed, 1)
	k.at("approvers").must(a.reachable(), "nothing could be approved; list at least %d besides whoever asks", a.Needed)
	if a.TicketURL != "" {
		k.at("ticketURL").ticketURL(a.TicketURL)
	}
	if a.Verify != (Verify{}) {
		a.Verify.settle(k.at("verify"))
	}
}

// reachable reports whether some requester has enough other people to approve. A group may hold any number.
func (a Approvals) reachable() bool {
	approvers := slices.Compact(slices.Sorted(slices.Values(a.Approvers)))
	if len(approvers) == 0 || a.ReadOnly() || slices.ContainsFunc(approvers, func(id string) bool { return strings.HasPrefix(id, "S") }) {
		return true
	}
	someoneElseAsks := slices.ContainsFunc(a.Requesters, func(id string) bool { return !slices.Contains(approvers, id) })
	return len(approvers) > a.Needed || len(approvers) == a.Needed && someoneElseAsks
}

func (v *Verify) settle(k key) {
	k.at("url").ticketURL(v.URL)
	if v.Token != (Secret{}) {
		v.Token.settle(k.at("token"), "")
	}
	// Many systems answer 200 to a search that finds nothing, so there is no default.
	k.at("match").must(v.Match != "", "give a pattern that only an approved ticket's answer holds, or . if status 200 is proof enough")
	var err error
	v.match, err = regexp.Compile(v.Match)
	k.at("match").must(err == nil, "%v", err)
}

func (k key) ticketURL(value string) {
	k.endpoint(value)
	k.must(strings.Contains(value, "{id}"), "put {id} where the approval ID goes")
}
