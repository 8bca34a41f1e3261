package runbooks

import (
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// ParseWindow reads "now for 2h" or two RFC 3339 times joined by a slash. No
// words mean the cluster's usual length, from now.
func ParseWindow(typed string, cfg config.Upgrade, now time.Time) (model.Window, error) {
	w := model.Window{Start: now.UTC(), End: now.UTC().Add(cfg.Window.Duration)}
	var err, errEnd error
	if length, ok := strings.CutPrefix(strings.ToLower(typed), "now for "); ok {
		var d time.Duration
		d, err = time.ParseDuration(length)
		w.End = w.Start.Add(d)
	} else if typed != "" {
		start, end, _ := strings.Cut(strings.ToUpper(typed), "/")
		w.Start, err = time.Parse(time.RFC3339, start)
		w.End, errEnd = time.Parse(time.RFC3339, end)
	}
	switch {
	case err != nil || errEnd != nil:
		return w, model.Refuse("%q is not a window. Write it as now for 2h, or as 2026-08-01T20:00:00Z/2026-08-01T22:00:00Z.", typed)
	case !w.End.After(now) || !w.End.After(w.Start):
		return w, model.Refuse("That window ends at %s, which leaves no time. Give one that ends later.", prose.Time(w.End))
	}
	return w, nil
}
