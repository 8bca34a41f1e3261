package window

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
)

var (
	separators = regexp.MustCompile(`[-/. ]+`)
	ordinal    = regexp.MustCompile(`(\d)(?:st|nd|rd|th)\b`)
)

// dateOf reads a day, given today. Both are midnight on the wall clock.
func dateOf(text string, today time.Time) (time.Time, error) {
	text = strings.TrimPrefix(text, "on ")
	switch text {
	case "", "today", "tonight":
		return today, nil
	case "tomorrow":
		return today.Add(day), nil
	}
	first, rest, _ := strings.Cut(text, " ")
	for ahead := range 7 {
		date := today.AddDate(0, 0, ahead)
		if len(first) < 3 || !strings.HasPrefix(strings.ToLower(date.Weekday().String()), first) {
			continue
		}
		if rest == "" {
			return date, nil
		}
		named, err := calendarDate(rest, today)
		if err == nil && named.Weekday() != date.Weekday() {
			err = model.Refuse("%s is a %s, not a %s. Check the date.", named.Format(time.DateOnly), named.Weekday(), date.Weekday())
		}
		return named, err
	}
	return calendarDate(text, today)
}

// calendarDate tries every order that people write a date in, and refuses if two differ.
func calendarDate(text string, today time.Time) (time.Time, error) {
	words := separators.ReplaceAllString(ordinal.ReplaceAllString(text, "$1"), " ")
	var readings []time.Time
	for _, layout := range []string{"2006 1 2", "2 1 2006", "1 2 2006", "2 1", "1 2", "2 Jan", "Jan 2", "2 January", "January 2", "2 Jan 2006", "Jan 2 2006", "2 January 2006", "January 2 2006"} {
		date, err := time.Parse(layout, strings.TrimSpace(words))
		if err != nil {
			continue
		}
		if date.Year() == 0 {
			// The nearest such day, so that yesterday's date is not taken for next year's.
			yearless := date
			if date = yearless.AddDate(today.Year(), 0, 0); today.Sub(date) > horizon/2 {
				date = yearless.AddDate(today.Year()+1, 0, 0)
			}
			if date.Day() != yearless.Day() {
				continue
			}
		}
		if !slices.ContainsFunc(readings, date.Equal) {
			readings = append(readings, date)
		}
	}
	switch len(readings) {
	case 0:
		return today, model.Refuse("%q is not a day. Write it as today, tomorrow, friday or 2026-08-01.", text)
	case 1:
		return readings[0], nil
	}
	return today, model.Refuse("%s could be %s or %s. Write it year first, as %s.", text, readings[0].Format("2 January"), readings[1].Format("2 January"), readings[0].Format(time.DateOnly))
}
