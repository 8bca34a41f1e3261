package period

import (
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
)

var now = time.Date(2026, time.October, 31, 14, 30, 0, 0, time.UTC) // A Saturday.

func TestEverySpellingGivesTheSamePeriod(t *testing.T) {
	for want, spellings := range map[string][]string{
		"on 2026-08-13": {
			"2026-08-13", "2026/8/13", "20260813", "13 Aug 2026", "13-AUG-2026", "August 13th, 2026", "13th of august", "Aug 13",
			"13/08/2026", "8/13/2026", "13.8.2026", "  13   aug ",
		},
		"on 2026-05-05": {"05/05/2026"},
		"on 2026-10-30": {"Yesterday"},
		"on 2025-12-24": {"24 Dec"},
		"on 2024-02-29": {"29 Feb"},
		"from 2026-07-01 to 2026-09-30": {
			"last quarter", "Last-Quarter", "Q3", "q3 2026", "2026-Q3", "July to Sept", "from 2026-07-01 to 2026-09-30", "2026-07..2026-09",
			"between 1 July and 30 September",
		},
		"from 2026-09-01 to 2026-09-30":                     {"last month", "in September", "2026-09", "9/2026", "Sep 2026"},
		"from 2026-10-19 to 2026-10-25":                     {"last week"},
		"from 2026-01-01 to 2026-12-31":                     {"this year", "2026"},
		"since 2026-10-24 14:30 UTC":                        {"7d", "7 days", "the last 7 days", "1w", "168h", "since 7 days ago"},
		"since 2026-08-01":                                  {"since August"},
		"until 2026-08-31":                                  {"until August"},
		"until 2026-10-24 14:30 UTC":                        {"until 7d"},
		"from 2026-08-13 20:00 UTC to 2026-08-13 20:01 UTC": {"2026-08-13 20:00 UTC", "2026-08-13t22:00+02:00"},
	} {
		for _, typed := range spellings {
			if got, err := Parse(typed, now); err != nil || got.String() != want {
				t.Errorf("%q is %q, %v; want %q", typed, got, err, want)
			}
		}
	}
}

func TestWhatIsUnclearIsRefusedByName(t *testing.T) {
	for typed, want := range map[string]string{
		"01/08/2026":         "could be 1 August or 8 January. Write 2026-08-01 or 2026-01-08",
		"3m":                 "minutes or months",
		"31/02/2026":         "is not a date",
		"01/08/26":           "is not a date",
		"1234":               "is not a date",
		"soon":               `"soon" is not a date`,
		"2026-09 to 2026-07": "comes after",
	} {
		if _, err := Parse(typed, now); !model.Refused(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", typed, err, want)
		}
	}
}
