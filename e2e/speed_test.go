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

// runner is a command line, and what it has cost.
type runner struct {
	line      []string
	laps      []float64
	megabytes float64
}

func command(line ...string) *runner { return &runner{line: line} }

func (r *runner) seconds() float64 { return median(r.laps) }

func median(laps []float64) float64 { return slices.Sorted(slices.Values(laps))[len(laps)/2] }

// run times the command once. Exit status 1 is an answer, such as "blocked".
func (r *runner) run(b *testing.B) {
	b.Helper()
	var complaint strings.Builder
	cmd, began := exec.Command(r.line[0], r.line[1:]...), time.Now()
	cmd.Stderr = &complaint
	err := cmd.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		b.Fatalf("%s: %v\n%s", r.line[0], err, complaint.String())
	}
	r.laps = append(r.laps, time.Since(began).Seconds())
	r.megabytes = max(r.megabytes, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
}

// race runs the commands in turn, three times, so that a slow spell falls on them all.
func race(b *testing.B, runners ...*runner) {
	b.Helper()
	for range 3 {
		for _, r := range runners {
			r.run(b)
		}
	}
}

// loaded starts an API server that holds the cluster.
func loaded(b *testing.B, c bulk.Cluster) *controlplane.Plane {
	b.Helper()
	plane, err := controlplane.StartAPIServer(b.Context(), b.TempDir())
	noError(b, err)
	b.Cleanup(plane.Stop)
	noError(b, c.Load(b.Context(), plane.Etcd))
	race(b, download(plane)) // Lets the server's cache catch up with etcd.
	return plane
}

// download is curl fetching, side by side and as protobuf, the lists that Sluice reads.
func download(plane *controlplane.Plane) *runner {
	args := []string{"curl", "--silent", "--fail", "--insecure", "--parallel", "-H", "Authorization: Bearer " + plane.Token, "-H", "Accept: application/vnd.kubernetes.protobuf"}
	for _, k := range snapshot.Kinds {
		path := kube.Resource{APIVersion: k.APIVersion, Name: k.Resource}.Path("")
		args = append(args, "-o", os.DevNull, plane.URL+path+"?fieldSelector="+url.QueryEscape(k.Fields))
	}
	return command(args...)
}

func BenchmarkTerminalLive(b *testing.B) {
	sluice := binary(b)
	eachSize(b, func(b *testing.B, c bulk.Cluster) {
		plane := loaded(b, c)
		config := "--kubeconfig=" + plane.KubeconfigFile
		raw, check, pools := download(plane), command(sluice, "check", config, "--pool", bulk.Pool), command(sluice, "check", config)
		doctor, why := command(sluice, "doctor", config), command(sluice, "why", config, bulk.Sound)
		race(b, raw, check, pools, doctor, why)
		b.ReportMetric(raw.seconds(), "download-s")
		b.ReportMetric(check.seconds(), "check-s")
		b.ReportMetric(check.seconds()/raw.seconds(), "check/download")
		b.ReportMetric(check.megabytes, "check-MB")
		b.ReportMetric(pools.seconds()/check.seconds(), "all-pools/check")
		b.ReportMetric(doctor.seconds()/check.seconds(), "doctor/check")
		b.ReportMetric(why.seconds()/raw.seconds(), "why/download")
	})
}

// BenchmarkKubectl times what people do without Sluice: list what check reads, or ask
// the server to rehearse the drain of the pool.
func BenchmarkKubectl(b *testing.B) {
	sluice, kubectl := binary(b), controlplane.Tool("kubectl")
	plane := loaded(b, bulk.Cluster{Nodes: 1000, Seed: *benchSeed})
	config := "--kubeconfig=" + plane.KubeconfigFile
	check, get := command(sluice, "check", config, "--pool", bulk.Pool), command(kubectl, config, "get", "nodes,pods,deployments,replicasets,pdb", "-A", "-o", "wide")
	race(b, check, get)
	b.ReportMetric(get.seconds()/check.seconds(), "get/check")
	// The whole pool would take minutes, so this is two of its 200 nodes.
	began := time.Now()
	_ = exec.Command(kubectl, config, "drain", "--dry-run=server", "--timeout=5s", "--ignore-daemonsets", // Fails if a budget refuses.
		"aks-userpool01-31415926-vmss000000", "aks-userpool01-31415926-vmss000001").Run()
	b.ReportMetric(time.Since(began).Seconds()/check.seconds(), "drain-2-nodes/check")
}

func BenchmarkTerminalDump(b *testing.B) {
	sluice := binary(b)
	eachSize(b, func(b *testing.B, c bulk.Cluster) {
		dump, err := os.Create(filepath.Join(b.TempDir(), "cluster.json"))
		noError(b, err)
		noError(b, c.WriteDump(dump))
		info, err := dump.Stat()
		noError(b, errors.Join(err, dump.Close()))
		from := "--from=" + dump.Name()
		jq, check := command("jq", "length", dump.Name()), command(sluice, "check", from, "--pool", bulk.Pool)
		doctor, why := command(sluice, "doctor", from), command(sluice, "why", from, bulk.Blocked)
		race(b, jq, check, doctor, why)
		b.ReportMetric(float64(info.Size())/1e6, "dump-MB")
		b.ReportMetric(check.seconds(), "check-s")
		b.ReportMetric(check.seconds()/jq.seconds(), "check/jq")
		b.ReportMetric(check.megabytes, "check-MB")
		b.ReportMetric(doctor.seconds()/check.seconds(), "doctor/check")
		b.ReportMetric(why.seconds()/check.seconds(), "why/check")
	})
}
