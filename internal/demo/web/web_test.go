package web_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/web"
	"github.com/sluice/sluice/internal/sandbox"
)

// visitor talks to the page's server as the page's script would.
type visitor struct {
	*testing.T
	url string
}

func visit(t *testing.T) visitor {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- web.Serve(ctx, listener, demo.Scenarios()[0], io.Discard) }()
	t.Cleanup(func() {
		if stop(); <-ended != nil {
			t.Error("an interrupted demo ended in an error")
		}
	})
	v := visitor{t, "http://" + listener.Addr().String()}
	v.await(sandbox.OnCall, `"mode":"untouched"`)
	return v
}

// do posts body, or gets the path if there is none.
func (v visitor) do(path, body string, edit func(*http.Request)) (int, string) {
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	request, _ := http.NewRequestWithContext(v.Context(), method, v.url+path, strings.NewReader(body))
	if edit != nil {
		edit(request)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		v.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func (v visitor) await(user, phrase string) (state string) {
	v.Helper()
	for deadline := time.Now().Add(90 * time.Second); !strings.Contains(state, phrase); time.Sleep(20 * time.Millisecond) {
		if _, state = v.do("/state?user="+user, "", nil); time.Now().After(deadline) {
			v.Fatalf("no %s in: %s", phrase, state)
		}
	}
	return state
}

func TestOtherSitesAndBadInputChangeNothing(t *testing.T) {
	t.Parallel()
	v := visit(t)
	status := `{"user":"` + sandbox.OnCall + `","text":"/sluice status"}`
	for name, c := range map[string]struct {
		path, body string
		edit       func(*http.Request)
		want       string
	}{
		"another host":     {"/state", "", func(r *http.Request) { r.Host = "example.com" }, "only its own page"},
		"another origin":   {"/type", status, func(r *http.Request) { r.Header.Set("Origin", "http://example.com") }, "only its own page"},
		"another port":     {"/type", status, func(r *http.Request) { r.Header.Set("Origin", "http://127.0.0.1:1") }, "only its own page"},
		"an opaque origin": {"/type", status, func(r *http.Request) { r.Header.Set("Origin", "null") }, "only its own page"},
		"nobody":           {"/type", `{"user":"U0NOBODY"}`, nil, "no user"},
		"too much":         {"/type", `{"text":"` + strings.Repeat("x", 70_000) + `"}`, nil, "too large"},
		"no such scenario": {"/start", `{"user":"` + sandbox.OnCall + `","text":"referenc"}`, nil, "reference"},
	} {
		if code, said := v.do(c.path, c.body, c.edit); code < http.StatusBadRequest || !strings.Contains(said, c.want) {
			t.Errorf("%s: got %d %q, want a refusal with %q", name, code, said, c.want)
		}
	}
	v.await(sandbox.OnCall, `"mode":"untouched"`)
}

func TestEachPersonSeesOnlyTheirOwnRepliesUntilTheVisitorStartsOver(t *testing.T) {
	t.Parallel()
	v := visit(t)
	v.await(sandbox.OnCall, `"held":true`)
	v.do("/type", `{"user":"`+sandbox.Manager+`","text":" /Sluice help"}`, nil)
	v.await(sandbox.Manager, `"private":true`)
	if state := v.await(sandbox.OnCall, `"mode":"by-hand"`); strings.Contains(state, `"private":true`) {
		t.Errorf("on-call sees the manager's reply: %s", state)
	}
	if _, said := v.do("/watch", `{"user":"`+sandbox.OnCall+`"}`, nil); !strings.Contains(said, "start over") {
		t.Errorf("the script was let loose on a used world: %q", said)
	}

	v.do("/start", `{"user":"`+sandbox.OnCall+`","text":"denied"}`, nil)
	v.await(sandbox.Manager, `"scenario":"denied"`)
	v.do("/watch", `{"user":"`+sandbox.OnCall+`"}`, nil)
	v.await(sandbox.OnCall, "Not during the sale")
}
