package doctor_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
)

// packed is a node with 3286Mi of its 3319Mi requested, and 69% in use.
func packed(w *world) {
	w.pool("user", 1, "memory=3319Mi")
	w.app("shop/db", 1, asks("memory=3286Mi", "memory=3286Mi"))
	w.Use.Nodes["user-0"] = model.Amount{CPU: 100, Memory: 2290 * mi}
}

func TestNodeRequests(t *testing.T) {
	table(t, "node requests", []row{
		{"a pod waits although real use is modest", func(w *world) {
			packed(w)
			w.app("shop/cart", 1, asks("memory=384Mi", "")).pending(noMemory)
		}, "node-full may-block Node/user-0: Requests take 3286Mi of 3319Mi memory (99%). Real use is 69%. … asks for 384Mi and stays Pending. Add capacity. … Do not shrink honest requests"},
		{"packed, with nobody waiting", packed, "node-full advice"},
		{"the waiting pod could not use the node", func(w *world) {
			packed(w)
			w.app("shop/cart", 1, asks("memory=8Gi", "")).pending(noMemory)
		}, "node-full advice"},
		{"by CPU", func(w *world) { w.pool("user", 1, "cpu=1"); w.app("shop/cart", 4) }, "1000m of 1000m CPU (100%)"},
		{"by pod count", func(w *world) {
			w.pool("user", 1, "pods=2")
			w.app("shop/cart", 3).pending("0/1 nodes are available: 1 Too many pods.")
		}, "may-block … It runs 2 pods, all that it takes."},
		{"finished pods hold no room", func(w *world) {
			w.pool("user", 1, "cpu=1")
			w.app("shop/cart", 4).pods[0].Status.Phase = corev1.PodSucceeded
		}, ""},
	})
}

func TestMemoryLimits(t *testing.T) {
	node := func(w *world, cache string) {
		w.pool("user", 1, "memory=1000Mi")
		w.app("shop/cart", 2, asks("memory=200Mi", "memory=840Mi"))
		w.app("shop/cache", 1, asks("memory=100Mi", cache))
	}
	table(t, "memory limits", []row{
		{"with an unbounded pod", func(w *world) { node(w, "") }, "Requests take 50% … Nothing bounds the memory of 1 pod. … 168%"},
		{"once it is capped", func(w *world) { node(w, "memory=490Mi") }, "Requests take 50% … Every pod has a memory limit. … 217%"},
		{"168% with an unbounded pod is worse than 217% with none", func(w *world) {
			w.pool("user", 2, "memory=1000Mi")
			w.app("shop/cart", 2, asks("memory=200Mi", "memory=1680Mi"))
			w.app("shop/capped", 1, asks("memory=100Mi", "memory=490Mi"))
			w.app("shop/cache", 1, asks("memory=100Mi", "")).pods[0].Spec.NodeName = "user-1"
		}, "Node/user-1 … 168% … Node/user-0 … 217%"},
		{"sound", func(w *world) { w.pool("user", 1, ""); w.app("shop/cart", 3, asks("memory=4Gi", "memory=6Gi")) }, ""},
	})
}

func TestQoSClasses(t *testing.T) {
	table(t, "QoS classes", []row{
		{"critical ones first", func(w *world) {
			w.app("batch/scraper", 3, asks("", ""))
			w.app("kube-system/dns", 2, asks("", ""))
		}, "critical-best-effort advice Deployment/kube-system/dns: It runs 2 pods as BestEffort. … Set requests equal to limits. … best-effort advice Deployment/batch/scraper"},
		{"a system priority is not evicted", func(w *world) { w.app("mesh/proxy", 1, asks("", ""), class("system-node-critical", 2000001000)) }, "critical-best-effort … spares it eviction"},
		{"requests on the pod as a whole", func(w *world) {
			w.app("shop/cart", 1, asks("", ""), func(s *corev1.PodSpec) { s.Resources = &corev1.ResourceRequirements{Requests: amounts("cpu=1")} })
		}, ""},
		{"sound", func(w *world) { w.app("shop/cart", 2) }, ""},
	})
}

func TestEvictionOrder(t *testing.T) {
	node := func(w *world, pressure corev1.ConditionStatus) {
		n := w.pool("user", 1, "")[0]
		n.Status.Conditions = append(n.Status.Conditions, corev1.NodeCondition{Type: corev1.NodeMemoryPressure, Status: pressure})
		w.app("a/within", 1, asks("memory=1Gi", ""), class("low", -5)).uses(use("app", 1, 900))
		w.app("b/important", 1, asks("memory=128Mi", ""), class("high", 100)).uses(use("app", 1, 4000))
		w.app("c/nothing", 1, asks("", "")).uses(use("app", 1, 50))
		w.app("d/greedy", 1, asks("memory=128Mi", "")).uses(use("app", 1, 900))
		w.app("kube-system/dns", 1, asks("", ""), class("system-cluster-critical", 2000000000)).uses(use("app", 1, 9000))
	}
	table(t, "eviction order", []row{
		{"above the request, then priority, then by how much", func(w *world) { node(w, corev1.ConditionTrue) },
			"node-pressure outage Node/user-0 … d/greedy-5d8-0, c/nothing-5d8-0, b/important-5d8-0 and 1 more."},
		{"sound", func(w *world) { node(w, corev1.ConditionFalse) }, ""},
	})
}

func TestLimitRanges(t *testing.T) {
	bare := func(w *world, namespace string) {
		w.pool("user", 1, "memory=3319Mi")
		w.app("data/db", 1, asks("memory=3100Mi", "memory=3100Mi"))
		w.app(namespace+"/agent", 4, asks("", ""))
	}
	table(t, "LimitRanges", []row{
		{"64Mi a pod would fill a node", func(w *world) { bare(w, "shop") },
			"no-limit-range advice Namespace/shop: It has 4 pods … A default request of 64Mi would add 256Mi of memory on user-0, and take its requests from 93% to 101%. That overfills 1 node."},
		{"pods older than it", func(w *world) { bare(w, "shop"); w.limitRange("shop/defaults", "memory=64Mi", "memory=128Mi") },
			"pods-predate-limit-range may-block LimitRange/shop/defaults: Defaults apply only at admission, and it has not reached 4 pods. Replacing them would add 256Mi … overfills 1 node"},
		{"older pods that will fit", func(w *world) { bare(w, "shop"); w.limitRange("shop/defaults", "memory=16Mi", "") }, "pods-predate-limit-range advice … from 93% to 95%"},
		{"kube-system has none on purpose", func(w *world) { bare(w, "kube-system") }, ""},
		{"sound", func(w *world) {
			w.limitRange("shop/defaults", "memory=64Mi", "memory=128Mi")
			w.app("shop/cart", 2, asks("memory=64Mi", "memory=128Mi"))
		}, ""},
	})
}

func TestCPUThrottling(t *testing.T) {
	capped := func(w *world, millis int64) *app {
		return w.app("shop/cart", 3, asks("cpu=250m", "cpu=500m")).uses(use("app", millis, 50))
	}
	table(t, "CPU throttling", []row{
		{"readiness fails at the limit", func(w *world) { capped(w, 496).unready() },
			"cpu-throttled may-block Deployment/shop/cart: In 3 of its 3 pods, container app uses 496m of its 500m limit. cart-5d8-2 is not Ready, so its load moves to the rest. Remove the CPU limit"},
		{"a quota wants the limit", func(w *world) { capped(w, 496); w.quota("shop/compute", "limits.cpu=10", "") }, "advice … Raise the CPU limit. … quota compute counts limits.cpu"},
		{"a LimitRange would put it back", func(w *world) { capped(w, 496); w.limitRange("shop/defaults", "", "cpu=500m") }, "LimitRange defaults sets or demands one"},
		{"bursts, seen by Prometheus", func(w *world) {
			capped(w, 120)
			w.Throttled[model.Container{Pod: model.Ref{Kind: "Pod", Namespace: "shop", Name: "cart-5d8-1"}, Name: "app"}] = 0.4
		}, "In 1 of its 3 pods, container app is throttled in 40% of CPU periods"},
		{"well under its limit", func(w *world) { capped(w, 300) }, ""},
		{"busy with no limit", func(w *world) { w.app("shop/cart", 1).uses(use("app", 3000, 50)) }, ""},
	})
}

func TestRightSizing(t *testing.T) {
	measured := func(w *world, requests, limits string, since time.Duration) {
		w.app("shop/cart", 1, asks(requests, limits))
		pod := func(name string) model.Container {
			return model.Container{Pod: model.Ref{Kind: "Pod", Namespace: "shop", Name: name}, Name: "app"}
		}
		w.History[pod("cart-5d8-0")] = model.History{Since: time.Hour, CPU: 120, Steady: 200 * mi, Peak: 210 * mi}
		w.History[pod("cart-0ld-x")] = model.History{Since: since, CPU: 90, Steady: 190 * mi, Peak: 300 * mi}
		w.History[pod("cart-worker-0ld-x")] = model.History{Since: since, CPU: 9000, Steady: 9000 * mi, Peak: 9000 * mi}
	}
	const week = 7 * 24 * time.Hour
	table(t, "right-sizing", []row{
		{"too large, judged with a pod that is gone", func(w *world) { measured(w, "cpu=1 memory=1Gi", "memory=4Gi", week) },
			"right-size advice … Over the last 7 days … CPU request 1000m → 120m, memory request 1024Mi → 230Mi, memory limit 4096Mi → 360Mi."},
		{"too small", func(w *world) { measured(w, "cpu=10m memory=64Mi", "memory=310Mi", 30*time.Hour) }, "Over the last 30 h … 10m → 120m … 64Mi → 230Mi … 310Mi → 360Mi"},
		{"less than a day measured", func(w *world) { measured(w, "cpu=1 memory=1Gi", "", 5*time.Hour) }, ""},
		{"sound", func(w *world) { measured(w, "cpu=150m memory=256Mi", "memory=384Mi", week) }, ""},
	})
}
