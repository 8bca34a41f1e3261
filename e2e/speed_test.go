//go:build e2e

package e2e

import (
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/snapshot"
)

var benchSeed = flag.Uint64("bench.seed", 2, "the seed of the benchmarks' clusters")

// eachSize runs a benchmark on clusters of each size.
func eachSize(b *testing.B, run func(*testing.B, bulk.Cluster)) {
	for _, c := range []bulk.Cluster{{Nodes: 10}, {Nodes: 1000}, {Nodes: 1000, Rules: true}, {Nodes: 5000}} {
		c.Seed = *benchSeed
		name := fmt.Sprint("nodes=", c.Nodes)
		if c.Rules {
			name += "+rules"
		}
		b.Run(name, func(b *testing.B) { run(b, c) })
	}
}

func noError(b testing.TB, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// median times fn three times.
func median(fn func()) float64 {
	times := make([]float64, 3)
	for i := range times {
		began := time.Now()
		fn()
		times[i] = time.Since(began).Seconds()
	}
	slices.Sort(times)
	return times[1]
}

// cost runs a program, and returns its median seconds and its peak megabytes. Exit
// status 1 is an answer, such as "blocked".
func cost(b *testing.B, program string, args ...string) (seconds, megabytes float64) {
	b.Helper()
	seconds = median(func() {
		var complaint strings.Builder
		cmd := exec.Command(program, args...)
		cmd.Stderr = &complaint
		err := cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
			b.Fatalf("%s: %v\n%s", program, err, complaint.String())
		}
		megabytes = max(megabytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	})
	return seconds, megabytes
}

// loaded starts an API server that holds the cluster.
func loaded(b *testing.B, c bulk.Cluster) *controlplane.Plane {
	b.Helper()
	plane, err := controlplane.StartAPIServer(b.Context(), b.TempDir())
	noError(b, err)
	b.Cleanup(plane.Stop)
	noError(b, c.Load(b.Context(), plane.Etcd))
	return plane
}

// download times curl fetching, side by side and as protobuf, the lists that Sluice reads.
func download(b *testing.B, plane *controlplane.Plane) float64 {
	b.Helper()
	args := []string{"--silent", "--fail", "--insecure", "--parallel", "-H", "Authorization: Bearer " + plane.Token, "-H", "Accept: application/vnd.kubernetes.protobuf"}
	for _, k := range snapshot.Kinds {
		path := kube.Resource{APIVersion: k.APIVersion, Name: k.Resource}.Path("")
		args = append(args, "-o", os.DevNull, plane.URL+path+"?fieldSelector="+url.QueryEscape(k.Fields))
	}
	seconds, _ := cost(b, "curl", args...)
	return seconds
}

func BenchmarkTerminalLive(b *testing.B) {
	sluice := binary(b)
	eachSize(b, func(b *testing.B, c bulk.Cluster) {
		plane := loaded(b, c)
		config := "--kubeconfig=" + plane.KubeconfigFile
		download(b, plane) // Lets the server's cache catch up with etcd.
		raw := download(b, plane)
		check, memory := cost(b, sluice, "check", config, "--pool", bulk.Pool)
		b.ReportMetric(raw, "download-s")
		b.ReportMetric(check, "check-s")
		b.ReportMetric(check/raw, "check/download")
		b.ReportMetric(memory, "check-MB")
	})
}

func BenchmarkTerminalDump(b *testing.B) {
	sluice := binary(b)
	eachSize(b, func(b *testing.B, c bulk.Cluster) {
		dump, err := os.Create(filepath.Join(b.TempDir(), "cluster.json"))
		noError(b, err)
		noError(b, c.WriteDump(dump))
		info, err := dump.Stat()
		noError(b, errors.Join(err, dump.Close()))
		jq, _ := cost(b, "jq", "length", dump.Name())
		check, memory := cost(b, sluice, "check", "--from", dump.Name(), "--pool", bulk.Pool)
		b.ReportMetric(float64(info.Size())/1e6, "dump-MB")
		b.ReportMetric(check, "check-s")
		b.ReportMetric(check/jq, "check/jq")
		b.ReportMetric(memory, "check-MB")
	})
}
