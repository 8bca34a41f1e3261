//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
)

// scrapingPrometheus starts a real Prometheus on loopback that scrapes target, and returns its URL.
func scrapingPrometheus(t *testing.T, s *demo.Stage, target *sandbox.Server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	address, dir := listener.Addr().String(), t.TempDir()
	listener.Close()
	settings := fmt.Sprintf("scrape_configs: [{job_name: orders, scrape_interval: 200ms, static_configs: [{targets: [%q]}]}]", target.Listener.Addr())
	s.Must(os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(settings), 0o600))
	server := exec.CommandContext(t.Context(), controlplane.Tool("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data", "--web.listen-address="+address)
	server.Dir = dir
	s.Must(server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return "http://" + address
}

func TestSignalsOnARealPrometheus(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		s.DeployOrders("100%")
		s.HoldNodes()
	}, func(s *demo.Stage) {
		gauge, target := s.Gauge(demo.ErrorRatio, 0.02)
		cfg := config.Prometheus{URL: scrapingPrometheus(t, s, target), Baseline: config.Duration{Duration: 30 * time.Minute}}
		client, err := prometheus.New(cfg, sandbox.Loopback())
		s.Must(err)
		read := func(signal config.Signal) string {
			cfg.Signals = []config.Signal{signal}
			r := client.Read(t.Context(), cfg, nil)[0]
			return fmt.Sprint(r.Breach, r.Err)
		}
		const sound, two = "<nil>", `label_replace(vector(1), "a", "1", "", "") or label_replace(vector(9), "a", "2", "", "")`
		s.Until("Prometheus has scraped", func() bool { return read(config.Signal{Query: demo.ErrorRatio, RisePercent: new(1.0)}) == sound })
		for _, c := range []struct {
			config.Signal
			want string
		}{
			{config.Signal{Query: "3", Max: new(3.0)}, sound},
			{config.Signal{Query: two, Max: new(5.0)}, "is 9, above 5"},
			{config.Signal{Query: two, Min: new(5.0)}, "is 1, below 5"},
			{config.Signal{Query: "vector(1) / 0", Max: new(5.0)}, "is +Inf"},
			{config.Signal{Query: "vector(0) / 0", Max: new(5.0)}, "gives NaN"},
			{config.Signal{Query: "no_such_series", Max: new(5.0)}, "gives no number"},
			{config.Signal{Query: "rate(", Max: new(5.0)}, "parse error"},
			{config.Signal{Query: "up[5m]", Max: new(5.0)}, "instant vector"},
			// 1 until five minutes ago, and 3 since.
			{config.Signal{Query: fmt.Sprintf("1 + 2 * (time() > bool %d)", time.Now().Unix()-300), RisePercent: new(100.0)}, "is 3, above 2 (its baseline of 1"},
			{config.Signal{Query: fmt.Sprintf("time() > bool %d", time.Now().Unix()-300), RisePercent: new(100.0), Max: new(1.0)}, sound},
		} {
			got := read(c.Signal)
			s.Expect(got == c.want || c.want != sound && strings.Contains(got, c.want), "%s gave %s; want %s", c.Query, got, c.want)
		}
		s.PlaySignalBreach(gauge, cfg.URL)
	})
}

func TestDeprecatedAPIsOnARealAPIServer(t *testing.T) {
	t.Parallel()
	plane, err := controlplane.StartAPIServer(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plane.Stop)
	client, err := cluster.Connect(config.Kubernetes{Kubeconfig: plane.KubeconfigFile})
	if err != nil {
		t.Fatal(err)
	}
	if err := plane.Do(t.Context(), http.MethodGet, "/api/v1/componentstatuses", nil, nil); err != nil {
		t.Fatal(err)
	}
	// The server counts a request only after it has answered.
	err = wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		apis, err := client.DeprecatedAPIs(ctx)
		return slices.Contains(apis, cluster.DeprecatedAPI{GroupVersion: "v1", Resource: "componentstatuses"}), err
	})
	if err != nil {
		t.Error(err)
	}
}
