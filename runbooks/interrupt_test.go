package runbooks_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeprometheus"
)

// No life of the bot is as long as the signal's grace, so only a clock that outlives it can stop the run.
func TestAStopConditionsClockOutlivesRestarts(t *testing.T) {
	const grace, life = 4 * time.Second, time.Second
	var gauge *fakeprometheus.Gauge
	night(t, "2", func(s *demo.Stage) {
		var server *sandbox.Server
		gauge, server = s.Gauge("backlog", 0)
		signal(s, server.URL, grace.Seconds())
		s.HoldNodes()
	}, func(s *demo.Stage) {
		started(s)
		gauge.Set(11)
		s.Until("the run stops", func() bool {
			s.StopBot()
			s.StartBot()
			time.Sleep(life)
			return runOf(s, "R-1").Closing()
		})
		s.Await("Stopping R-1", "Signal backlog is 11")
	})
}

func TestAStopWaitsForNoHungCallToAzure(t *testing.T) {
	t.Parallel()
	for name, hangs := range map[string]func(*http.Request) bool{
		"a read":    func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/usages") },
		"the write": func(r *http.Request) bool { return r.Method == http.MethodPut },
	} {
		t.Run(name, func(t *testing.T) {
			night(t, "2", nil, func(s *demo.Stage) {
				var calls atomic.Int32
				var timedOut atomic.Bool
				s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
					if !hangs(r) {
						next.ServeHTTP(w, r)
						return
					}
					calls.Add(1)
					_, _ = io.Copy(io.Discard, r.Body) // Until then the server does not notice a client that leaves.
					select {
					case <-r.Context().Done():
					case <-time.After(25 * time.Second): // Just short of the client's own limit.
						timedOut.Store(true)
					}
				})
				if s.Type(sandbox.OnCall, demo.Upgrade); name == "the write" {
					s.Approve(s.Request())
				}
				s.Until("the call hangs", func() bool { return calls.Load() > 0 })
				s.Type(sandbox.OnCall, "stop R-1")
				s.Await("closed as restored")
				s.Expect(!timedOut.Load() && calls.Load() == 1, "the stop waited for %d calls", calls.Load())
				s.Expect(said(s, "Delayed") == 0, "the stop was taken for a fault")
			})
		})
	}
}

// A request that was cut off may still land, even after a restart.
func TestAStartThatLandsAfterTheStopIsAborted(t *testing.T) {
	night(t, "2", func(s *demo.Stage) {
		s.HoldNodes()
		s.Config.Azure.Poll = demo.Seconds(3)
	}, func(s *demo.Stage) {
		puts := onPut(s, sandbox.Down)
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Approve(s.Request())
		s.Until("AKS is asked", func() bool { return puts.Load() > 0 })
		s.StopBot()
		s.Terminal(commands.Output{}, "stop", "R-1")
		s.StartBot()
		s.Until("the run waits or ends", func() bool {
			run := runOf(s, "R-1")
			return !run.Open() || strings.Contains(run.Waiting, "took the request")
		})
		s.Azure.Upgrade(sandbox.Cluster, sandbox.Pool, sandbox.To)
		s.Await("closed as restored")
		s.Expect(s.Pool().State == "Canceled", "the upgrade is %s", s.Pool().State)
	})
}
