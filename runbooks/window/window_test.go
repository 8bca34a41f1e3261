package window_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/window"
)

// now is a Friday.
var now = time.Date(2026, 7, 31, 12, 0, 0, 0, time.UTC)

func load(upgrade string) (config.Upgrade, error) {
	cfg, err := config.Read(strings.NewReader(`
slack: {channel: C0123456}
azure: {credential: azure-cli}
clusters:
- {name: a, subscription: 00000000-0000-4000-8000-000000000001, resourceGroup: g, kubernetes: {kubeconfig: k}, upgrade: {` + upgrade + `}}`))
	if err != nil {
		return config.Upgrade{}, err
	}
	return cfg.Clusters[0].Upgrade, nil
}

func settings(t testing.TB, upgrade string) config.Upgrade {
	t.Helper()
	cfg, err := load(upgrade)
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func show(windows ...model.Window) string {
	var shown []string
	for _, w := range windows {
		shown = append(shown, w.Start.UTC().Format("01-02 15:04")+" "+w.End.Sub(w.Start).String())
	}
	return strings.ReplaceAll(strings.Join(shown, ", "), "0m0s", "0m")
}

func TestOneWindowInManySpellings(t *testing.T) {
	for want, spellings := range map[string][]string{
		"07-31 12:00 2h0m":  {"", "now", "NOW for 2h", "for 2 hours", "2h", "now for 120 min", "now until 14:00 UTC", "now-16:00 +02:00"},
		"07-31 12:00 1h30m": {"now for 1h30", "now for 1.5h", "now for 1 hour 30 minutes"},
		"08-01 20:00 2h0m": {
			"tomorrow 20:00-22:00 UTC", "Tomorrow, 20:00 – 22:00 utc", "tomorrow 8pm to 10pm GMT", "tomorrow from 20.00 until 22.00 Z",
			"tomorrow 22:00-24:00 Europe/Amsterdam", "tomorrow 22:00-00:00 europe/amsterdam", "tomorrow 22:00-00:00 UTC+2", "tomorrow 15:00-17:00 -05:00",
			"tomorrow 20:00 UTC for 2h", "tomorrow at 8 pm UTC", "sat 20:00-22:00 UTC", "Saturday 1 Aug 20:00-22:00 UTC", "on August 1st, 2026 20:00-22:00 UTC",
			"2026-08-01 20:00-22:00 UTC", "2026/8/1 20:00-22:00 UTC", "2026-08-01T20:00:00Z for 2h", "2026-08-01T22:00+02:00 for 2h", "2026-08-01T15:00:00-05:00 for 2h",
			"2026-08-01T20:00:00Z/2026-08-01T22:00:00Z", "2026-08-01t22:00+02:00 / 2026-08-01t22:00z", "tomorrow 16:00-18:00 America/Port-au-Prince",
		},
		"07-31 23:00 3h0m": {"tonight 23:00-02:00 UTC", "23:00-02:00 UTC", "friday 11pm-2am UTC", "11pm-02:00 UTC"},
		"08-13 20:00 2h0m": {"13/08/2026 20:00-22:00 UTC", "8/13/2026 20:00-22:00 UTC", "13.8. 20:00-22:00 UTC"},
		"01-05 20:00 2h0m": {"5 Jan 20:00-22:00 UTC"},
	} {
		for _, typed := range spellings {
			if w, err := window.Parse(typed, settings(t, ""), now); err != nil || show(w) != want {
				t.Errorf("%q gave %s, %v; want %s", typed, show(w), err, want)
			}
		}
	}
}

func TestABadWindowIsRefusedWithItsReason(t *testing.T) {
	cfg := settings(t, `timeZone: Europe/Amsterdam, blackouts: [{from: 2026-08-10, to: 2026/8/12, reason: the sale}]`)
	for typed, want := range map[string]string{
		"whenever":                          "is not a window",
		"today 08:00-09:00 UTC":             "in the past",
		"30 Jul 20:00-22:00":                "in the past",
		"01/08/2026 20:00-22:00":            "could be 1 August or 8 January",
		"31/02/2026 20:00-22:00":            "is not a day",
		"monday 1 Aug 20:00-22:00":          "is a Saturday",
		"tomorrow 20:00-22:00 CET":          "not a time zone",
		"tomorrow 20:00-22:00 +25":          "not a time zone",
		"tomorrow 25:00-26:00":              "not a time of day",
		"tomorrow 8-10pm":                   "not a time of day",
		"tomorrow 8:00-10:00pm":             "am or pm",
		"tomorrow 8pm-10:00":                "am or pm",
		"tonight 02:00-04:00":               "today or tomorrow",
		"tomorrow 20:00-20:00":              "leaves no time",
		"now for 0m":                        "leaves no time",
		"now for 25h":                       "limit is 24 h",
		"2028-01-01 20:00-22:00":            "more than a year",
		"next":                              "no recurring window",
		"2026-08-09 23:00-01:00":            "the sale",
		"2026-08-12 21:30-23:00 Z":          "the sale",
		"2026-10-25 02:30-05:00":            "comes 2 times",
		"2027-03-28 02:30-05:00":            "comes 0 times",
		"2026-08-01T20:00/2026-08-01T22:00": "with its zone",
	} {
		if w, err := window.Parse(typed, cfg, now); !model.Refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %s, %v; want %q", typed, show(w), err, want)
		}
	}
	if _, err := window.Parse("tomorrow 20:00-22:00", settings(t, ""), now); err == nil || !strings.Contains(err.Error(), "which time zone") {
		t.Errorf("with no zone anywhere: %v", err)
	}
	if w, err := window.Parse("2026-08-09 22:00-24:00", cfg, now); err != nil || show(w) != "08-09 20:00 2h0m" {
		t.Errorf("a window that ends as the blackout begins gave %s, %v", show(w), err)
	}
}

func TestRecurringWindows(t *testing.T) {
	const nightly = `timeZone: Europe/Amsterdam, windows: [{cron: "30 2 * * *", duration: 1h}]`
	for _, c := range []struct{ name, upgrade, from, want string }{
		{"a time that spring skips comes an hour later", nightly, "2026-03-28T00:00:00Z", "03-28 01:30 1h0m, 03-29 01:30 1h0m, 03-30 00:30 1h0m"},
		{"a time that autumn repeats comes once", nightly, "2026-10-24T00:00:00Z", "10-24 00:30 1h0m, 10-25 00:30 1h0m, 10-26 01:30 1h0m"},
		{"one that is open comes first", nightly, "2026-03-29T02:29:00Z", "03-29 01:30 1h0m, 03-30 00:30 1h0m, 03-31 00:30 1h0m"},
		{"a blackout is passed over", nightly + `, blackouts: [{from: 2026-08-02}]`, "2026-08-01T00:00:00Z", "08-01 00:30 1h0m, 08-03 00:30 1h0m, 08-04 00:30 1h0m"},
		{"two lines are merged", `timeZone: UTC, windows: [{cron: "0 20 * * TUE"}, {cron: "0 6 * * sat", duration: 4h}]`, "2026-07-31T00:00:00Z", "08-01 06:00 4h0m, 08-04 20:00 2h0m, 08-08 06:00 4h0m"},
	} {
		from, _ := time.Parse(time.RFC3339, c.from)
		cfg := settings(t, c.upgrade)
		coming := window.Coming(cfg, from, 3)
		if got := show(coming...); got != c.want {
			t.Errorf("%s: got %s", c.name, got)
		}
		if w, err := window.Parse("", cfg, from); err != nil || show(w) != show(coming[0]) {
			t.Errorf("%s: no words gave %s, %v", c.name, show(w), err)
		}
	}
}

func TestADailyWindowOpensOnceADayInEveryZone(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		zone := rapid.SampledFrom([]string{"Europe/Amsterdam", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "Asia/Kolkata"}).Draw(r, "zone")
		cfg := settings(t, fmt.Sprintf(`timeZone: %s, windows: [{cron: "%d %d * * *"}]`, zone, rapid.IntRange(0, 59).Draw(r, "minute"), rapid.IntRange(0, 4).Draw(r, "hour")))
		coming := window.Coming(cfg, now, 360)
		for i := 1; i < 360; i++ {
			if gap := coming[i].Start.Sub(coming[i-1].Start); gap < 23*time.Hour || gap > 25*time.Hour {
				r.Fatalf("%s", show(coming[i-1:i+1]...))
			}
		}
	})
}

func TestABadScheduleIsRefusedAtStartUp(t *testing.T) {
	for upgrade, want := range map[string]string{
		`windows: [{cron: "0 20 * * TUE"}]`:                              "timeZone",
		`timeZone: EST`:                                                  "not a time zone",
		`timeZone: UTC, windows: [{cron: "20 * * TUE"}]`:                 "windows[0].cron",
		`timeZone: UTC, windows: [{cron: "0 25 * * *"}]`:                 "above maximum",
		`timeZone: UTC, windows: [{cron: "0 0 30 2 *"}]`:                 "never comes round",
		`timeZone: UTC, windows: [{cron: "TZ=UTC"}]`:                     "upgrade.timeZone",
		`timeZone: UTC, blackouts: [{from: 01/08/2026}]`:                 "year first",
		`timeZone: UTC, blackouts: [{from: 2026-08-02, to: 2026-08-01}]`: "ends before",
		`window: 25h`: "24h at most",
	} {
		if _, err := load(upgrade); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gave %v; want %q", upgrade, err, want)
		}
	}
}

func TestCheckpoints(t *testing.T) {
	w := model.Window{Start: now, End: now.Add(time.Hour)}
	for before, want := range map[time.Duration][2]time.Time{
		48 * time.Hour: {{}, now.Add(-24 * time.Hour)},
		2 * time.Hour:  {now.Add(-24 * time.Hour), now.Add(-time.Hour)},
		time.Minute:    {now.Add(-time.Hour), now},
		0:              {now, {}},
	} {
		if last, next := window.Checkpoints(settings(t, ""), w, now.Add(-before)); [2]time.Time{last, next} != want {
			t.Errorf("%s before: %s and %s", before, last, next)
		}
	}
}
