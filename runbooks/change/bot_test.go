package change_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/change"
	"github.com/sluice/sluice/store"
)

// bot is one life of Sluice. Once it is dead, nothing that it does reaches the world.
type bot struct {
	*world
	site     *fleet.Site
	desk     *approval.Desk
	dead     atomic.Bool
	listener atomic.Pointer[func(store.Commit)]
	end      func()
}

func (w *world) start() {
	b := &bot{world: w}
	sites, err := fleet.Connect(w.config, b)
	w.must(err)
	b.site = sites[0]
	b.site.Kube, err = cluster.New(&rest.Config{Host: w.kube.URL, Transport: b})
	w.must(err)
	gate := &access.Gate{Config: w.config, Directory: b}
	b.desk = &approval.Desk{DB: b, Gate: gate}
	worker := &change.Worker{DB: b, Fleet: sites, Gate: gate, Transport: b, Install: w.store.Install(), Poll: poll}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	w.bot, b.end = b, func() { cancel(); w.must(<-ended) }
	w.current.Store(b)
	go func() {
		ended <- worker.Serve(ctx, slog.New(panics{w}), func(tell func(store.Commit)) { b.listener.Store(&tell) })
	}()
	synctest.Wait()
}

// panics is a log that fails the test on a panic, which the queue would only retry.
type panics struct{ testing.TB }

func (panics) Enabled(context.Context, slog.Level) bool { return true }
func (p panics) WithAttrs([]slog.Attr) slog.Handler     { return p }
func (p panics) WithGroup(string) slog.Handler          { return p }
func (p panics) Handle(_ context.Context, r slog.Record) error {
	for a := range r.Attrs {
		if text := a.Value.Resolve().String(); strings.Contains(text, "internal error") {
			p.Error(text)
		}
	}
	return nil
}

func (w *world) stop() {
	if w.bot != nil {
		w.bot.dead.Store(true)
		w.bot.end()
		w.bot = nil
	}
}

func (w *world) restart() {
	w.stop()
	w.start()
}

// pass lets time go by.
func (w *world) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (b *bot) fateOf(c call) fate {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.dead.Load():
		return failed
	case b.fault == nil:
		return answered
	}
	return b.fault(c)
}

func (b *bot) View(fn func(*store.Tx) error) error { return b.store.View(fn) }

func (b *bot) Update(fn func(*store.Tx) error) error {
	switch b.fateOf(call{host: storeHost, what: "commit", writes: true}) {
	case answered:
		return b.store.Update(fn)
	case unanswered:
		return errors.Join(b.store.Update(fn), errInjected)
	}
	return errInjected
}

func (b *bot) Member(_ context.Context, user string) (access.Member, error) {
	if b.fateOf(call{host: slackHost, what: "look up " + user}) != answered {
		return access.Member{}, errInjected
	}
	return access.Member{Name: user, Outsider: b.outsider[user]}, nil
}

func (b *bot) Group(context.Context, string) ([]string, error) { return nil, nil }

func (b *bot) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if r.Body != nil {
		body, _ := io.ReadAll(r.Body)
		r = r.Clone(r.Context())
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	c := call{host: r.URL.Host, what: r.Method + " " + r.URL.RequestURI()}
	c.writes = r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "git-upload-pack")
	land := func() (reply *http.Response, err error) {
		if !c.writes || b.around == nil {
			return b.serve(r)
		}
		b.landing.Lock()
		defer b.landing.Unlock()
		b.around(c, func() { reply, err = b.serve(r) }) //nolint:bodyclose // The caller closes it.
		return reply, err
	}
	switch b.fateOf(c) {
	case answered:
		return land()
	case unanswered:
		_, _ = land() //nolint:bodyclose // In memory.
	case late:
		b.pending.Go(func() {
			time.Sleep(lateness)
			c.late = true
			_, _ = land() //nolint:bodyclose // In memory.
		})
	case forbidden:
		recorder := httptest.NewRecorder()
		recorder.Header().Set("Content-Type", "application/json")
		recorder.WriteHeader(http.StatusForbidden)
		_, _ = recorder.WriteString(`{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","code":403,"message":"denied by policy"}`)
		reply := recorder.Result()
		reply.Request = r
		return reply, nil
	case hung:
		<-r.Context().Done()
	}
	return nil, errInjected
}
