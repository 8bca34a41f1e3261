package window

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// Examples shows the ways to write a window.
const Examples = "now for 2h, next, tomorrow 20:00-22:00 UTC, or 2026-08-01T20:00:00Z/2026-08-01T22:00:00Z"

const (
	clockPattern = `\d{1,2}(?:[:.]\d\d)?(?: ?[ap]m\b)?`
	zonePattern  = `(?: ?((?:utc|gmt)? ?[+-]\d{1,2}(?::?\d\d)?|[a-z][\w/+-]*))??`
)

var (
	tidy     = strings.NewReplacer("–", "-", "—", "-", "−", "-", ",", " ")
	interval = regexp.MustCompile(`^(\d{4}-\d\d-\d\dt[^/ ]+) ?(?:/|to) ?(\d{4}-\d\d-\d\dt\S+)$`)
	fromNow  = regexp.MustCompile(`^(?:now ?)?(?:for )?(\d.*)?$`)
	// The date, the start, and either the end and a zone or a zone and the length.
	between = regexp.MustCompile(`^(?:(.+?)[ t])??(?:from |at )?(now|` + clockPattern + `) ?(?:-|to|until) ?(` + clockPattern + `)` + zonePattern + `$`)
	lasting = regexp.MustCompile(`^(?:(.+?)[ t])??(?:from |at )?(` + clockPattern + `)(?::00)?` + zonePattern + `(?: for (.+))?$`)
	offset  = regexp.MustCompile(`^(?:utc|gmt)? ?([+-])(\d{1,2}):?(\d\d)?$`)
	units   = strings.NewReplacer(" ", "", "hours", "h", "hour", "h", "hrs", "h", "hr", "h", "minutes", "m", "minute", "m", "mins", "m", "min", "m")
	// In 8:00-10:00pm, the start is more likely meant for the evening than for the morning.
	meridiem, eitherHalf = regexp.MustCompile(`[ap]m$`), regexp.MustCompile(`^(?:[1-9]|1[0-2])[:.]\d\d$`)
	bareEnd              = regexp.MustCompile(`h\d\d$`)
)

// Parse reads a window as people type it, and refuses one that is not Allowed. No
// words mean the next recurring window or, with none configured, now.
func Parse(typed string, cfg config.Upgrade, now time.Time) (model.Window, error) {
	w, err := read(strings.Join(strings.Fields(tidy.Replace(typed)), " "), cfg, now.UTC())
	if err == nil {
		err = Allowed(cfg, w, now)
	}
	return model.Window{Start: w.Start.UTC(), End: w.End.UTC()}, err
}

// Length reads a length of time, such as 90m, 2 hours or 1h30.
func Length(typed string) (time.Duration, bool) {
	text := units.Replace(strings.TrimPrefix(strings.ToLower(typed), "for "))
	d, err := time.ParseDuration(bareEnd.ReplaceAllString(text, "${0}m"))
	return d, err == nil
}

func read(typed string, cfg config.Upgrade, now time.Time) (model.Window, error) {
	text := strings.ToLower(typed)
	if text == "next" || text == "next window" || text == "" && len(cfg.Windows) > 0 {
		if coming := Coming(cfg, now, 1); len(coming) > 0 {
			return coming[0], nil
		}
		return model.Window{}, model.Refuse("This cluster has no recurring window to come. Give one, such as now for 2h.")
	}
	if m := interval.FindStringSubmatch(text); m != nil {
		start, badStart := stamp(m[1])
		end, badEnd := stamp(m[2])
		return model.Window{Start: start, End: end}, cmp.Or(badStart, badEnd)
	}
	if m := fromNow.FindStringSubmatch(text); m != nil {
		if length, ok := Length(cmp.Or(m[1], cfg.Window.String())); ok {
			return model.Window{Start: now, End: now.Add(length)}, nil
		}
	}
	if m := between.FindStringSubmatch(text); m != nil {
		return spoken{date: m[1], start: m[2], end: m[3], zone: m[4]}.window(typed, cfg, now)
	}
	if m := lasting.FindStringSubmatch(text); m != nil {
		if length, ok := Length(cmp.Or(m[4], cfg.Window.String())); ok {
			return spoken{date: m[1], start: m[2], zone: m[3], length: length}.window(typed, cfg, now)
		}
	}
	return model.Window{}, model.Refuse("%q is not a window. Write it as %s.", prose.Clip(typed, 80), Examples)
}

func stamp(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if t, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return t, nil
		}
	}
	return time.Time{}, model.Refuse("%q is not a time with its zone. Write it as 2026-08-01T20:00:00Z.", strings.ToUpper(text))
}

// spoken is a window in its parts. It has an end or a length.
type spoken struct {
	date, start, end, zone string
	length                 time.Duration
}

func (s spoken) window(typed string, cfg config.Upgrade, now time.Time) (w model.Window, err error) {
	zone, err := zoneOf(s.zone, typed, cfg)
	if err != nil {
		return w, err
	}
	wall := wallClock(now, zone)
	date, err := dateOf(s.date, wall.Truncate(day))
	if err != nil {
		return w, err
	}
	if w.Start = now; s.start != "now" || s.date != "" {
		if wall, err = timeOn(date, s.start); err != nil {
			return w, err
		}
		if s.date == "tonight" && wall.Hour() < 12 {
			return w, model.Refuse("Tonight at %s could be today or tomorrow. Say which.", s.start)
		}
		if w.Start, err = once(wall, zone); err != nil {
			return w, err
		}
	}
	if w.End = w.Start.Add(s.length); s.end == "" {
		return w, nil
	}
	if meridiem.MatchString(s.start) && eitherHalf.MatchString(s.end) || eitherHalf.MatchString(s.start) && meridiem.MatchString(s.end) {
		return w, model.Refuse("Only one of %s and %s says am or pm. Say it for both, or use the 24-hour clock.", s.start, s.end)
	}
	end, err := timeOn(date, s.end)
	if err != nil {
		return w, err
	}
	if end.Before(wall) {
		end = end.Add(day)
	}
	w.End, err = once(end, zone)
	return w, err
}

func zoneOf(word, typed string, cfg config.Upgrade) (*time.Location, error) {
	if word == "" {
		if cfg.Zone() == nil {
			return nil, model.Refuse("Say which time zone that is, such as UTC, +02:00 or Europe/Amsterdam.")
		}
		return cfg.Zone(), nil
	}
	if m := offset.FindStringSubmatch(word); m != nil {
		hours, _ := strconv.Atoi(m[2])
		minutes, _ := strconv.Atoi(m[3])
		if d, _ := time.ParseDuration(m[1] + m[2] + "h" + cmp.Or(m[3], "0") + "m"); hours <= 14 && minutes < 60 {
			return time.FixedZone(word, int(d.Seconds())), nil
		}
	}
	// A few zones, such as America/Port-au-Prince, are found only as they are spelled.
	for spelled := range strings.FieldsSeq(typed) {
		if strings.EqualFold(spelled, word) {
			word = spelled
		}
	}
	zone, err := config.Zone(word)
	if err != nil {
		return nil, model.Refuse("%s.", err)
	}
	return zone, nil
}

func timeOn(date time.Time, text string) (time.Time, error) {
	text = strings.NewReplacer(" ", "", ".", ":").Replace(text)
	if text == "24:00" {
		return date.Add(day), nil
	}
	for _, layout := range []string{"15:04", "3:04pm", "3pm"} {
		if t, err := time.Parse(layout, text); err == nil {
			return date.Add(time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute), nil
		}
	}
	return date, model.Refuse("%q is not a time of day. Write it as 20:00 or 8pm.", text)
}

// once refuses a time that the clocks skip or show twice.
func once(wall time.Time, zone *time.Location) (time.Time, error) {
	at, times := instant(wall, zone)
	if times != 1 {
		return at, model.Refuse("The clocks change in %s that night, so %s comes %s. Give the window in UTC.", zone, wall.Format("15:04"), prose.Count(times, "time"))
	}
	return at, nil
}
