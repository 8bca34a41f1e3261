//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
)

// process is the built binary as a scenario's bot. Stopping it is a SIGKILL.
type process struct {
	path, health string
	log          demotest.Buffer
	pid          atomic.Int64
}

func newProcess(t testing.TB) *process {
	t.Helper()
	return &process{path: binary(t), health: freeAddress(t)}
}

func (p *process) serve(ctx context.Context, configFile, dataDir string) error {
	cmd := exec.CommandContext(ctx, p.path, "serve", "--config", configFile, "--data", dataDir, "--listen", p.health)
	cmd.Stderr = &p.log
	if err := cmd.Start(); err != nil {
		return err
	}
	p.pid.Store(int64(cmd.Process.Pid))
	if err := cmd.Wait(); ctx.Err() == nil {
		log := p.log.String()
		return fmt.Errorf("sluice serve ended by itself: %w\n%s", err, log[max(0, len(log)-4000):])
	}
	return nil
}

// metric reads one of the bot's own metrics that has no labels.
func (p *process) metric(s *demo.Stage, name string) float64 {
	_, page := fetch(p.health, "/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindSubmatch(page)
	s.Expect(match != nil, "there is no metric %s", name)
	value, err := strconv.ParseFloat(string(match[1]), 64)
	s.Must(err)
	return value
}

func (p *process) megabytes(s *demo.Stage) float64 {
	return p.metric(s, "process_resident_memory_bytes") / 1e6
}
