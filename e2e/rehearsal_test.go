//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// rehearsal upgrades a random cluster for real. Its kubelet acts between the drain's
// rounds of evictions and not on a timer, so a busy machine changes nothing.
type rehearsal struct {
	*randomCluster
	t     *testing.T
	plane *controlplane.Plane

	// serving and down are by workload: those with a Ready pod, and those that lost their last.
	serving, down map[string]bool
	// versions is the state of the pods, last changed at moved.
	versions string
	moved    time.Time
}

func (r *rehearsal) must(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatal(err)
	}
}

func listed[T any](r *rehearsal, resource kube.Resource) []T {
	namespace := r.pool.Name
	if resource == kube.Nodes || resource == kube.Volumes || resource == kube.Priorities || resource == kube.CSINodes {
		namespace = ""
	}
	items, err := kube.List[T](r.t.Context(), r.plane.Client, resource, namespace)
	r.must(err)
	return items
}

func rehearse(t *testing.T, plane *controlplane.Plane, c *randomCluster) *rehearsal {
	r := &rehearsal{randomCluster: c, t: t, plane: plane, serving: map[string]bool{}, down: map[string]bool{}}
	for _, creations := range [][]creation{c.objects, c.traps} {
		for _, one := range creations {
			r.must(plane.Create(t.Context(), one.resource, one.object))
		}
		r.rest()
	}
	return r
}

// remove takes the cluster off the control plane. Deleting the namespace would be slow.
func (r *rehearsal) remove() {
	for _, resource := range []kube.Resource{kube.Autoscalers, kube.Deployments, kube.ReplicaSets, kube.StatefulSets, kube.DaemonSets, kube.Jobs, kube.Budgets, kube.Pods} {
		r.must(r.plane.Delete(r.t.Context(), resource.Path(r.pool.Name)))
	}
	r.must(r.plane.Delete(r.t.Context(), kube.Nodes.Path("")+"?labelSelector=agentpool%3D"+r.pool.Name))
}

// rest waits until nothing has moved for a while, and the budgets have caught up.
func (r *rehearsal) rest() {
	for r.moved = time.Now(); ; time.Sleep(200 * time.Millisecond) {
		r.settle()
		snap := r.snapshot()
		if time.Since(r.moved) > time.Second && !slices.ContainsFunc(snap.Budgets, behind) &&
			!slices.ContainsFunc(snap.Quotas, func(q *corev1.ResourceQuota) bool { return !equality.Semantic.DeepEqual(q.Spec.Hard, q.Status.Hard) }) {
			clear(r.down)
			return
		}
	}
}

func behind(b *snapshot.Budget) bool {
	failed := len(b.Status.Conditions) > 0 && b.Status.Conditions[0].Reason == policyv1.SyncFailedReason
	return !failed && (b.Status.ObservedGeneration < b.Generation || int(b.Status.CurrentHealthy) != len(snapshot.Healthy(b.Pods)))
}

// settle plays the kubelet until the controllers and the scheduler have done what they can.
func (r *rehearsal) settle() {
	for ; ; time.Sleep(100 * time.Millisecond) {
		pods := listed[*corev1.Pod](r, kube.Pods)
		busy, stuck, live := r.observe(pods), len(r.traps) > 0, map[string]int{}
		crashed := map[string]bool{}
		for _, p := range pods {
			if p.DeletionTimestamp == nil && p.Status.Phase == corev1.PodRunning && !kube.PodReady(p) {
				crashed[workloadOf(p)], stuck = true, true
			}
		}
		for _, p := range pods {
			name := workloadOf(p)
			if live[name]++; p.Spec.NodeName == "" {
				busy, stuck = busy || len(p.Status.Conditions) == 0 || p.Status.NominatedNodeName != "" && time.Since(r.moved) < 5*time.Second, true
			} else if p.DeletionTimestamp != nil && r.disrupted(p) {
				busy = true
			} else if p.DeletionTimestamp != nil || p.Status.Phase == corev1.PodPending {
				if r.crashing[name] && !crashed[name] && p.DeletionTimestamp == nil {
					p.Annotations, crashed[name] = map[string]string{kubelet.Crash: ""}, true
				}
				busy, _ = true, kubelet.Sync(r.t.Context(), r.plane.Client, p) // What fails is tried again.
			}
		}
		short := false
		for name, n := range r.replicas {
			short = short || live[name] < n
		}
		// With a pod that is refused, broken or Pending, only silence tells that the rest is done.
		if quiet := time.Since(r.moved); !busy && (!short && !stuck || stuck && quiet > 700*time.Millisecond || quiet > time.Minute) {
			return
		}
	}
}

// disrupted reports whether a budget has yet to notice that the pod is leaving. Were it to
// go at once, a StatefulSet's next pod of that name would not count for two minutes.
func (r *rehearsal) disrupted(p *corev1.Pod) bool {
	return time.Since(r.moved) < time.Minute && slices.ContainsFunc(listed[*policyv1.PodDisruptionBudget](r, kube.Budgets), func(b *policyv1.PodDisruptionBudget) bool {
		_, disrupted := b.Status.DisruptedPods[p.Name]
		return disrupted
	})
}

func workloadOf(p *corev1.Pod) string {
	name, _, _ := strings.Cut(p.Name, "-")
	return name
}

// observe notes outages, and reports whether any pod has changed.
func (r *rehearsal) observe(pods []*corev1.Pod) bool {
	serving, versions := map[string]bool{}, ""
	for _, p := range pods {
		// The scheduler rewrites a Pending pod's message whenever another cluster's nodes change.
		versions += fmt.Sprint(p.UID, p.Spec.NodeName, p.Status.Phase, p.DeletionTimestamp == nil)
		if kube.PodReady(p) && p.DeletionTimestamp == nil && workloadOf(p) != "agent" {
			serving[workloadOf(p)] = true
		}
	}
	for name := range r.serving {
		if !serving[name] {
			r.down[name] = true
		}
	}
	changed := versions != r.versions
	if r.serving, r.versions = serving, versions; changed {
		r.moved = time.Now()
	}
	return changed
}

func gather[T snapshot.Object](r *rehearsal, resource kube.Resource) (objects []snapshot.Object) {
	for _, o := range listed[T](r, resource) {
		if resource != kube.Nodes || o.GetLabels()[upgrader.LabelPool] == r.pool.Name {
			objects = append(objects, o)
		}
	}
	return objects
}

func (r *rehearsal) snapshot(more ...[]snapshot.Object) *snapshot.Snapshot {
	return snapshot.Of(slices.Concat(append(more,
		gather[*corev1.Pod](r, kube.Pods), gather[*policyv1.PodDisruptionBudget](r, kube.Budgets), gather[*corev1.ResourceQuota](r, kube.Quotas))...)...)
}

func (r *rehearsal) forecast() model.Forecast {
	snap := r.snapshot(
		gather[*corev1.Node](r, kube.Nodes), gather[*appsv1.Deployment](r, kube.Deployments), gather[*appsv1.ReplicaSet](r, kube.ReplicaSets),
		gather[*appsv1.StatefulSet](r, kube.StatefulSets), gather[*appsv1.DaemonSet](r, kube.DaemonSets), gather[*batchv1.Job](r, kube.Jobs),
		gather[*autoscalingv2.HorizontalPodAutoscaler](r, kube.Autoscalers), gather[*corev1.LimitRange](r, kube.LimitRanges),
		gather[*corev1.PersistentVolume](r, kube.Volumes), gather[*corev1.PersistentVolumeClaim](r, kube.Claims), gather[*schedulingv1.PriorityClass](r, kube.Priorities),
		gather[*storagev1.CSINode](r, kube.CSINodes))
	return diagnose.Check(snap, diagnose.Upgrade{Pool: model.Pool{Name: r.pool.Name, MaxSurge: fmt.Sprint(r.surge), MaxUnavailable: fmt.Sprint(r.unavailable)}})
}

// apply makes a plan's changes as its patches say.
func (r *rehearsal) apply(plan []model.Fix) {
	for _, fix := range plan {
		switch fix.Kind {
		case model.SetSurge:
			r.surge, r.unavailable = fix.MaxSurge, 0
		case model.Scale, model.RaiseFloor:
			r.replicas[fix.Subject.Name], _ = fix.Patches[0].Fields[0].New.Int()
		}
		for _, patch := range fix.Patches {
			resource := kube.All[slices.IndexFunc(kube.All, func(k kube.Resource) bool { return k.Kind == patch.Object.Kind })]
			r.must(r.plane.Patch(r.t.Context(), resource.Path(patch.Object.Namespace, patch.Object.Name), string(patch.Merge())))
		}
		r.rest()
	}
}

// dryRunObjects reports whether kubectl's dry run of the drain meets a refusal.
func (r *rehearsal) dryRunObjects() bool {
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	cmd := exec.CommandContext(ctx, controlplane.Tool("kubectl"), "--kubeconfig", r.plane.KubeconfigFile, "--cache-dir", filepath.Join(filepath.Dir(r.plane.KubeconfigFile), "cache"),
		"drain", "-l", "agentpool="+r.pool.Name, "--dry-run=server", "--ignore-daemonsets", "--force")
	stderr, err := cmd.StderrPipe()
	r.must(errors.Join(err, cmd.Start()))
	refused, said := false, ""
	for lines := bufio.NewScanner(stderr); !refused && lines.Scan(); said += lines.Text() {
		if refused = strings.Contains(lines.Text(), "error when evicting"); refused {
			stop() // It would try for ever.
		}
	}
	if err := cmd.Wait(); !refused && err != nil {
		r.t.Fatalf("kubectl: %v: %s", err, said)
	}
	return refused
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// stalls runs the upgrade in a random order, with the surge in a random zone. It has
// stalled once no pod has changed for as long as patience.
func (r *rehearsal) stalls(patience time.Duration) bool {
	ctx, stop := context.WithCancel(r.t.Context())
	defer stop()
	client, idle := *r.plane.Client, 0
	// Each round of evictions starts with a list of all pods.
	client.HTTP = &http.Client{Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
		switch request.URL.Path {
		case kube.Pods.Path(""):
			before := r.moved
			if r.settle(); r.moved != before {
				idle = 0
			} else if idle++; idle > 4 && time.Since(r.moved) > patience {
				stop()
			}
			time.Sleep(time.Duration(min(idle, 4)) * 200 * time.Millisecond)
			request.URL.Path = kube.Pods.Path(r.pool.Name)
		case kube.Nodes.Path(""):
			r.moved, idle = time.Now(), 0
		}
		return r.plane.HTTP.Transport.RoundTrip(request)
	})}
	target := r.pool
	turn := r.IntN(len(target.Zones))
	target.Version, target.Zones = "1.34.1", slices.Concat(target.Zones[turn:], target.Zones[:turn])
	err := upgrader.Upgrade{
		Kube: &client, Pool: target, Count: r.nodes, MaxSurge: r.surge, MaxUnavailable: r.unavailable, DrainTimeout: time.Hour,
		Order: func(nodes []*corev1.Node) {
			r.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
		},
		Reimage: func(context.Context) { r.moved = time.Now(); r.settle() },
	}.Run(ctx)
	if ctx.Err() == nil {
		r.must(err)
	}
	return ctx.Err() != nil
}
