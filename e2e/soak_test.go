//go:build e2e && linux

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

var (
	soakRuns = flag.Int("soak.runs", 24, "how many runs the soak closes")
	soakSeed = flag.Uint64("soak.seed", 1, "the seed of the soak's faults")
)

// soak is people who keep upgrading eight clusters while everything around the bot fails.
type soak struct {
	*demo.Stage
	bot   *process
	dice  *rand.Rand
	sites map[string]*sandbox.Site
	// versions has a patch release for every run.
	versions []string
	// tried holds when each cluster was last asked for, and each card last answered.
	tried  map[string]time.Time
	faults int
	mend   func()

	// relaxed holds when each cluster's budget was seen to be relaxed.
	relaxed map[string][]time.Time
}

func TestSoak(t *testing.T) {
	k := &soak{
		bot: newProcess(t), dice: rand.New(rand.NewPCG(*soakSeed, 0)), mend: func() {},
		sites: map[string]*sandbox.Site{}, tried: map[string]time.Time{}, relaxed: map[string][]time.Time{},
	}
	play := func(*demo.Stage) {
		// Restarts would hide a leak, so they end half-way.
		k.work(*soakRuns/2, true)
		k.work(*soakRuns*3/4, false)
		k.rest()
		routines, heap := k.bot.metric(k.Stage, "go_goroutines"), k.bot.metric(k.Stage, "go_memstats_next_gc_bytes")
		k.work(*soakRuns+8, false)
		k.rest()
		routinesAfter, heapAfter := k.bot.metric(k.Stage, "go_goroutines"), k.bot.metric(k.Stage, "go_memstats_next_gc_bytes")
		t.Logf("%d runs, %d faults; goroutines %.0f then %.0f, heap goal %.0f then %.0f MB", k.closed(), k.faults, routines, routinesAfter, heap/1e6, heapAfter/1e6)
		k.Expect(routinesAfter < routines+25 && heapAfter < heap*1.5+8e6, "the bot grew")
		k.audit()
	}
	err := demo.Play(t.Context(), demo.Scenario{Setup: k.setUp, Play: play}, demo.Options{Serve: k.bot.serve})
	if log := k.bot.log.String(); err != nil {
		t.Fatalf("%v\n%s", err, log[max(0, len(log)-8000):])
	}
}

// addStrict adds a cluster whose one workload has a budget that must be relaxed.
func addStrict(s *demo.Stage, name string, versions []string) *sandbox.Site {
	pool := sandbox.NewPool(sandbox.Pool, "user", 3)
	pool.Reimage = 100 * time.Millisecond
	site := s.AddCluster(&fakeazure.Cluster{Name: name, Versions: versions, Pools: []*fakeazure.Pool{pool}})
	s.Must(site.Kube.Create(s.Context(), kube.Deployments, kube.Deployment(demo.Namespace, demo.Orders, 3)))
	s.Must(site.Kube.Create(s.Context(), kube.Budgets, kube.MinAvailable(demo.Namespace, demo.Orders, "100%")))
	site.StartKubelet(s.Context())
	return site
}

func (k *soak) setUp(s *demo.Stage) {
	k.Stage = s
	for patch := range *soakRuns + 20 {
		k.versions = append(k.versions, fmt.Sprint("1.33.", 4+patch))
	}
	for i := range 8 {
		name := fmt.Sprint("aks-soak-", i)
		k.sites[name] = addStrict(s, name, k.versions)
	}
}

func (k *soak) budget(cluster string) *policyv1.PodDisruptionBudget {
	b, _ := kube.Get[*policyv1.PodDisruptionBudget](k.Context(), k.sites[cluster].Kube, kube.Budgets.Path(demo.Namespace, demo.Orders))
	return b
}

// closed counts the runs that the bot has logged as closed.
func (k *soak) closed() int { return strings.Count(k.bot.log.String(), `"kind":"decision"`) }

// work goes on until that many runs have closed. What people send may be lost, as in life.
func (k *soak) work(runs int, restarts bool) {
	for last, moved := k.closed(), time.Now(); last < runs; time.Sleep(100 * time.Millisecond) {
		if now := k.closed(); now > last {
			last, moved = now, time.Now()
		}
		k.Expect(time.Since(moved) < 2*time.Minute, "no run has closed since the %dth", last)
		if k.due("fault", 1500*time.Millisecond) {
			k.mend()
			k.mend = k.fault(restarts)
		}
		for name := range k.sites {
			k.upgrade(name)
		}
		k.look()
		k.answer()
	}
	k.mend()
}

func (k *soak) due(what string, every time.Duration) bool {
	if time.Since(k.tried[what]) < every {
		return false
	}
	k.tried[what] = time.Now()
	return true
}

// look notes the budgets that are relaxed just now.
func (k *soak) look() {
	for cluster := range k.sites {
		if b := k.budget(cluster); b != nil && b.Spec.MinAvailable.String() != "100%" {
			k.relaxed[cluster] = append(k.relaxed[cluster], time.Now())
		}
	}
}

func (k *soak) upgrade(cluster string) {
	var target string
	k.Azure.With(cluster, sandbox.Pool, func(p *fakeazure.Pool) {
		if target = p.Version; p.State == "Succeeded" {
			target = k.versions[slices.Index(k.versions, p.Version)+1]
		}
	})
	if k.due(cluster, 3*time.Second) {
		go k.Slack.Type(sandbox.OnCall, sandbox.Channel, fmt.Sprintf("/sluice upgrade %s %s %s now for 1h", cluster, sandbox.Pool, target)) //nolint:errcheck // It may be lost.
	}
}

func button(m fakeslack.Message, label string) (fakeslack.Block, bool) {
	buttons := fakeslack.Buttons(m.Blocks)
	if i := slices.IndexFunc(buttons, func(b fakeslack.Block) bool { return b.Words() == label }); i >= 0 {
		return buttons[i], true
	}
	return fakeslack.Block{}, false
}

// answer has the approver submit the form that is open, or open the next. One run in
// twenty or so is stopped instead, wherever it has got to.
func (k *soak) answer() {
	if form, open := k.Slack.Modal(sandbox.Approver); open {
		_ = k.Slack.Submit(sandbox.Approver, form, demo.Values{"id": demo.Ticket, "accept": "yes"})
		k.Slack.Dismiss(sandbox.Approver)
		return
	}
	for _, m := range k.Slack.Messages() {
		if stop, ok := button(m, "Stop"); ok && k.due("stop"+m.TS, 4*time.Second) && k.dice.IntN(40) == 0 {
			_ = k.Slack.Click(sandbox.OnCall, m, stop)
		}
		if approve, ok := button(m, "Approve"); ok && k.due(m.TS, 8*time.Second) {
			_ = k.Slack.Click(sandbox.Approver, m, approve)
			return
		}
	}
}

// fault breaks one thing, and returns how to mend it.
func (k *soak) fault(restarts bool) (mend func()) {
	k.faults++
	breaking := func(fault sandbox.Fault, servers ...*sandbox.Server) func() {
		set := func(f sandbox.Fault) {
			for _, s := range servers {
				s.Break(f)
			}
		}
		set(fault)
		return func() { set(nil) }
	}
	// Half of the bot's requests fail, and half of those after they have landed.
	flaky := func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch luck := rand.IntN(4); {
		case luck < 2, r.Header.Get("Upgrade") != "", r.URL.Query().Has("watch"), strings.HasPrefix(r.UserAgent(), "Go-http") && strings.HasPrefix(r.URL.Path, "/api/v1"):
			next.ServeHTTP(w, r)
		case luck == 2:
			next.ServeHTTP(discard{}, r)
			fallthrough
		default:
			sandbox.Down(w, r, next)
		}
	}
	switch k.dice.IntN(8) {
	case 0:
		k.Slack.Disconnect()
	case 1:
		return breaking(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}, k.SlackServer)
	case 2:
		return breaking(flaky, k.SlackServer)
	case 3:
		return breaking(flaky, k.AzureServer)
	case 4, 5:
		var servers []*sandbox.Server
		for _, site := range k.sites {
			servers = append(servers, site.KubeServer)
		}
		return breaking(flaky, servers...)
	case 6:
		return k.bot.fillDisk(k.Stage)
	case 7:
		if restarts {
			k.StopBot()
			k.StartBot()
		}
	}
	return func() {}
}

type discard struct{}

func (discard) Header() http.Header         { return http.Header{} }
func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) WriteHeader(int)             {}

// rest lets the open runs finish.
func (k *soak) rest() {
	k.Until("every run and change has closed", func() bool {
		k.look()
		k.answer()
		if !k.due("status", time.Second) {
			return false
		}
		var status commands.Status
		out, _ := k.Terminal(commands.Output{JSON: true}, "status")
		k.Must(json.Unmarshal([]byte(out), &status))
		return len(status.Runs)+len(status.Changes) == 0
	})
}

// audit holds the record against what the clusters, the log and the channels show.
func (k *soak) audit() {
	log := k.bot.log.String()
	out, _ := k.Terminal(commands.Output{}, "audit", "export", "format=jsonl")
	var entries []model.Entry
	for line := range strings.Lines(out) {
		var e model.Entry
		k.Must(json.Unmarshal([]byte(line), &e))
		entries = append(entries, e)
	}
	for line := range strings.Lines(log) {
		var logged struct{ Entry *model.Entry }
		if json.Unmarshal([]byte(line), &logged) == nil && logged.Entry != nil {
			seq := logged.Entry.Seq
			k.Expect(seq <= uint64(len(entries)) && entries[seq-1].Hash == logged.Entry.Hash, "entry %d was lost", seq)
		}
	}
	// A change lasts about a second, and an API server that is down hides it, so some go unseen.
	k.Expect(len(k.relaxed) > len(k.sites)/2, "only %d clusters were seen to be changed", len(k.relaxed))
	for cluster := range k.sites {
		b := k.budget(cluster)
		k.Expect(b.Spec.MinAvailable.String() == "100%" && len(b.Annotations) == 0, "a change was left on %s: %v", cluster, b)
		k.Expect(slices.ContainsFunc(entries, func(e model.Entry) bool {
			return e.Cluster == cluster && strings.HasPrefix(e.Text, "Changed ")
		}), "%s was never changed", cluster)
		for _, seen := range k.relaxed[cluster] {
			k.Expect(approvedAt(entries, cluster, seen), "%s was changed at %s with no approved change open", cluster, seen)
		}
	}
	for _, m := range k.Slack.Messages() {
		if _, ok := button(m, "Approve"); ok {
			k.Says(k.Press(sandbox.Approver, m, "Approve"), "⚠")
		}
	}
}

// approvedAt reports whether the record shows an approved change open at an instant.
func approvedAt(entries []model.Entry, cluster string, at time.Time) bool {
	approved, open := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		switch state := model.ChangeState(e.Outcome); {
		case e.Cluster != cluster || e.Time.After(at):
		case e.Kind == model.EntryApproval && e.Outcome == string(model.RequestApproved):
			approved[e.Request] = true
		case e.Change != "" && state.Live() && approved[e.Request]:
			open[e.Change] = true
		// The budget is read before the time is, so a restore just then does not count.
		case e.Change != "" && state == model.ChangeRestored && e.Time.Before(at.Add(-2*time.Second)):
			delete(open, e.Change)
		}
	}
	return len(open) > 0
}
