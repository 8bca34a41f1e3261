// Package demotest plays scenarios from tests.
package demotest

import (
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
)

// Play plays a scenario on the embedded cluster.
func Play(t testing.TB, setup, play func(*demo.Stage)) {
	t.Helper()
	PlayWith(t, demo.Scenario{Setup: setup, Play: play}, demo.Options{})
}

// PlayWith plays a scenario, and shows the channel and the log if it fails.
func PlayWith(t testing.TB, scenario demo.Scenario, o demo.Options) {
	t.Helper()
	var transcript Buffer
	if o.Out = &transcript; o.Log == nil {
		o.Log = &transcript
	}
	if err := demo.Play(t.Context(), scenario, o); err != nil {
		t.Fatalf("%v\n%s", err, transcript.String())
	}
}

// ControlPlane starts a real control plane that lasts for the test. If its programs
// are missing the test fails: a skip would pass for proof.
func ControlPlane(t testing.TB) *controlplane.Plane {
	t.Helper()
	plane, err := controlplane.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(plane.Stop)
	return plane
}

// Buffer collects what several goroutines write.
type Buffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
