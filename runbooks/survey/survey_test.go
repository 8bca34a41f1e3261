package survey_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/doctor"
	"github.com/sluice/sluice/runbooks/survey"
)

// front stands before the stage's cluster. It notes each path, and answers some itself.
type front struct {
	survey.Sources
	mu    sync.Mutex
	paths []string
}

func newFront(t *testing.T, s *demo.Stage, own map[string]http.HandlerFunc) *front {
	f, mux := &front{}, http.NewServeMux()
	behind, err := url.Parse(s.Kube.URL)
	s.Must(err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	proxy.Transport = s.Kube.HTTP.Transport
	mux.Handle("/", proxy)
	for path, handler := range own {
		mux.Handle(path, handler)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		f.paths = append(f.paths, r.URL.Path)
		f.mu.Unlock()
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	f.Kube, err = cluster.New(&rest.Config{Host: server.URL, BearerToken: s.Kube.Token})
	s.Must(err)
	return f
}

// beyond returns the paths asked for since the last call that are outside the namespace.
func (f *front) beyond() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	paths := f.paths
	f.paths = nil
	return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "/namespaces/"+demo.Namespace+"/") })
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestWhyReadsOnlyWhatItNeeds(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) { s.DeployOrders("3") }, func(s *demo.Stage) {
		f := newFront(t, s, nil)
		a, err := f.Why(t.Context(), demo.Namespace+"/"+demo.Orders)
		s.Must(err)
		s.Expect(len(a.Chain) == 1 && a.Chain[0].Code == "too-few-replicas", "the chain is %+v", a.Chain)
		read := f.beyond()
		s.Expect(slices.Equal(read, []string{kube.Priorities.Path("")}), "it also read %v", read)

		huge := kube.Deployment(demo.Namespace, "huge", 1)
		huge.Spec.Template.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = resource.MustParse("64")
		s.Create(kube.Deployments, huge)
		s.Until("why follows the Pending pod to the nodes", func() bool {
			a, err := f.Why(t.Context(), demo.Namespace+"/huge")
			return err == nil && len(a.Chain) > 0 && a.Chain[len(a.Chain)-1].Code == "pod-too-large"
		})
		s.Expect(slices.Contains(f.beyond(), kube.Nodes.Path("")), "it did not read the nodes")

		snap, err := f.Kube.Read(t.Context())
		s.Must(err)
		f.Watch = func(context.Context) (*snapshot.Snapshot, error) { return snap, nil }
		f.beyond()
		_, err = f.Why(t.Context(), demo.Namespace+"/huge")
		s.Must(err)
		s.Expect(!slices.Contains(f.paths, kube.Pods.Path(demo.Namespace)), "with a watch it listed pods: %v", f.paths)
	})
}

func TestASourceIsUsedOrNamedWithTheReason(t *testing.T) {
	t.Parallel()
	const metrics = "/apis/metrics.k8s.io/v1beta1/"
	demotest.Play(t, func(s *demo.Stage) {
		d := kube.Deployment(demo.Namespace, demo.Orders, 3)
		d.Spec.Template.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m")}
		s.Deploy(d, kube.MinAvailable(demo.Namespace, demo.Orders, "2"))
	}, func(s *demo.Stage) {
		report := func(own map[string]http.HandlerFunc) (text string) {
			r, err := newFront(t, s, own).Doctor(t.Context(), "")
			s.Must(err)
			for _, f := range r.Findings {
				text += fmt.Sprintln(f.Code, f.Summary)
			}
			return text + fmt.Sprint(r.NotRun)
		}
		s.Says(report(nil), "metrics API the cluster has no metrics API [use per container]", "Prometheus history none is configured [right-sizing]")
		s.Says(report(map[string]http.HandlerFunc{metrics: status(503)}), "metrics-api-down", "registered but does not answer")

		forbidden := report(map[string]http.HandlerFunc{metrics: status(403), kube.ConfigMaps.Path(doctor.StatusRef.Namespace): status(403)})
		s.Says(forbidden, "[autoscaler health]", "[use per container]")
		s.Expect(!strings.Contains(forbidden, "metrics-api-down") && !strings.Contains(forbidden, "autoscaler-not-running"), "a refusal was taken for a fault: %s", forbidden)

		pod := s.Pods()[0]
		s.Says(report(map[string]http.HandlerFunc{
			metrics + "pods": func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"items":[{"metadata":{"namespace":%q,"name":%q},"containers":[{"name":"app","usage":{"cpu":"495700123n","memory":"91136Ki"}}]}]}`, pod.Namespace, pod.Name)
			},
			metrics + "nodes": func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"items":[{"metadata":{"name":%q},"usage":{"cpu":"1","memory":"1Ki"}}]}`, pod.Spec.NodeName)
			},
		}), "cpu-throttled In 1 of its 3 pods, container app uses 496m of its 500m limit")
	})
}
