//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

// freeAddress returns a loopback address for a program to listen on.
func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// fetch returns status 0 while nothing listens.
func fetch(address, path string) (status int, body []byte) {
	reply, err := http.Get("http://" + address + path)
	if err != nil {
		return 0, nil
	}
	defer reply.Body.Close()
	body, _ = io.ReadAll(reply.Body)
	return reply.StatusCode, body
}

func TestSIGTERMEndsTheBotCleanlyAndStopsNothing(t *testing.T) {
	t.Parallel()
	sluice, address := binary(t), freeAddress(t)
	var log demotest.Buffer
	serve := func(ctx context.Context, configFile, dataDir string) error {
		cmd := exec.CommandContext(ctx, sluice, "serve", "--config", configFile, "--data", dataDir, "--listen", address)
		// As a kubelet does: SIGTERM, then SIGKILL when the grace period is over.
		cmd.Stderr, cmd.WaitDelay, cmd.Cancel = &log, 30*time.Second, func() error { return cmd.Process.Signal(syscall.SIGTERM) }
		if err := cmd.Run(); !cmd.ProcessState.Success() {
			return fmt.Errorf("sluice serve: %w\n%s", err, log.String())
		}
		return nil
	}
	demotest.PlayWith(t, demo.Scenario{
		Setup: func(s *demo.Stage) {
			s.DeployOrders("100%")
			s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = time.Hour })
		},
		Play: func(s *demo.Stage) {
			live := func(n int) {
				line := fmt.Appendf(nil, "sluice_changes_live{aks_cluster=%q} %d\n", sandbox.Cluster, n)
				s.Until(string(line), func() bool { _, metrics := fetch(address, "/metrics"); return bytes.Contains(metrics, line) })
			}
			s.Until("the bot is ready", func() bool { status, _ := fetch(address, "/readyz"); return status == http.StatusOK })
			check := exec.CommandContext(s.Context(), sluice, "setup", "check", "--config", s.ConfigFile())
			report, _ := check.Output() // The stand-ins grant nothing, so it must fail.
			s.Expect(check.ProcessState.ExitCode() == 1, "setup check ended with %v", check.ProcessState)
			s.Says(string(report), "The app token opens Socket Mode", "Sluice is not ready")

			s.Type(sandbox.OnCall, demo.Upgrade)
			s.Approve(s.Request())
			s.Until("AKS starts", func() bool { return s.Pool().Puts == 1 })
			live(1)

			s.StopBot()
			s.Says(log.String(), `"msg":"stopped"`)
			s.Expect(s.Budget().Spec.MinAvailable.String() == "2" && s.Pool().State == "Upgrading", "SIGTERM stopped the run")
			s.StartBot()
			live(1)
			s.Type(sandbox.OnCall, "stop R-1 enough")
			live(0)
			s.AsItWas("100%")
		},
	}, demo.Options{Serve: serve})
}
