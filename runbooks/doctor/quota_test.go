package doctor_test

import (
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

func TestQuotaHeadroom(t *testing.T) {
	scaled := func(w *world, ceiling int32, hard string) *app {
		a := w.app("shop/cart", 2)
		a.hpa(2, ceiling)
		w.quota("shop/compute", hard, "pods=2 requests.memory=512Mi") // Another 256Mi is someone else's.
		return a
	}
	table(t, "quota headroom", []row{
		{"max 5 under a ceiling of 7", func(w *world) { scaled(w, 5, "pods=7") },
			"quota-no-headroom slows Deployment/shop/cart: Its maximum of 5 and a surge of 2 make 7 pods, under a ceiling of 7 (pods: 7 in quota compute): no margin. " +
				"Raise the quota to pods=8, which is room for 8 pods. Or lower the maximum to 4. … [raise-quota ResourceQuota/shop/compute pods=8]"},
		{"max 4 under a ceiling of 6", func(w *world) { scaled(w, 4, "pods=6") }, ""},
		{"short of memory, beside another workload", func(w *world) { scaled(w, 5, "pods=20 requests.memory=1Gi") },
			"may-block … ceiling of 6 (requests.memory: 1Gi … 1 pod short. Raise the quota to requests.memory=1280Mi"},
		{"Recreate has no surge", func(w *world) { scaled(w, 5, "pods=6").Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType }, ""},
		{"a quota for other pods", func(w *world) {
			w.app("shop/cart", 2).hpa(2, 5)
			w.quota("shop/scraps", "pods=1", "").Spec.Scopes = []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeBestEffort}
		}, ""},
	})
}

func TestQuotaDemands(t *testing.T) {
	counted := func(w *world, limits string) {
		w.app("shop/cart", 2, asks("cpu=250m", limits))
		w.quota("shop/compute", "limits.cpu=8", "")
	}
	table(t, "quota demands", []row{
		{"limits.cpu that no pod sets", func(w *world) { counted(w, "") },
			"quota-freezes-namespace may-block ResourceQuota/shop/compute: It counts limits.cpu … the pods of cart set. It evicts none of them, and refuses every new one."},
		{"a LimitRange fills it in", func(w *world) { counted(w, ""); w.limitRange("shop/defaults", "", "cpu=1") }, ""},
		{"the pods set it", func(w *world) { counted(w, "cpu=1") }, ""},
	})
}

const overQuota = `pods "cart-5d8-x" is forbidden: exceeded quota: compute, requested: pods=1, used: pods=2, limited: pods=2`

// refusedOne has two pods of the three that it asks for.
func refusedOne(w *world, node string) *app {
	w.pool("user", 1, node)
	a := w.app("shop/cart", 2)
	a.Spec.Replicas = new(int32(3))
	a.Status.Conditions = []appsv1.DeploymentCondition{
		{Type: appsv1.DeploymentProgressing, Status: corev1.ConditionTrue, Reason: "NewReplicaSetAvailable"},
		{Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate", Message: overQuota},
	}
	w.quota("shop/compute", "pods=2", "pods=2")
	return a
}

func TestRefusedPods(t *testing.T) {
	table(t, "refused pods", []row{
		{"behind a rollout that reports success", func(w *world) { refusedOne(w, "") },
			"pods-refused may-block Deployment/shop/cart: FailedCreate: exceeded quota: compute … 1 replica short. Its rollout still reports success. A node has room … [raise-quota ResourceQuota/shop/compute pods=5]"},
		{"with no room on the nodes either", func(w *world) { refusedOne(w, "cpu=600m") }, "No node has room … Add capacity first. … turns a refusal into a Pending pod.\n"},
		{"known from the ReplicaSet's event alone", func(w *world) {
			refusedOne(w, "").Status.Conditions = nil
			w.event("ReplicaSet/shop/cart-5d8", time.Minute, "FailedCreate", "Error creating: "+overQuota)
		}, "FailedCreate: exceeded quota: compute"},
		{"an event that has outlived its cause", func(w *world) {
			w.app("shop/cart", 3)
			w.event("ReplicaSet/shop/cart-5d8", time.Minute, "FailedCreate", overQuota)
		}, ""},
	})
}
