// Package period reads a stretch of the past as people type it. Days, and times
// that name no zone, are in UTC.
package period

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// Period runs from From up to, but not including, To. Zero leaves that end open.
type Period struct{ From, To time.Time }

// End is where the period ends when it closes a range: "until March" includes March,
// and "until 7d" stops seven days ago.
func (p Period) End() time.Time {
	if p.To.IsZero() {
		return p.From
	}
	return p.To
}

// String says what the period was taken to be, as in "from 2026-07-01 to 2026-09-30".
func (p Period) String() string {
	point := func(t time.Time, back int) string {
		if t.Equal(t.Truncate(24 * time.Hour)) {
			return t.UTC().AddDate(0, 0, -back).Format(time.DateOnly)
		}
		return prose.Time(t)
	}
	switch from, to := point(p.From, 0), point(p.To, 1); {
	case p.From.IsZero() && p.To.IsZero():
		return ""
	case p.To.IsZero():
		return "since " + from
	case p.From.IsZero():
		return "until " + to
	case from == to:
		return "on " + from
	default:
		return "from " + from + " to " + to
	}
}

// Between is the period from the start of one to the end of another. Either may be "".
func Between(since, until string, now time.Time) (p Period, err error) {
	var first, last Period
	if since != "" {
		first, err = single(since, now)
	}
	if until != "" && err == nil {
		last, err = single(until, now)
	}
	if p = (Period{first.From, last.End()}); err == nil && !p.To.IsZero() && !p.From.Before(p.To) {
		err = model.Refuse("%q comes after %q. Give the earlier one first, with its year.", since, until)
	}
	return p, err
}

var ranged = regexp.MustCompile(`(?i)^(?:(?:from |between )?(.+?)(?: to | until | and | - | ?\.\. ?)(.+)|(?:since|from) (.+)|until (.+))$`)

// Parse reads one period, or a range such as "1 July to 15 August".
func Parse(text string, now time.Time) (Period, error) {
	if m := ranged.FindStringSubmatch(strings.Join(strings.Fields(text), " ")); m != nil {
		return Between(m[1]+m[3], m[2]+m[4], now)
	}
	return single(text, now)
}

var (
	ordinal  = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b(?: of\b)?`)
	calendar = regexp.MustCompile(`^(this|last|previous)[ _-](week|month|quarter|year)$`)
	rolling  = regexp.MustCompile(`^(?:last |past |-)?(\d{1,5}) ?(m|min|minute|h|hr|hour|d|day|w|week|mo|month|y|year)s?(?: ago)?$`)
	quarter  = regexp.MustCompile(`^(?:q([1-4])(?:[ /-]?(\d{4}))?|(\d{4})[ /-]?q([1-4]))$`)
	yearLast = regexp.MustCompile(`^(\d\d?)[/.-](\d\d?)[/.-](\d{4})$`)
	spelling = strings.NewReplacer(",", " ", "september", "sep", "sept", "sep")
)

func single(typed string, now time.Time) (Period, error) {
	now = now.UTC()
	text := strings.Join(strings.Fields(ordinal.ReplaceAllString(spelling.Replace(strings.ToLower(typed)), "$1")), " ")
	text = strings.TrimPrefix(strings.TrimPrefix(text, "in "), "the ")
	switch text {
	case "now":
		return Period{From: now}, nil
	case "today":
		return containing(now, "day"), nil
	case "yesterday":
		return containing(now.AddDate(0, 0, -1), "day"), nil
	}
	if m := calendar.FindStringSubmatch(text); m != nil {
		this := containing(now, m[2])
		if m[1] == "this" {
			return this, nil
		}
		return containing(this.From.Add(-time.Second), m[2]), nil
	}
	if m := rolling.FindStringSubmatch(text); m != nil {
		return ago(typed, number(m[1]), m[2], now)
	}
	if m := quarter.FindStringSubmatch(text); m != nil {
		return containing(latest(time.Date(number(m[2]+m[3]), time.Month(number(m[1]+m[4])*3-2), 1, 0, 0, 0, 0, time.UTC), now), "quarter"), nil
	}
	if m := yearLast.FindStringSubmatch(text); m != nil {
		day, month := m[1], m[2]
		if a, b := number(day), number(month); a != b && min(a, b) > 0 && max(a, b) <= 12 {
			return Period{}, model.Refuse("%q is ambiguous: it could be %d %s or %d %s. Write %s-%02d-%02d or %s-%02d-%02d.", typed, a, time.Month(b), b, time.Month(a), m[3], b, a, m[3], a, b)
		} else if b > 12 {
			day, month = month, day
		}
		text = m[3] + "-" + month + "-" + day
	}
	for unit, all := range layouts {
		for _, layout := range all {
			if t, err := time.Parse(layout, strings.ToUpper(strings.TrimSuffix(text, " utc"))); err == nil && (t.Year() == 0 || t.Year() >= 1970) {
				return containing(latest(t.UTC(), now), unit), nil
			}
		}
	}
	return Period{}, model.Refuse("%q is not a date or a period. Try 2026-08-01, 1 Aug 2026, August, Q3 2026, 7d or last quarter.", prose.Clip(typed, 60))
}

// layouts is keyed by the unit that a layout names. No text fits two of them.
var layouts = map[string][]string{
	"second": {time.RFC3339, "2006-01-02T15:04:05", time.DateTime, "2006-01-02 15:04:05Z07:00"},
	"minute": {"2006-01-02T15:04", "2006-01-02T15:04Z07:00", "2006-1-2 15:04", "2 Jan 2006 15:04", "Jan 2 2006 15:04"},
	"day": {
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2-Jan-2006", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006",
		"2 Jan", "2 January", "Jan 2", "January 2",
	},
	"month": {"2006-1", "2006/1", "1/2006", "Jan 2006", "January 2006", "Jan", "January"},
	"year":  {"2006"},
}

// latest gives a date with no year the last year in which it has come.
func latest(t, now time.Time) time.Time {
	if t.Year() != 0 {
		return t
	}
	for year := now.Year(); ; year-- {
		// 29 February does not come every year.
		if dated := t.AddDate(year, 0, 0); !dated.After(now) && dated.Day() == t.Day() {
			return dated
		}
	}
}

// containing returns the calendar unit that holds t. Weeks begin on Monday.
func containing(t time.Time, unit string) Period {
	day := t.Truncate(24 * time.Hour)
	switch unit {
	case "second":
		return Period{t, t.Add(time.Second)}
	case "minute":
		return Period{t, t.Add(time.Minute)}
	case "day":
		return Period{day, day.AddDate(0, 0, 1)}
	case "week":
		monday := day.AddDate(0, 0, -(int(day.Weekday())+6)%7)
		return Period{monday, monday.AddDate(0, 0, 7)}
	}
	months := map[string]int{"month": 1, "quarter": 3, "year": 12}[unit]
	start := day.AddDate(0, -(int(day.Month())-1)%months, 1-day.Day())
	return Period{start, start.AddDate(0, months, 0)}
}

func ago(typed string, n int, unit string, now time.Time) (Period, error) {
	switch unit {
	case "m":
		return Period{}, model.Refuse("%q is ambiguous: it could be minutes or months. Write %dmin or %[2]dmo.", typed, n)
	case "min", "minute":
		return Period{From: now.Add(-time.Duration(n) * time.Minute)}, nil
	case "h", "hr", "hour":
		return Period{From: now.Add(-time.Duration(n) * time.Hour)}, nil
	case "d", "day":
		return Period{From: now.AddDate(0, 0, -n)}, nil
	case "w", "week":
		return Period{From: now.AddDate(0, 0, -7*n)}, nil
	case "mo", "month":
		return Period{From: now.AddDate(0, -n, 0)}, nil
	}
	return Period{From: now.AddDate(-n, 0, 0)}, nil
}

// number reads digits that a pattern has matched. It is 0 for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
