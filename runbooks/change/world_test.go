package change_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/embedded"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// The stand-ins are called in process, so that tests run on virtual time. These
// hosts only tell them apart: nothing is dialled.
const (
	kubeHost  = "kube.invalid"
	azureHost = "azure.invalid"
	gitHost   = "git.invalid"
	storeHost = "store"
	slackHost = "slack"
)

const (
	ticket = "CHG-20260801-042"
	poll   = 10 * time.Second
	// lateness is inside a request's time-out, and off the whole seconds at which all else happens.
	lateness = 7*time.Second + time.Millisecond
)

var onCall = model.Person{ID: sandbox.OnCall, Name: "On-call"}

// call is one thing that Sluice asks of the world: a commit, a lookup or a request.
type call struct {
	host, what   string
	writes, late bool
}

// fate is what becomes of a call.
type fate int

const (
	answered fate = iota
	failed
	// unanswered lands, and its reply is lost.
	unanswered
	// late fails, and lands a few seconds afterwards.
	late
	// forbidden is turned down by admission.
	forbidden
	// hung gets no reply until its caller gives up.
	hung
)

// The worlds are small and short-lived, and collecting them is a third of the work.
func TestMain(m *testing.M) {
	debug.SetGCPercent(800)
	m.Run()
}

var errInjected = errors.New("injected fault")

// world is a cluster, Azure, Git and a store, with a Sluice that can die and start again.
type world struct {
	testing.TB
	kube    *kube.Client
	azure   *fakeazure.Azure
	git     *fakegit.Host
	servers map[string]http.Handler
	store   *store.Store
	config  *config.Config
	bot     *bot
	current atomic.Pointer[bot]

	// landing is held while a write lands, so that each can be judged alone.
	landing sync.Mutex
	mu      sync.Mutex
	fault   func(call) fate
	// around sees each of Sluice's writes to the world as it lands.
	around   func(call, func())
	outsider map[string]string
	pending  sync.WaitGroup
}

// inWorld runs a test on virtual time. The cluster has two nodes and no workload.
func inWorld(t *testing.T, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		w := &world{TB: t, azure: &fakeazure.Azure{}, outsider: map[string]string{}}
		w.servers = map[string]http.Handler{kubeHost: embedded.New(), azureHost: w.azure}
		w.kube = &kube.Client{URL: "https://" + kubeHost, HTTP: &http.Client{Transport: transport(w.serve)}}
		w.must(w.azure.Add(t.Context(), &fakeazure.Cluster{
			Group: sandbox.Group, Name: sandbox.Cluster, Kube: w.kube, Versions: []string{sandbox.From, sandbox.To},
			Pools: []*fakeazure.Pool{sandbox.NewPool(sandbox.Pool, "user", 2)},
		}))
		dir := t.TempDir()
		w.configure(dir)
		w.openStore(dir)
		defer func() {
			w.stop()
			w.pending.Wait()
			w.azure.Close()
			w.must(w.store.Close())
		}()
		test(w)
	})
}

func (w *world) configure(dir string) {
	for name, text := range map[string]string{"azure": fakeazure.Token, "git": fakegit.Token, "kubeconfig": string(w.kube.Kubeconfig())} {
		w.must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	var err error
	w.config, err = config.Read(strings.NewReader(fmt.Sprintf(`{
		slack: {channel: %[1]s},
		azure: {credential: token, secret: {file: "%[2]s/azure"}, endpoint: "https://%[3]s"},
		clusters: [{name: %[4]s, subscription: %[5]s, resourceGroup: %[6]s, kubernetes: {kubeconfig: "%[2]s/kubeconfig"},
			approvals: {requesters: [%[7]s], approvers: [%[8]s], escalateTo: [%[9]s]},
			changes: {sync: 1m, repositories: [{url: "https://%[10]s/platform.git", path: prod, token: {file: "%[2]s/git"}}]}}]}`,
		sandbox.Channel, dir, azureHost, sandbox.Cluster, fakeazure.Subscription, sandbox.Group, sandbox.OnCall, sandbox.Approver, sandbox.Manager, gitHost)))
	w.must(err)
}

// openStore makes a new database.
func (w *world) openStore(dir string) {
	var err error
	w.store, err = store.Create(dir)
	w.must(err)
	w.store.NoSync()
	w.store.OnCommit(func(c store.Commit) {
		if b := w.current.Load(); b != nil {
			if tell := b.listener.Load(); tell != nil {
				(*tell)(c)
			}
		}
	})
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) { return t(r) }

func (w *world) serve(r *http.Request) (*http.Response, error) {
	server, recorder := w.servers[r.URL.Host], httptest.NewRecorder()
	if server == nil {
		return nil, fmt.Errorf("there is no %s in this world", r.URL.Host)
	}
	if r = r.Clone(context.Background()); r.Body == nil {
		r.Body = http.NoBody
	}
	for key, values := range maps.Clone(r.Header) {
		r.Header[http.CanonicalHeaderKey(key)] = values // As a server does with what it reads.
	}
	server.ServeHTTP(recorder, r)
	reply := recorder.Result()
	reply.Request = r
	return reply, nil
}

// inject decides the fate of each of Sluice's calls from now on. Nil mends all.
func (w *world) inject(fault func(call) fate) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.fault = fault
}

// down is the fault of hosts that fail every call.
func down(hosts ...string) func(call) fate {
	return func(c call) fate {
		if slices.Contains(hosts, c.host) {
			return failed
		}
		return answered
	}
}

// dieAfter has Sluice die once so many more commits have landed.
func (w *world) dieAfter(commits int) {
	b := w.bot
	w.inject(func(c call) fate {
		if c.host == storeHost && commits > 0 {
			commits--
			b.dead.Store(commits == 0)
		}
		return answered
	})
}

func (w *world) prepare(kind model.FixKind, object, value string) (model.Fix, error) {
	snap, err := w.bot.site.Snapshot(w.Context())
	if err != nil {
		return model.Fix{}, err
	}
	return change.Preparer{Site: w.bot.site, Transport: w.bot}.ByName(w.Context(), snap, kind, object, value)
}

// ask puts a fix to the approvers, as the change command does.
func (w *world) ask(fix model.Fix, length time.Duration) (model.Change, error) {
	asked := []model.Change{{Fix: fix, Owner: onCall, Expires: time.Now().UTC().Add(length)}}
	err := w.bot.Update(func(tx *store.Tx) error {
		return approval.Ask(tx, w.bot.site.Cluster, &model.Request{Requester: onCall, Title: fix.Summary, Lapses: asked[0].Expires}, asked)
	})
	synctest.Wait()
	return asked[0], err
}

func (w *world) approve(id string) error {
	defer synctest.Wait()
	r, err := store.Get(w.store, (*store.Tx).Request, id)
	if err != nil {
		return err
	}
	return w.bot.desk.Approve(w.Context(), r, sandbox.Approver, ticket)
}

// extend asks for more time, and returns the request's ID.
func (w *world) extend(id string, more time.Duration) (string, error) {
	c := w.change(id)
	r := model.Request{Requester: onCall, Lapses: c.Expires}
	err := w.bot.Update(func(tx *store.Tx) error {
		return approval.AskLonger(tx, w.bot.site.Cluster, &r, []model.Change{c}, c.Expires.Add(more))
	})
	return r.ID, err
}

// keep asks to leave a change's values for good.
func (w *world) keep(id string) model.Request {
	c := w.change(id)
	r := model.Request{Requester: onCall, Lapses: c.Expires}
	w.must(w.store.Update(func(tx *store.Tx) error { return approval.AskToKeep(tx, w.bot.site.Cluster, &r, c) }))
	return r
}

func (w *world) order(id string, o model.Order) error {
	defer synctest.Wait()
	o.Reason = "It was asked for."
	return w.bot.Update(func(tx *store.Tx) error {
		_, err := tx.PutOrder(id, o)
		return err
	})
}

func (w *world) change(id string) model.Change {
	w.Helper()
	c, err := store.Get(w.store, (*store.Tx).Change, id)
	w.must(err)
	return c
}

func (w *world) openChanges() []model.Change {
	open, err := store.Read(w.store, (*store.Tx).OpenChanges)
	w.must(err)
	return open
}

// entries returns the audit trail, oldest first.
func (w *world) entries() (all []model.Entry) {
	w.must(w.store.View(func(tx *store.Tx) error {
		for seq := range tx.Head().Seq {
			e, err := tx.Entry(seq + 1)
			if all = append(all, e); err != nil {
				return err
			}
		}
		return nil
	}))
	return all
}

func (w *world) trail() string {
	var text strings.Builder
	for _, e := range w.entries() {
		fmt.Fprintf(&text, "%s %s: %s\n", e.Time.Format(time.TimeOnly), e.Kind, e.Text)
	}
	return text.String()
}

// expect fails the test with the audit trail, which tells the story.
func (w *world) expect(ok bool, format string, args ...any) {
	w.Helper()
	if !ok {
		w.Fatalf("%s\n%s", fmt.Sprintf(format, args...), w.trail())
	}
}

func (w *world) said(phrases ...string) {
	w.Helper()
	for _, phrase := range phrases {
		w.expect(strings.Contains(w.trail(), phrase), "the record lacks %q", phrase)
	}
}

func (w *world) is(id string, state model.ChangeState) {
	w.Helper()
	w.expect(w.change(id).State == state, "%s is %s, want %s", id, w.change(id).State, state)
}

func (w *world) refused(err error, phrase string) {
	w.Helper()
	w.expect(model.Refused(err) && strings.Contains(err.Error(), phrase), "got %v, want a refusal that says %q", err, phrase)
}
