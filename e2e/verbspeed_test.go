//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

const bulkName = "aks-bulk"

// BenchmarkVerbs times every verb of a running bot, from the keystroke to the reply or,
// where the verb starts work, to the record that it is done.
func BenchmarkVerbs(b *testing.B) {
	eachSize(b, func(b *testing.B, c bulk.Cluster) {
		w := stopwatch{plane: loaded(b, c), bot: newProcess(b), laps: map[string][]float64{}}
		raw := download(w.plane)
		setUp := func(s *demo.Stage) {
			// Nobody types this fast, so at the default poll it would time Azure's rate limit.
			s.Config.Azure.Poll = config.Duration{Duration: time.Second}
			s.Config.Clusters[0].Changes.MaxExtraReplicas = 20
			cluster := &fakeazure.Cluster{Name: bulkName, Kube: w.plane.Client, Versions: []string{sandbox.From, sandbox.To}}
			for i := range bulk.Pools {
				cluster.Pools = append(cluster.Pools, sandbox.NewPool(bulk.PoolName(i), "user", 0))
			}
			s.AddCluster(cluster)
			for i := range bulk.Pools {
				s.Azure.With(bulkName, bulk.PoolName(i), func(p *fakeazure.Pool) { p.Count = c.Nodes / bulk.Pools })
			}
		}
		play := func(s *demo.Stage) {
			w.Stage = s
			for range 3 {
				raw.run(b)
				w.typed("cold-check", "check "+bulkName+" "+bulk.Pool)
				w.night()
			}
			b.ReportMetric(w.peak, "bot-MB")
		}
		noError(b, demo.Play(b.Context(), demo.Scenario{Setup: setUp, Play: play}, demo.Options{Serve: w.bot.serve}))
		b.ReportMetric(raw.seconds(), "download-s")
		for name, laps := range w.laps {
			b.ReportMetric(median(laps)/raw.seconds(), name+"/download")
		}
	})
}

type stopwatch struct {
	*demo.Stage
	plane *controlplane.Plane
	bot   *process
	laps  map[string][]float64
	peak  float64
}

var runName, changeName, requestName = regexp.MustCompile(`R-\d+`), regexp.MustCompile(`C-\d+`), regexp.MustCompile(`A-\d+`)

// night opens a run, uses each verb while the bot watches the cluster for it, and ends it.
func (w *stopwatch) night() {
	var run string
	w.lap("upgrade", func() {
		run = w.opened(fmt.Sprintf("upgrade %s %s %s", bulkName, bulk.Pool, sandbox.To))
	})
	w.typed("check", "check "+bulkName+" "+bulk.Pool)
	w.typed("check-all", "check "+bulkName)
	w.typed("why", "why "+bulkName+" "+bulk.Sound)
	w.typed("why-blocked", "why "+bulkName+" "+bulk.Blocked)
	w.typed("doctor", "doctor "+bulkName)
	w.peak = max(w.peak, w.bot.megabytes(w.Stage))
	for _, verb := range []string{"status", "audit", "help"} {
		w.typed(verb, verb)
	}
	w.typed("export", "audit export")
	w.typed("verify", "audit verify")
	w.inTerminal("status")
	w.inTerminal("audit")
	backup := filepath.Join(w.Dir, "backup")
	w.inTerminal("backup", backup)
	w.Must(os.Remove(backup))
	w.change()
	w.lap("defer", func() {
		w.Type(sandbox.OnCall, "defer "+run)
		w.recorded(run + " closed")
	})
	w.typed("report", "report "+run)
	w.lap("resume", func() { run = w.opened("resume " + run) })
	w.lap("stop", func() {
		w.Type(sandbox.OnCall, "stop "+run)
		w.recorded(run + " closed")
	})
}

// opened waits for the first diagnosis of the run that a command opens.
func (w *stopwatch) opened(command string) (run string) {
	reply := w.Type(sandbox.OnCall, command)
	w.Says(reply, "Opened")
	run = runName.FindString(reply)
	w.recorded(strconv.Quote(run), strconv.Quote(string(model.EntryDiagnosis)))
	return run
}

// recorded waits for an entry with all of the phrases. Its message may wait on Slack's rate limit.
func (w *stopwatch) recorded(phrases ...string) {
	w.Until(fmt.Sprintf("the record says %q", phrases), func() bool {
		for line := range strings.Lines(w.bot.log.String()) {
			if !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(line, phrase) }) {
				return true
			}
		}
		return false
	})
}

func (w *stopwatch) change() {
	reply := w.typed("change", fmt.Sprintf("change %s scale %s 19", bulkName, bulk.Sound))
	w.Says(reply, "Asked for")
	change := changeName.FindString(reply)
	card := w.Request(bulk.Sound, change)
	w.lap("approve", func() {
		w.Approve(card)
		w.recorded("Changed ", "("+change+")")
	})
	w.Approve(w.Request(requestName.FindString(w.typed("extend", "extend "+change+" 30m")), change))
	w.Says(w.typed("keep", "keep "+change), "Asked")
	w.lap("restore", func() {
		w.Type(sandbox.OnCall, "restore "+change)
		w.recorded("Restored ", "("+change+")")
	})
}

func (w *stopwatch) typed(name, command string) (reply string) {
	w.lap(name, func() { reply = w.Type(sandbox.OnCall, command) })
	return reply
}

func (w *stopwatch) inTerminal(words ...string) {
	w.lap("terminal-"+words[0], func() {
		out, err := exec.Command(w.bot.path, append(words, "--data", w.DataDir)...).CombinedOutput()
		w.Expect(err == nil, "sluice %s: %v\n%s", words[0], err, out)
	})
}

func (w *stopwatch) lap(name string, do func()) {
	// Real clusters never stand still, so no answer may be reused.
	w.Must(w.plane.Patch(w.Context(), kube.Namespaces.Path("", "team-000"), fmt.Sprintf(`{"metadata":{"labels":{"tick":"%d"}}}`, time.Now().UnixNano())))
	began := time.Now()
	do()
	w.laps[name] = append(w.laps[name], time.Since(began).Seconds())
}
