//go:build e2e

package e2e

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
)

// fillDisk makes every write of the bot fail, until free is called. To the database,
// a limit on file size is a full disk.
func (p *process) fillDisk(s *demo.Stage) (free func()) {
	limit := func(bytes uint64) {
		s.Must(unix.Prlimit(int(p.pid.Load()), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	limit(0)
	return func() { limit(unix.RLIM_INFINITY) }
}

func TestAFullDiskKeepsNoUpgradeGoing(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, window string
		backlog      float64
	}{{"The window ended", " now for 15s", 0}, {"Signal backlog is 11", "", 11}} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			bot := newProcess(t)
			demotest.PlayWith(t, demo.Scenario{Setup: (*demo.Stage).HoldNodes, Play: func(s *demo.Stage) {
				gauge, server := s.Gauge("backlog", 0)
				s.StopBot()
				s.Config.Clusters[0].Prometheus = config.Prometheus{URL: server.URL, Signals: []config.Signal{{Name: "backlog", Query: "backlog", Max: new(10.0), For: demo.Seconds(1)}}}
				s.StartBot()
				s.Type(sandbox.OnCall, demo.Upgrade+c.window)
				s.Approve(s.Request())
				s.Await("AKS is upgrading")
				free := bot.fillDisk(s)
				gauge.Set(c.backlog)
				s.Until("the upgrade is aborted", func() bool { return s.Pool().State == "Canceled" })
				free()
				s.Await("closed as deferred", c.name)
				s.Await("Aborted the upgrade", "could not be written")
			}}, demo.Options{Serve: bot.serve})
		})
	}
}
