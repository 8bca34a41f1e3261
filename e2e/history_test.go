//go:build e2e

package e2e

import (
	endian "encoding/binary"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// nested appends a message or a string to a protobuf message.
func nested(message []byte, number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, number, protowire.BytesType), value)
}

func TestPrometheusAnswersTheDoctorsQueries(t *testing.T) {
	t.Parallel()
	address, dir := freeAddress(t), t.TempDir()
	noError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), nil, 0o600))
	server := exec.CommandContext(t.Context(), controlplane.Tool("prometheus"), "--web.listen-address", address, "--log.level=error", "--web.enable-remote-write-receiver")
	server.Dir, server.Stderr = dir, t.Output()
	noError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if status, _ := fetch(address, "/-/ready"); status == http.StatusOK {
			break
		}
	}

	// Thirty hours of one container, a sample a minute, with one spike of memory.
	const minutes, mi = 30 * 60, 1 << 20
	now := time.Now().Truncate(time.Hour)
	var write []byte
	for name, value := range map[string]func(minute int) float64{
		"container_cpu_usage_seconds_total":         func(m int) float64 { return 0.12 * 60 * float64(m) },
		"container_cpu_cfs_periods_total":           func(m int) float64 { return 600 * float64(m) },
		"container_cpu_cfs_throttled_periods_total": func(m int) float64 { return 300 * float64(m) },
		"container_memory_working_set_bytes":        func(m int) float64 { return 200*mi + map[int]float64{333: 100 * mi}[m] },
	} {
		var series []byte
		for _, label := range [][2]string{{"__name__", name}, {"container", "app"}, {"namespace", "shop"}, {"pod", "cart-0"}} {
			series = nested(series, 1, nested(nested(nil, 1, []byte(label[0])), 2, []byte(label[1])))
		}
		for m := range minutes + 1 {
			sample := protowire.AppendFixed64(protowire.AppendTag(nil, 1, protowire.Fixed64Type), math.Float64bits(value(m)))
			at := now.Add(time.Duration(m-minutes) * time.Minute)
			series = nested(series, 2, protowire.AppendVarint(protowire.AppendTag(sample, 2, protowire.VarintType), uint64(at.UnixMilli())))
		}
		write = nested(write, 1, series)
	}
	// Remote write wants Snappy, in which one long literal is a valid block.
	block := endian.LittleEndian.AppendUint32(append(protowire.AppendVarint(nil, uint64(len(write))), 0xfc), uint32(len(write)-1))
	receiver := kube.Client{URL: "http://" + address, HTTP: &http.Client{Transport: sandbox.Loopback()}}
	noError(t, receiver.Do(t.Context(), http.MethodPost, "/api/v1/write", string(block)+string(write), nil))

	client, err := prometheus.New(config.Prometheus{URL: receiver.URL}, sandbox.Loopback())
	noError(t, err)
	app := model.Container{Pod: model.Ref{Kind: model.KindPod, Namespace: "shop", Name: "cart-0"}, Name: "app"}
	history, err := client.History(t.Context(), "shop", now)
	noError(t, err)
	if diff := cmp.Diff(map[model.Container]model.History{app: {Since: 30 * time.Hour, CPU: 120, Steady: 200 * mi, Peak: 300 * mi}}, history); diff != "" {
		t.Error(diff)
	}
	throttled, err := client.Throttled(t.Context(), "", now)
	if err != nil || fmt.Sprintf("%.2f", throttled[app]) != "0.50" {
		t.Errorf("throttled: %v, %v", throttled, err)
	}
	for _, namespace := range []string{`shop",pod!="`, `shop\`, "sh.*", "shop\n"} {
		if history, err := client.History(t.Context(), namespace, now); err != nil || len(history) > 0 {
			t.Errorf("namespace %q did not stay text: %v, %v", namespace, history, err)
		}
	}
}
