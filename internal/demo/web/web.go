// Package web is the demo in a browser: the stand-in's channel, drawn from the Block
// Kit that the bot really sent, beside a live picture of the cluster.
package web

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

// reimage is slow enough for a visitor to follow each node.
const reimage = 2500 * time.Millisecond

// mode says who plays the people.
type mode string

const (
	// untouched is a world in which nobody has acted, so the script can still play.
	untouched mode = "untouched"
	byHand    mode = "by-hand"
	scripted  mode = "scripted"
)

// show is one scenario, from its set-up until the visitor starts over.
type show struct {
	*demo.Stage
	scenario demo.Scenario
	// take tells one show from the next, so that the page knows to start afresh.
	take int
	// script is closed when the visitor asks to watch, and end ends the show.
	script chan struct{}
	end    context.CancelFunc

	mu   sync.Mutex
	mode mode
}

// theatre serves the page, and plays one show at a time.
type theatre struct {
	// current is nil while a world is being built.
	current atomic.Pointer[show]
	next    atomic.Pointer[demo.Scenario]
}

// Serve serves the page on a loopback listener until ctx ends. Narration goes to out.
func Serve(ctx context.Context, listener net.Listener, first demo.Scenario, out io.Writer) error {
	t := &theatre{}
	t.next.Store(&first)
	server := &http.Server{Handler: guard(listener.Addr(), t.routes()), ReadHeaderTimeout: 5 * time.Second}
	defer func() { _ = server.Close() }()
	go func() { _ = server.Serve(listener) }() // It ends when the server is closed.

	for take := 1; ctx.Err() == nil; take++ {
		if err := t.play(ctx, take, out); err != nil && !errors.Is(err, context.Canceled) {
			return err
		}
	}
	return nil
}

// play builds the next scenario's world, and keeps it until the show is ended.
func (t *theatre) play(ctx context.Context, take int, out io.Writer) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	scenario := *t.next.Load()
	hosted := scenario
	hosted.Play = func(stage *demo.Stage) {
		s := &show{Stage: stage, scenario: scenario, take: take, script: make(chan struct{}), end: end, mode: untouched}
		t.current.Store(s)
		defer t.current.Store(nil)
		select {
		case <-s.script:
			scenario.Play(stage)
			s.become(scripted, byHand)
		case <-ctx.Done():
		}
		<-ctx.Done()
		stage.Must(ctx.Err()) // A visitor may leave at any point, so the closing checks do not apply.
	}
	return demo.Play(ctx, hosted, demo.Options{Out: out})
}

// become changes the mode if it is from, and reports whether it did.
func (s *show) become(from, to mode) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mode != from {
		return false
	}
	s.mode = to
	return true
}

func (s *show) playedBy() mode {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.mode
}

// takeOver hands the people to the visitor, and slows the nodes to a pace for the eye.
func (s *show) takeOver() error {
	if s.become(untouched, byHand) {
		s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = max(p.Reimage, reimage) })
	}
	if s.playedBy() == scripted {
		return errors.New("the script is playing; wait for its end, or start over")
	}
	return nil
}

func (s *show) watch() error {
	if !s.become(untouched, scripted) {
		return errors.New("the script needs an untouched cluster; start over first")
	}
	close(s.script)
	return nil
}
