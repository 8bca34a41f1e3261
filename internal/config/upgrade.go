package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // The image holds no zone files.

	"github.com/robfig/cron/v3"
)

// LongestWindow bounds a window, and with it every change that a run makes.
const LongestWindow = 24 * time.Hour

// Upgrade tunes the runbook for one cluster.
type Upgrade struct {
	// Window is the length of a window that is given none.
	Window Duration `json:"window,omitzero"`
	// TimeZone is that of Windows and Blackouts, and of typed times that name none.
	TimeZone  string      `json:"timeZone,omitempty"`
	Windows   []Recurring `json:"windows,omitempty"`
	Blackouts []Blackout  `json:"blackouts,omitempty"`
	// Ahead lists how long before a window it is forecast.
	Ahead []Duration `json:"ahead"`
	// Warn is how long before a window's end its run's owner is warned.
	Warn Duration `json:"warn,omitzero"`

	// Patience is how long a drain may stand still before it counts as blocked.
	// Evictions are refused for a while in healthy upgrades too.
	Patience Duration `json:"patience,omitzero"`
	// Settle is how long new pods and nodes get to become Ready.
	Settle Duration `json:"settle,omitzero"`
	// Tolerance is how long a workload, a node or a signal may be unwell before the run stops.
	Tolerance Duration `json:"tolerance,omitzero"`
	// Floors take the place of the workloads' budgets.
	Floors Floors `json:"floors,omitempty"`
	// Terraform lists the pools that Terraform manages. "all" is every pool.
	Terraform []string `json:"terraform,omitempty"`

	zone *time.Location
}

// Floors gives a workload, as namespace/name, the fewest Ready pods that it may have.
type Floors map[string]int

// Recurring is a maintenance window that comes round.
type Recurring struct {
	// Cron says when it opens, by the clock on the wall.
	Cron     string   `json:"cron"`
	Duration Duration `json:"duration,omitzero"`

	schedule cron.Schedule
}

// Next returns the first reading of the wall clock after wall at which the window
// opens. Both are written as if in UTC.
func (r Recurring) Next(wall time.Time) time.Time { return r.schedule.Next(wall) }

// Blackout is a span of whole days on which no window may fall.
type Blackout struct {
	From   string `json:"from"`
	To     string `json:"to,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Zone returns the configured time zone, or nil.
func (u Upgrade) Zone() *time.Location { return u.zone }

// Terraformed reports whether Terraform manages the pool.
func (u Upgrade) Terraformed(pool string) bool {
	return slices.ContainsFunc(u.Terraform, func(name string) bool { return strings.EqualFold(name, pool) || strings.EqualFold(name, "all") })
}

var workloadPath = regexp.MustCompile(`^[a-z0-9-]+/[a-z0-9.-]+$`)

func (u *Upgrade) settle(k key) {
	k.at("window").length(&u.Window, 2*time.Hour)
	u.Warn.or(20 * time.Minute)
	u.Patience.or(2 * time.Minute)
	u.Settle.or(10 * time.Minute)
	u.Tolerance.or(5 * time.Minute)
	if u.Ahead == nil {
		u.Ahead = []Duration{{24 * time.Hour}, {time.Hour}}
	}
	for name, floor := range u.Floors {
		k.at("floors").must(workloadPath.MatchString(name) && floor >= 0, "write %q as namespace/name: a number of pods", name)
	}
	if u.TimeZone != "" || len(u.Windows)+len(u.Blackouts) > 0 {
		var err error
		u.zone, err = Zone(u.TimeZone)
		k.at("timeZone").must(err == nil, "%v", err)
	}
	for i := range u.Windows {
		u.Windows[i].settle(k.at("windows").index(i), u.Window.Duration)
	}
	for i := range u.Blackouts {
		u.Blackouts[i].settle(k.at("blackouts").index(i))
	}
}

func (k key) length(d *Duration, fallback time.Duration) {
	d.or(fallback)
	k.must(d.Duration <= LongestWindow, "a window lasts 24h at most")
}

func (r *Recurring) settle(k key, usual time.Duration) {
	k.at("duration").length(&r.Duration, usual)
	if strings.Contains(r.Cron, "TZ=") {
		k.at("cron").must(false, "give the zone as upgrade.timeZone")
		return
	}
	var err error
	r.schedule, err = cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow).Parse(r.Cron)
	k.at("cron").must(err == nil, "%q is not minute, hour, day, month and weekday, as in \"0 20 * * TUE\": %v", r.Cron, err)
	k.at("cron").must(err != nil || !r.Next(time.Now().UTC()).IsZero(), "%q never comes round", r.Cron)
}

func (b *Blackout) settle(k key) {
	if b.To == "" {
		b.To = b.From
	}
	for name, date := range map[string]*string{"from": &b.From, "to": &b.To} {
		day, err := time.Parse("2006-1-2", strings.NewReplacer("/", "-", ".", "-").Replace(strings.TrimSuffix(*date, "T00:00:00Z")))
		k.at(name).must(err == nil, "%q is not a date with the year first, such as 2026-12-24", *date)
		*date = day.Format(time.DateOnly)
	}
	k.must(b.From <= b.To, "it ends before it begins")
}

var zoneWord = regexp.MustCompile(`[a-z]+`)

// Zone finds UTC or an IANA time zone. It takes no abbreviation: EST does not say
// whether summer time is meant, and IST is three different zones.
func Zone(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if lower == "utc" || lower == "gmt" || lower == "z" {
		return time.UTC, nil
	}
	titled := zoneWord.ReplaceAllStringFunc(lower, func(word string) string { return strings.ToUpper(word[:1]) + word[1:] })
	for _, spelling := range []string{name, titled} {
		if zone, err := time.LoadLocation(spelling); err == nil && strings.Contains(name, "/") {
			return zone, nil
		}
	}
	return nil, fmt.Errorf("%q is not a time zone; give UTC or a name such as Europe/Amsterdam", name)
}
