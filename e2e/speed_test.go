//go:build e2e

package e2e

import (
	"errors"
	"flag"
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
	for _, c := range bulk.Sizes(*benchSeed) {
		b.Run(c.String(), func(b *testing.B) { run(b, c) })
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
		doctor, _ := cost(b, sluice, "doctor", config)
		pools, _ := cost(b, sluice, "check", config)
		why, _ := cost(b, sluice, "why", config, bulk.Sound)
		b.ReportMetric(pools/check, "all-pools/check")
		b.ReportMetric(doctor/check, "doctor/check")
		b.ReportMetric(why/raw, "why/download")
	})
}

// BenchmarkKubectl times what people do without Sluice: list what check reads, or ask
// the server to rehearse the drain of the pool.
func BenchmarkKubectl(b *testing.B) {
	sluice, kubectl := binary(b), controlplane.Tool("kubectl")
	plane := loaded(b, bulk.Cluster{Nodes: 1000, Seed: *benchSeed})
	config := "--kubeconfig=" + plane.KubeconfigFile
	check, _ := cost(b, sluice, "check", config, "--pool", bulk.Pool)
	get, _ := cost(b, kubectl, config, "get", "nodes,pods,deployments,replicasets,pdb", "-A", "-o", "wide")
	b.ReportMetric(get/check, "get/check")
	// The whole pool would take minutes, so this is two of its 200 nodes.
	began := time.Now()
	_ = exec.Command(kubectl, config, "drain", "--dry-run=server", "--timeout=5s", "--ignore-daemonsets", // Fails if a budget refuses.
		"aks-userpool01-31415926-vmss000000", "aks-userpool01-31415926-vmss000001").Run()
	b.ReportMetric(time.Since(began).Seconds()/check, "drain-2-nodes/check")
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
		doctor, _ := cost(b, sluice, "doctor", "--from", dump.Name())
		why, _ := cost(b, sluice, "why", "--from", dump.Name(), bulk.Blocked)
		b.ReportMetric(doctor/check, "doctor/check")
		b.ReportMetric(why/check, "why/check")
		b.ReportMetric(float64(info.Size())/1e6, "dump-MB")
		b.ReportMetric(check, "check-s")
		b.ReportMetric(check/jq, "check/jq")
		b.ReportMetric(memory, "check-MB")
	})
}
