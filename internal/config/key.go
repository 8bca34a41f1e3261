package config

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"time"
)

// key is a place in the file. It collects problems, so that one start-up names them all.
type key struct {
	path     string
	problems *[]error
}

func (k key) at(name string) key {
	return key{strings.TrimPrefix(k.path+"."+name, "."), k.problems}
}

func (k key) index(i int) key { return key{fmt.Sprintf("%s[%d]", k.path, i), k.problems} }

func (k key) must(ok bool, format string, args ...any) {
	if !ok {
		*k.problems = append(*k.problems, fmt.Errorf("%s: %s", k.path, fmt.Sprintf(format, args...)))
	}
}

func (k key) matches(value string, pattern *regexp.Regexp, want string) {
	k.must(value != "", "give %s", want)
	k.must(value == "" || pattern.MatchString(value), "%q is not %s", value, want)
}

var (
	channelID = regexp.MustCompile(`^[CG][A-Z0-9]{6,}$`)
	memberID  = regexp.MustCompile(`^[UWS][A-Z0-9]{6,}$`)
	// A name such as "oncall" must not pass for an ID once it is upper-cased.
	hasDigit = regexp.MustCompile(`\d`)
)

func (k key) slackID(id *string, pattern *regexp.Regexp, want string) {
	if hasDigit.MatchString(*id) {
		*id = strings.ToUpper(*id)
	}
	k.matches(*id, pattern, want)
}

func (k key) channel(id *string) { k.slackID(id, channelID, "a Slack channel ID, such as C0123456789") }

// people checks a list of users and user groups. Names can be changed and taken
// over, so only IDs will do.
func (k key) people(ids []string) {
	for i := range ids {
		k.index(i).slackID(&ids[i], memberID, "a Slack user ID (U… or W…) or user group ID (S…)")
	}
}

// address checks a URL. It is recorded, and some are shown on cards.
func (k key) address(value string) *url.URL {
	u, err := url.Parse(value)
	if err != nil || u.Host == "" {
		k.must(false, "give a URL, such as https://example.com")
		return nil
	}
	k.must(u.User == nil, "take the user name and password out of the URL, which is shown and recorded")
	return u
}

// endpoint checks a URL that tokens are sent to.
func (k key) endpoint(value string) {
	if u := k.address(value); u != nil {
		ip, _ := netip.ParseAddr(u.Hostname())
		k.must(u.Scheme == "https" || u.Scheme == "http" && ip.IsLoopback(), "use https; plain http is for a loopback address only")
	}
}

// Duration is a length of time, written as 90s, 30m or 2h.
type Duration struct{ time.Duration }

// or gives the duration a default.
func (d *Duration) or(usual time.Duration) { d.Duration = cmp.Or(d.Duration, usual) }

// MarshalJSON implements json.Marshaler.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(d.String()) }
