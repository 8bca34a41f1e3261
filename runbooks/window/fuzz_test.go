package window_test

import (
	"testing"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/window"
)

func FuzzParse(f *testing.F) {
	for _, typed := range []string{"now for 2h", "tomorrow 20:00-22:00 UTC", "2026-08-01T20:00:00Z/2026-08-01T22:00:00Z", "sat 1am for 90 min Europe/Amsterdam", "1 aug 23:00-01:00 +02"} {
		f.Add(typed)
	}
	at := time.Date(2026, 7, 30, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, typed string) {
		w, err := window.Parse(typed, config.Upgrade{Window: config.Duration{Duration: 2 * time.Hour}}, at)
		if err != nil && !model.Refused(err) || err == nil && (!w.End.After(w.Start) || !w.End.After(at)) {
			t.Errorf("%q gave %v, %v", typed, w, err)
		}
	})
}
