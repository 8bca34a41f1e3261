package web

import (
	"bytes"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"mime"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

//go:embed page
var files embed.FS

// maxAction is several times what Slack lets a person type.
const maxAction = 64 << 10

// guard keeps other sites out. A page elsewhere can make a browser post to loopback,
// or point its own name at it.
func guard(address net.Addr, next http.Handler) http.Handler {
	_, port, _ := net.SplitHostPort(address.String())
	hosts := []string{address.String(), "localhost:" + port}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if origin := r.Header.Get("Origin"); !slices.Contains(hosts, r.Host) || origin != "" && origin != "http://"+r.Host {
			http.Error(w, fmt.Sprintf("the demo answers only its own page, at http://%s", address), http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, r)
	})
}

// action is something that the visitor did. Each route reads the fields that it needs.
type action struct {
	User string
	Text string
	// TS is the message that Button is on, or "" for a modal or App Home.
	TS     string
	Button fakeslack.Block
	Values map[string]string
}

func (t *theatre) routes() http.Handler {
	page, _ := fs.Sub(files, "page") // The name is a valid path.
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(page))
	mux.Handle("GET /state", t.during(serveState))
	mux.Handle("GET /files/{ts}", t.during(serveFile))
	mux.Handle("POST /type", t.act(asPerson(typeLine)))
	mux.Handle("POST /click", t.act(asPerson(click)))
	mux.Handle("POST /submit", t.act(asPerson(submit)))
	mux.Handle("POST /dismiss", t.act(asPerson(func(s *show, a action) error { s.Slack.Dismiss(a.User); return nil })))
	mux.Handle("POST /home", t.act(func(s *show, a action) error { return s.Slack.OpenHome(a.User) }))
	mux.Handle("POST /watch", t.act(func(s *show, _ action) error { return s.watch() }))
	mux.Handle("POST /start", t.act(t.start))
	return mux
}

func (t *theatre) during(serve func(*show, http.ResponseWriter, *http.Request) error) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s := t.current.Load(); s == nil {
			http.Error(w, "the cluster is being built", http.StatusServiceUnavailable)
		} else if err := serve(s, w, r); err != nil {
			http.Error(w, err.Error(), http.StatusUnprocessableEntity)
		}
	})
}

func (t *theatre) act(do func(*show, action) error) http.Handler {
	return t.during(func(s *show, w http.ResponseWriter, r *http.Request) error {
		var a action
		if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxAction)).Decode(&a); err != nil {
			return err
		}
		if _, known := s.Slack.Users()[a.User]; !known {
			return fmt.Errorf("the workspace has no user %q", a.User)
		}
		return do(s, a)
	})
}

func asPerson(do func(*show, action) error) func(*show, action) error {
	return func(s *show, a action) error {
		if err := s.takeOver(); err != nil {
			return err
		}
		return do(s, a)
	}
}

func (t *theatre) start(s *show, a action) error {
	scenario, err := demo.Find(a.Text)
	if err != nil {
		return err
	}
	t.next.Store(&scenario)
	s.end()
	return nil
}

func typeLine(s *show, a action) error {
	command, rest, _ := strings.Cut(strings.TrimSpace(a.Text), " ")
	if !strings.EqualFold(command, slash) {
		return fmt.Errorf("only commands reach the bot; try %s help", slash)
	}
	return s.Slack.Type(a.User, sandbox.Channel, slash+" "+rest)
}

// click sends the button as the page had it, as Slack does: the card may have moved on.
func click(s *show, a action) error {
	m, _ := s.message(a.TS)
	return s.Slack.Click(a.User, m, a.Button)
}

func submit(s *show, a action) error {
	modal, open := s.Slack.Modal(a.User)
	if !open {
		return fmt.Errorf("%s has no form open", a.User)
	}
	return s.Slack.Submit(a.User, modal, a.Values)
}

func (s *show) message(ts string) (fakeslack.Message, bool) {
	for _, m := range s.Slack.Messages() {
		if m.TS == ts {
			return m, true
		}
	}
	return fakeslack.Message{}, false
}

// serveFile shows an upload. A report is HTML, so it gets no script and no origin.
func serveFile(s *show, w http.ResponseWriter, r *http.Request) error {
	m, found := s.message(r.PathValue("ts"))
	if !found || m.File == nil {
		http.NotFound(w, r)
		return nil
	}
	w.Header().Set("Content-Security-Policy", "sandbox allow-downloads; default-src 'none'; style-src 'unsafe-inline'")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": m.File.Name}))
	http.ServeContent(w, r, m.File.Name, time.Time{}, bytes.NewReader(m.File.Content))
	return nil
}
