package cluster_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/embedded"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func serve(t *testing.T) (*sandbox.Server, *cluster.Client) {
	t.Helper()
	server := sandbox.Serve(embedded.New())
	t.Cleanup(server.Close)
	client, err := cluster.New(&rest.Config{Host: server.URL})
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func TestAWatchSaysWhenItHasLostTouchAndCatchesUp(t *testing.T) {
	server, client := serve(t)
	watch := client.Watch()
	defer watch.Close()
	until := func(what string, namespaces int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
			if snap, err := watch.Snapshot(); err != nil && namespaces < 0 || err == nil && len(snap.Namespaces) == namespaces {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("the watch never %s: %v", what, err)
			}
		}
	}
	create := func(name string) {
		t.Helper()
		if err := (&kube.Client{URL: server.URL, HTTP: server.Client()}).Create(t.Context(), kube.Namespaces, kube.Namespace(name)); err != nil {
			t.Fatal(err)
		}
	}
	until("listed", 0)
	create("one")
	until("saw a new object", 1)
	server.Break(sandbox.Down)
	server.CloseClientConnections()
	until("admitted to being out of touch", -1)
	server.Break(nil)
	create("two")
	until("caught up", 2)
}

func TestAForbiddenKindIsAnErrorThatNamesIt(t *testing.T) {
	server, client := serve(t)
	server.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/poddisruptionbudgets") {
			http.Error(w, "forbidden", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
	if _, err := client.Read(t.Context()); err == nil || !strings.Contains(err.Error(), "Without poddisruptionbudgets") {
		t.Errorf("got %v", err)
	}
}
