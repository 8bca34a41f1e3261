package config

import (
	"path"
	"strings"

	"github.com/sluice/sluice/internal/model"
)

// Doctor tunes the checks of one cluster.
type Doctor struct {
	Accept []Accept `json:"accept,omitempty"`
}

// Accept sets aside findings that are as they should be. It has no bearing on an upgrade.
type Accept struct {
	Code model.Code `json:"code"`
	// Object is Kind/namespace/name or Kind/name, and any part may hold a *. Empty means all.
	Object string `json:"object,omitempty"`
	Reason string `json:"reason"`
}

// Covers reports whether the finding is one of those accepted.
func (a Accept) Covers(f model.Finding) bool {
	if a.Code != f.Code {
		return false
	}
	matched, _ := path.Match(strings.ToLower(a.Object), strings.ToLower(f.Object.String())) // settle has checked the pattern.
	return matched || a.Object == ""
}

func (d *Doctor) settle(k key) {
	for i := range d.Accept {
		a, at := &d.Accept[i], k.at("accept").index(i)
		a.Code, a.Object = model.Code(strings.ToLower(strings.TrimSpace(string(a.Code)))), strings.TrimSpace(a.Object)
		at.at("code").must(a.Code != "", "give the finding's code, such as best-effort")
		at.at("reason").must(strings.TrimSpace(a.Reason) != "", "say why the finding is accepted")
		_, badPattern := path.Match(a.Object, "")
		at.at("object").must(badPattern == nil && new(model.Ref).UnmarshalText([]byte(a.Object)) == nil,
			"%q is not Kind/namespace/name or Kind/name, as in DaemonSet/kube-system/*", a.Object)
	}
}
