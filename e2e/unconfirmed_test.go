//go:build e2e

package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// The patch lands, its reply is lost, and before Sluice looks again someone strips the
// marker and sets their own value. Only the server's field owners show whose the hold is.
func TestAHoldIsLiftedThoughItsWriteWasNeverConfirmedAndItsMarkerIsGone(t *testing.T) {
	t.Parallel()
	plane := demotest.ControlPlane(t)
	server, err := url.Parse(plane.URL)
	noError(t, err)
	proxy := sandbox.Serve(&httputil.ReverseProxy{Transport: plane.HTTP.Transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(server)
		r.Out.Header.Set("Authorization", "Bearer "+plane.Token)
	}})
	defer proxy.Close()
	var struck atomic.Bool
	proxy.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPatch || r.URL.Query().Has("dryRun") || struck.Swap(true) {
			next.ServeHTTP(w, r)
			return
		}
		next.ServeHTTP(httptest.NewRecorder(), r)
		const stripped = `"sluice/change":null,"sluice/expires":null,"sluice/uid":null,"sluice/replicas":null,"sluice/route":null,"sluice/owner.0":null`
		if err := plane.Patch(r.Context(), r.URL.Path, `{"metadata":{"labels":{`+stripped+`}},"spec":{"replicas":5}}`); err != nil {
			t.Error(err)
		}
		sandbox.Down(w, r, next)
	})
	demotest.PlayWith(t, demo.Scenario{
		Setup: func(s *demo.Stage) {
			s.Must(os.WriteFile(s.Kubeconfig, (&kube.Client{URL: proxy.URL}).Kubeconfig(), 0o600))
		},
		Play: func(s *demo.Stage) {
			m := team{s, plane.KubeconfigFile, "default", map[string]bool{}}
			m.apply(deploymentOf(3, fluxLabels))
			m.ask("scale", "4")
			m.Approve(m.card("is held off"))
			m.Await("C-1 was not restored")
			m.has("deploy/app", ".spec.replicas", "5")
			m.clean("deploy")
		},
	}, demo.Options{Cluster: plane.Client})
}
