package change_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
)

const (
	namespace = "shop"
	name      = "cart"
	path      = namespace + "/" + name
	gitFile   = "prod/cart.yaml"
)

// How a subject is applied.
const (
	byHand = iota
	byFlux
	byArgo
	// byGit is Flux with a repository that Sluice may push to.
	byGit
)

// subject is an object, and one change to it.
type subject struct {
	name     string
	kind     model.FixKind
	resource kube.Resource
	by       int
	// typed is the value asked for.
	typed string
	// Each of these is a merge patch of the spec, or a pool's surge: before the change,
	// under it, and as someone else might set it.
	old, changed, theirs string
}

var (
	budget     = subject{"relax-budget", model.RelaxBudget, kube.Budgets, byHand, "1", `{"minAvailable":"100%"}`, `{"minAvailable":1}`, `{"minAvailable":"50%"}`}
	deployment = subject{"scale", model.Scale, kube.Deployments, byHand, "3", `{"replicas":2}`, `{"replicas":3}`, `{"replicas":4}`}
	keda       = subject{"raise-floor of KEDA", model.RaiseFloor, kube.ScaledObjects, byHand, "3", `{"minReplicaCount":null}`, `{"minReplicaCount":3}`, `{"minReplicaCount":4}`}
	quota      = subject{"raise-quota", model.RaiseQuota, kube.Quotas, byHand, "cpu=2000m", `{"hard":{"cpu":"1"}}`, `{"hard":{"cpu":"2"}}`, `{"hard":{"cpu":"3"}}`}
	surge      = subject{"set-surge", model.SetSurge, kube.Resource{}, byHand, "2", "1", "2", "33%"}

	subjects = []subject{
		budget, deployment, keda, quota, surge,
		{"relax-budget by a swap", model.RelaxBudget, kube.Budgets, byHand, "maxUnavailable=1",
			`{"maxUnavailable":null,"minAvailable":"100%"}`, `{"maxUnavailable":1,"minAvailable":null}`, `{"maxUnavailable":2,"minAvailable":null}`},
		{"raise-floor", model.RaiseFloor, kube.Autoscalers, byHand, "3",
			`{"maxReplicas":2,"minReplicas":2}`, `{"maxReplicas":3,"minReplicas":3}`, `{"maxReplicas":4,"minReplicas":3}`},
		budget.under(byFlux), deployment.under(byFlux), budget.under(byArgo), deployment.under(byArgo), budget.under(byGit), deployment.under(byGit),
	}
)

func (s subject) under(by int) subject {
	s.by, s.name = by, s.name+[]string{"", " under Flux", " under Argo CD", " through Git"}[by]
	return s
}

// scene is a world with a subject in it.
type scene struct {
	*world
	subject
}

// stage runs two Ready pods under a budget of 100%, adds the subject, and starts Sluice.
func (w *world) stage(of subject) scene {
	s := scene{w, of}
	w.must(w.kube.Create(w.Context(), kube.Deployments, kube.Deployment(namespace, name, 2)))
	w.must(w.kube.Create(w.Context(), kube.Budgets, kube.MinAvailable(namespace, name, "100%")))
	w.ready()
	const target = `"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"cart"}`
	switch s.resource {
	case kube.Autoscalers:
		w.create(kube.Autoscalers, namespace, `{"metadata":{"namespace":"shop","name":"cart"},"spec":{`+target+`,"minReplicas":2,"maxReplicas":2}}`)
	case kube.ScaledObjects:
		w.create(kube.ScaledObjects, namespace, `{"metadata":{"namespace":"shop","name":"cart"},"spec":{`+target+`}}`)
		w.create(kube.Autoscalers, namespace, `{"metadata":{"namespace":"shop","name":"keda-hpa-cart","ownerReferences":[{"kind":"ScaledObject","name":"cart"}]},"spec":{`+target+`,"minReplicas":1,"maxReplicas":100}}`)
	case kube.Quotas:
		w.create(kube.Quotas, namespace, `{"metadata":{"namespace":"shop","name":"cart"},"spec":{"hard":{"cpu":"1"}},"status":{"used":{"cpu":"500m"}}}`)
	}
	switch s.by {
	case byFlux, byGit:
		s.patch(`{"metadata":{"labels":{"kustomize.toolkit.fluxcd.io/name":"shop","kustomize.toolkit.fluxcd.io/namespace":"flux-system"}}}`)
	case byArgo:
		group, _, _ := strings.Cut(s.resource.APIVersion, "/")
		s.patch(fmt.Sprintf(`{"metadata":{"annotations":{"argocd.argoproj.io/tracking-id":"shop:%s/%s:%s"}}}`, group, s.resource.Kind, path))
		w.create(kube.Applications, "argocd", `{"metadata":{"namespace":"argocd","name":"shop"},"spec":{"ignoreDifferences":[{"kind":"Secret"}],"syncPolicy":{"automated":{"selfHeal":true}}}}`)
	}
	if s.by == byGit {
		w.git = fakegit.New(map[string]string{gitFile: s.manifest(s.old)})
		w.servers[gitHost] = w.git
	} else {
		w.config.Clusters[0].Changes.Repositories = nil
	}
	w.start()
	return s
}

func (w *world) create(r kube.Resource, namespace, object string) {
	w.must(w.kube.Do(w.Context(), http.MethodPost, r.Path(namespace), object, nil))
}

// ready has every pod start.
func (w *world) ready() {
	pods, err := kube.List[*corev1.Pod](w.Context(), w.kube, kube.Pods, namespace)
	w.must(err)
	for _, p := range pods {
		w.must(kubelet.Sync(w.Context(), w.kube, p))
	}
}

func (w *world) setPool(edit func(*fakeazure.Pool)) {
	w.azure.With(sandbox.Cluster, sandbox.Pool, edit)
}

func (w *world) pool() (pool fakeazure.Pool) {
	w.setPool(func(p *fakeazure.Pool) { pool = *p })
	return pool
}

// poolIs sets the pool's state, as an operation that Sluice did not start would.
func (w *world) poolIs(state string) { w.setPool(func(p *fakeazure.Pool) { p.State = state }) }

func (s scene) manifest(spec string) string {
	return fmt.Sprintf("kind: %s # By the team.\nmetadata: {namespace: %s, name: %s}\nspec: %s\n", s.resource.Kind, namespace, name, spec)
}

func (s scene) patch(patch string) {
	s.must(s.kube.Patch(context.Background(), s.resource.Path(namespace, name), patch))
}

func (s scene) live() *unstructured.Unstructured {
	o, err := kube.Get[*unstructured.Unstructured](context.Background(), s.kube, s.resource.Path(namespace, name))
	s.must(err)
	return o
}

// value reads the subject's fields, in the form of old, changed and theirs.
func (s scene) value() string {
	if s.kind == model.SetSurge {
		return s.pool().MaxSurge
	}
	var fields map[string]any
	s.must(json.Unmarshal([]byte(s.old), &fields))
	spec := s.live().Object["spec"].(map[string]any)
	for field := range fields {
		fields[field] = spec[field]
	}
	text, err := json.Marshal(fields)
	s.must(err)
	return string(text)
}

func (s scene) shows(value string) {
	s.Helper()
	s.expect(s.value() == value, "the object has %s, want %s", s.value(), value)
}

// set is an edit by someone else, made where they would make it.
func (s scene) set(value string) {
	switch {
	case s.kind == model.SetSurge:
		s.setPool(func(p *fakeazure.Pool) { p.MaxSurge = value })
	case s.by == byGit:
		s.git.Commit("Edit", map[string]string{gitFile: s.manifest(value)})
		fallthrough
	default:
		s.patch(`{"spec":` + value + `}`)
	}
}

// strip takes the marker off, as kubectl replace does.
func (s scene) strip() {
	live := s.live()
	for place, keys := range map[string]map[string]string{"labels": live.GetLabels(), "annotations": live.GetAnnotations()} {
		for key := range keys {
			if strings.HasPrefix(key, "sluice/") {
				s.patch(fmt.Sprintf(`{"metadata":{%q:{%q:null}}}`, place, key))
			}
		}
	}
}

// reconcile is one pass of Flux or Argo CD, if the subject has one.
func (s scene) reconcile() {
	if s.by == byGit {
		s.must(fakegit.Reconcile(s.Context(), s.kube, s.git.File(gitFile)))
	} else if s.by != byHand {
		s.must(fakegit.Reconcile(s.Context(), s.kube, s.manifest(s.old)))
	}
}

// traces returns what is left of Sluice on the subject and its Application.
func (s scene) traces() (found []string) {
	var texts []string
	if s.kind != model.SetSurge {
		meta, err := kube.Get[metav1.PartialObjectMetadata](s.Context(), s.kube, s.resource.Path(namespace, name))
		s.must(err)
		texts = append(texts, fmt.Sprint(meta.Labels, meta.Annotations))
	}
	if s.by == byArgo {
		app, err := kube.Get[json.RawMessage](s.Context(), s.kube, kube.Applications.Path("argocd", "shop"))
		s.must(err)
		s.expect(strings.Contains(string(app), `{"kind":"Secret"}`), "the Application has lost the team's own element: %s", app)
		texts = append(texts, string(app))
	}
	return slices.DeleteFunc(texts, func(text string) bool {
		return !strings.Contains(text, "sluice") && !strings.Contains(text, "disabled")
	})
}

// asItWas checks the values, the marker, any hold, and Git byte for byte.
func (s scene) asItWas() {
	s.Helper()
	s.shows(s.old)
	s.expect(len(s.traces()) == 0, "left behind: %s", s.traces())
	if s.by == byGit {
		s.expect(s.git.File(gitFile) == s.manifest(s.old), "Git has %s", s.git.File(gitFile))
	}
}

func (s scene) tryFix() (model.Fix, error) {
	if s.kind == model.SetSurge {
		return s.prepare(s.kind, sandbox.Pool, s.typed)
	}
	return s.prepare(s.kind, path, s.typed)
}

func (s scene) fix() model.Fix {
	s.Helper()
	fix, err := s.tryFix()
	s.must(err)
	return fix
}

func (s scene) proposed(length time.Duration) model.Change {
	s.Helper()
	c, err := s.ask(s.fix(), length)
	s.must(err)
	return c
}

// inForce makes the subject's change, and returns its ID.
func (s scene) inForce(length time.Duration) string {
	s.Helper()
	c := s.proposed(length)
	s.must(s.approve(c.Request))
	s.reconcile()
	s.pass(3 * time.Second)
	s.is(c.ID, model.ChangeActive)
	s.shows(s.changed)
	return c.ID
}

// run lets time pass with the reconciler at work.
func (s scene) run(d time.Duration) {
	const step = 5 * time.Second
	for ; d > 0; d -= step {
		s.pass(min(d, step))
		s.reconcile()
	}
}

// tracked checks that the object is as it was, or that the store knows that it may not be.
func (s scene) tracked() {
	s.Helper()
	dirty := s.value() == s.changed && s.by != byGit || s.by == byGit && s.git.File(gitFile) == s.manifest(s.changed)
	if dirty || len(s.traces()) > 0 {
		s.expect(slices.ContainsFunc(s.openChanges(), func(c model.Change) bool { return c.State.Live() }), "untracked: %s %s", s.value(), s.traces())
	}
}
