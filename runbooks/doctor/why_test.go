package doctor_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/doctor"
)

func find(in doctor.Input, typed string) (doctor.Subject, error) {
	name, err := doctor.ParseName(typed)
	if err != nil {
		return doctor.Subject{}, err
	}
	return doctor.Find(in.Snap, name)
}

func TestWhyFollowsTheChainFromSymptomToCause(t *testing.T) {
	probeFails := func(w *world) *app {
		a := w.app("shop/cart", 3, asks("cpu=250m", "cpu=500m memory=128Mi")).budget("2", 0)
		a.unready()
		w.event("Pod/shop/cart-5d8-2", time.Minute, "Unhealthy", "Readiness probe failed: Get http://10.0.0.1/?token=hunter2")
		return a
	}
	noNode := func(w *world) {
		w.pool("user", 2, "memory=3319Mi")
		w.app("shop/cart", 3, asks("memory=3Gi", "")).pending(noMemory)
	}
	for _, c := range []struct {
		name, asked string
		world       func(*world)
		// want is the verdict, then each link.
		want  string
		links int
	}{
		{"budget, unready replica, probe", "shop/cart", func(w *world) { w.pool("user", 3, ""); probeFails(w) },
			"blocks a drain … pods-not-ready … Pod/shop/cart-5d8-2 … fails its readiness probe. Readiness probe failed (1 time).", 2},
		{"the same with no nodes read", "pdb/shop/cart", func(w *world) { probeFails(w) }, "blocks a drain … pods-not-ready … readiness probe", 2},
		{"and the limit behind the probe", "shop/cart", func(w *world) { probeFails(w).uses(use("app", 496, 9)) }, "pods-not-ready … readiness probe … cpu-throttled … 496m of its 500m", 3},
		{"out of memory", "shop/cart", func(w *world) {
			w.app("shop/cart", 2, asks("", "memory=128Mi")).unready().LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: "OOMKilled", ExitCode: 137}
		}, "has a pod that is not Ready … OOMKilled … limit is 128Mi. Raise the memory limit", 1},
		{"Pending, no room, pool at its maximum", "shop/cart-5d8-2", func(w *world) { noNode(w); w.status(2, 1, 2) },
			"Insufficient memory … node-full … 3072Mi of 3319Mi … pool-at-maximum", 0},
		{"Pending, and the autoscaler has stopped", "shop/cart", func(w *world) { noNode(w); w.status(2, 1, 5, "19:59:55", "18:00:00") },
			"node-full … 2 of at most 5 … autoscaler-not-running … 2 h ago", 0},
		{"a quota", "deploy/cart", func(w *world) { refusedOne(w, "") }, "pods-refused … exceeded quota … [raise-quota", 0},
		{"a quota that was lowered", "shop/cart", func(w *world) {
			w.pool("user", 3, "")
			w.app("shop/cart", 3).budget("2", 1)
			w.quota("shop/compute", "pods=2", "pods=3")
		}, "replacement-refused … holds 2 of the 3 pods needed. A node has room … [raise-quota ResourceQuota/shop/compute pods=4]", 2},
		{"a quota that would refuse the extra replica", "shop/cart", func(w *world) {
			w.pool("user", 3, "")
			w.app("shop/cart", 2).budget("2", 0)
			w.quota("shop/compute", "pods=2", "pods=2")
		}, "too-few-replicas … holds 2 of the 3 pods needed. … Then: Run 3 replicas … [raise-quota ResourceQuota/shop/compute pods=4]", 2},
		{"the floor behind a budget", "shop/cart", func(w *world) { w.app("shop/cart", 2).budget("2", 0).hpa(2, 5) },
			"blocks a drain … too-few-replicas … hpa-floor-under-budget … [raise-floor Deployment/shop/cart 3]", 2},
		{"an HPA, in order", "hpa/shop/cart", func(w *world) {
			a := leaving(w, time.Minute)
			a.Spec.Replicas = new(int32(3))
			a.hpa(2, 5).metric("memory", 80, "89Mi").condition("AbleToScale", "True", "ScaleDownStabilized", "").down(600)
		}, "does not come down … hpa-slow-to-come-down … slow-termination … hpa-pinned-by-memory", 3},
		{"an HPA with no metrics", "shop/cart", func(w *world) {
			cart(w, 4).condition("ScalingActive", "False", "FailedGetResourceMetric", "unable to fetch metrics")
			w.MetricsDown = true
		}, "cannot scale … hpa-metrics-unreadable … metrics-api-down", 2},
		{"an HPA with real load and a long window", "hpa/shop/cart", func(w *world) { cart(w, 4).metric("cpu", 80, "195m").down(600) }, "held up by its load … CPU is at 78% against 80%", -1},
		{"a node that cannot be drained", "node/user-0", func(w *world) { w.pool("user", 3, ""); probeFails(w) }, "cannot be drained … pods-not-ready … readiness probe", 2},
		{"a node is not blamed for another pool's drain", "user-0", func(w *world) {
			w.pool("user", 1, "")
			w.pool("other", 1, "")
			w.app("shop/cart", 2).pods[1].Finalizers = []string{"example.com/backup"}
		}, "shows nothing wrong", -1},
		{"a budget with no pods", "pdb/shop/cart", func(w *world) { w.app("shop/cart", 0).budget("1", 0) }, "protects nothing … app=cart, matches no pod", 1},
		{"an HPA with no target", "hpa/shop/cart", func(w *world) { cart(w, 2).Spec.ScaleTargetRef.Name = "kart" }, "has no pods to scale … scaleTargetRef", 1},
		{"an idle node", "user-0", func(w *world) { w.pool("user", 3, ""); w.status(3, 3, 5) }, "is idle and stays … pool-at-minimum", 1},
		{"sound", "SHOP/Cart", func(w *world) { w.pool("user", 3, ""); w.app("shop/cart", 3).budget("2", 1) },
			"shows nothing wrong … 3 of 3 pods Ready, on 3 nodes. Budget cart allows 1 disruption.", -1},
	} {
		t.Run(c.name, func(t *testing.T) {
			in := build(c.world)
			subject, err := find(in, c.asked)
			if err != nil {
				t.Fatal(err)
			}
			a := doctor.Why(in, subject)
			text := a.Verdict + "\n" + strings.Join(a.State, " ") + "\n"
			for _, link := range a.Chain {
				text += line(link)
			}
			inOrder(t, text, c.want)
			if c.links != 0 && len(a.Chain) != max(c.links, 0) || strings.Contains(text, "hunter2") {
				t.Errorf("%d links:\n%s", len(a.Chain), text)
			}
		})
	}
}

func TestWhyGoesToTheNodesOnlyIfTheChainDoes(t *testing.T) {
	for name, c := range map[string]struct {
		world func(*world)
		want  bool
	}{
		"a tight budget":  {func(w *world) { w.app("shop/cart", 3).budget("3", 0) }, false},
		"an unready pod":  {func(w *world) { w.app("shop/cart", 3).unready() }, false},
		"a roomy quota":   {func(w *world) { w.app("shop/cart", 3); w.quota("shop/q", "pods=4", "pods=3") }, false},
		"a full quota":    {func(w *world) { w.app("shop/cart", 3); w.quota("shop/q", "pods=2", "pods=3") }, true},
		"a deleted class": {func(w *world) { w.app("shop/cart", 3, class("gone", 5)) }, true},
		"a Pending pod":   {func(w *world) { w.app("shop/cart", 3).pending(noMemory) }, true},
		"a missing pod":   {func(w *world) { w.app("shop/cart", 3).Spec.Replicas = new(int32(4)) }, true},
	} {
		in := build(c.world)
		if subject, err := find(in, "shop/cart"); err != nil || subject.LeadsToNodes(in.Snap) != c.want {
			t.Errorf("%s: want %t; %v", name, c.want, err)
		}
	}
}

func TestANameIsFoundOrItsNearMatchesAreListed(t *testing.T) {
	in := build(func(w *world) {
		w.pool("user", 1, "")
		w.app("shop/cart", 1).budget("1", 0).hpa(1, 2)
		w.app("shop/checkout", 1)
		w.app("staging/cart", 1)
	})
	for typed, want := range map[string]string{
		"Shop/CART":                     "Deployment/shop/cart",
		"pdb/shop/cart":                 "PodDisruptionBudget/shop/cart",
		"deployments.apps/staging/cart": "Deployment/staging/cart",
		"hpa/cart":                      "HorizontalPodAutoscaler/shop/cart",
		"checkout":                      "Deployment/shop/checkout",
		"nodes/user-0":                  "Node/user-0",
		"cart":                          `"cart" could be Deployment/shop/cart and Deployment/staging/cart. Give one of them in full.`,
		"shop/crat":                     "The nearest: shop/cart,",
		"shpo/checkout":                 "The nearest: shop/checkout,",
		"shop/cart-5d8-9":               "The nearest: shop/cart-5d8-0,",
		"sts/shop/cart":                 `There is no StatefulSet "shop/cart"`,
		"shop/":                         "is not a name",
		"a/b/c/d":                       "is not a name",
		"../cart":                       "cannot be a namespace",
		`shop"}/cart`:                   "cannot be a namespace",
	} {
		subject, err := find(in, typed)
		got := subject.Ref.String()
		if model.Refused(err) {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %q, want %q", typed, got, want)
		}
	}
}
