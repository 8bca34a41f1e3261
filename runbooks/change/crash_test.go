package change_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// A snapshot's lists go out together, so one of them stands for all.
func standsForAnother(c call) bool {
	list := c.host == kubeHost && !strings.Contains(c.what, "/namespaces/"+namespace) && !strings.Contains(c.what, "/argocd/")
	return list && !strings.Contains(c.what, "/pods")
}

// crashAt plays a change from its request to its expiry. Sluice dies at its nth call
// and stays dead for a while. It returns the calls that were made until then.
func crashAt(t *testing.T, of subject, n int, how fate, away time.Duration) (calls []call) {
	inWorld(t, func(w *world) {
		s := w.stage(of)
		fix := s.fix()
		first := w.bot
		w.inject(func(c call) fate {
			if first.dead.Load() || standsForAnother(c) {
				return answered
			}
			if calls = append(calls, c); len(calls)-1 != n {
				return answered
			}
			first.dead.Store(true)
			return how
		})
		if c, err := w.ask(fix, 25*time.Second); err == nil {
			_ = w.approve(c.Request) // It fails if Sluice dies meanwhile.
		}
		for range 100 {
			if s.tracked(); w.bot.dead.Load() {
				w.pass(away)
				s.tracked()
				w.restart()
			}
			if len(w.openChanges()) == 0 {
				break
			}
			s.run(5 * time.Second)
		}
		s.run(10 * time.Second) // Longer than a late write takes.
		w.expect(len(w.openChanges()) == 0, "a change is still open")
		s.asItWas()
		if n < 0 {
			w.is("C-1", model.ChangeRestored)
			w.said("Changed ", "Restored ", "It expired")
		}
	})
	return calls
}

func TestACrashAtAnyCallLeavesNothingBehind(t *testing.T) {
	for _, of := range subjects {
		t.Run(of.name, func(t *testing.T) {
			t.Parallel()
			crashes := 0
			for n, c := range crashAt(t, of, -1, answered, 0) {
				// A read leaves the same world whether or not it is answered.
				fates := map[string]fate{"before": failed}
				if c.writes {
					fates["after"] = unanswered
				}
				if c.writes && c.host != storeHost {
					fates["long before"] = late
				}
				for when, how := range fates {
					// Back at once, and for a write to the world also after the expiry.
					for _, away := range []time.Duration{0, 26 * time.Second} {
						if away == 0 || c.writes && c.host != storeHost {
							crashes++
							t.Run(fmt.Sprintf("%d %s %s for %v", n, when, c.host, away), func(t *testing.T) { crashAt(t, of, n, how, away) })
						}
					}
				}
			}
			t.Logf("%d crashes", crashes)
		})
	}
}
