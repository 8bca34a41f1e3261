package diagnose_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
)

func TestEvictionRules(t *testing.T) {
	crash := func(pods ...*corev1.Pod) {
		for _, p := range pods {
			unready(p, corev1.PodRunning, "CrashLoopBackOff", time.Hour)
		}
	}
	checkAll(t, []example{
		{"a sound cluster", func(w *world) { w.run("web", 0, 1, 2); w.max("web", "1") }, "clear", ""},
		{"a Pending pod goes whatever the budget", func(w *world) {
			unready(w.run("web", 0).pods[0], corev1.PodPending, "ImagePullBackOff", time.Hour)
			w.max("web", "1")
		}, "clear", ""},
		{"one unready replica is held even by maxUnavailable 1", func(w *world) { crash(w.run("web", 0).pods...); w.max("web", "1") },
			"blocked; pods-not-ready blocks web", "AlwaysAllow"},
		{"an unready pod goes while the budget is met", func(w *world) { crash(w.run("web", 0, 1, 2).pods[0]); w.min("web", "1") }, "clear", ""},
		{"AlwaysAllow frees only the unready pods", func(w *world) {
			crash(w.run("web", 0, 1, 2).pods[:2]...)
			w.max("web", "1").Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow)
		}, "blocked; pods-not-ready blocks web", "CrashLoopBackOff"},
		{"a young pod that fails its probe is broken before an upgrade", func(w *world) {
			unready(w.run("web", 0, 1, 2).pods[0], corev1.PodRunning, "", time.Second)
			w.max("web", "1")
		}, "blocked; pods-not-ready blocks web", "readiness probe"},
		{"an empty selector overlaps every other", func(w *world) {
			w.run("web", 0, 1, 2)
			w.max("web", "1")
			w.max("all", "1").Spec.Selector = &metav1.LabelSelector{}
		}, "blocked; budgets-overlap blocks all", "the whole namespace"},
		{"a missing selector matches nothing", func(w *world) { w.run("web", 0, 1, 2); w.max("web", "0").Spec.Selector = nil }, "clear", "matches no pod"},
		{"a budget with neither field", func(w *world) { w.run("web", 0, 1); w.max("web", "1").Spec.MaxUnavailable = nil },
			"blocked; budget-too-strict blocks web; relax-budget maxUnavailable: 1; clear", "neither"},
		{"ownerless pods under maxUnavailable", func(w *world) { w.run("web", 0, 1).as(model.KindPod); w.max("web", "1") },
			"blocked; budget-cannot-sync blocks web", "has no controller"},
		{"a custom owner with no scale", func(w *world) {
			w.run("runner", 0, 1).as("Runner")
			w.max("runner", "1").Status.Conditions = []metav1.Condition{{Type: policyv1.DisruptionAllowedCondition, Reason: policyv1.SyncFailedReason}}
		}, "blocked; budget-cannot-sync blocks runner", "Runner runner, which has no scale"},
		{"a custom owner with a scale", func(w *world) { w.run("db", 0, 1, 2).as("Cluster"); w.max("db", "1").Status.ExpectedPods = 3 }, "clear", ""},
		{"an Argo Rollout", func(w *world) { w.run("web", 0, 1).as("Rollout"); w.min("web", "2") },
			"blocked; too-few-replicas blocks web; relax-budget minAvailable: 1; clear", "cannot scale a Rollout"},
		{"a leader's budget that nobody owns", func(w *world) {
			w.run("db", 0, 1, 2).as(model.KindStatefulSet).pods[0].Labels["role"] = "leader"
			w.min("db", "1").Spec.Selector.MatchLabels["role"] = "leader"
		}, "blocked; operator-managed blocks db", "switchover"},
		{"CloudNativePG switches over", func(w *world) { postgres(w, 0, 1, 2) }, "clear; unsatisfiable-budget may-block db; operator-managed slows db", "by itself"},
		{"CloudNativePG with one instance", func(w *world) { postgres(w, 0) }, "blocked; operator-managed blocks db", "Never edit"},
		{"Longhorn guards the last copy", func(w *world) { w.run("disk", 0).as("InstanceManager"); w.min("disk", "1") }, "blocked; operator-managed blocks disk", "last healthy copy"},
		{"AKS's pre-check looks at other pools", func(w *world) {
			w.nodes[2].Labels["kubernetes.azure.com/agentpool"] = "other"
			w.run("batch", 2, 2)
			w.max("batch", "0")
		}, "clear; unsatisfiable-budget may-block batch", "UnsatisfiablePDB"},
	})
}

func postgres(w *world, nodes ...int) {
	w.run("db", nodes...).as("Cluster").pods[0].Labels["role"] = "primary"
	b := w.min("db", "1")
	b.Spec.Selector.MatchLabels["role"], b.OwnerReferences = "primary", ownedBy("postgresql.cnpg.io/v1", "Cluster", "db")
}

func TestPodsThatStay(t *testing.T) {
	slowly := func(took time.Duration, pods []*corev1.Pod) {
		for _, p := range pods {
			p.Status.Conditions[0].LastTransitionTime = metav1.NewTime(time.Unix(1, 0).Add(took))
			p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Unix(1, 0)})
		}
	}
	checkAll(t, []example{
		{"a finalizer on a running pod", func(w *world) { w.run("web", 0, 1).pods[0].Finalizers = []string{"example.test/report"} },
			"at-risk; pod-never-leaves may-block web", "example.test/report"},
		{"a finalizer that has held a pod for an hour", func(w *world) {
			p := w.run("web", 0, 1, 2).pods[0]
			p.Finalizers, p.DeletionTimestamp = []string{"example.test/report"}, new(metav1.NewTime(time.Now().Add(-time.Hour)))
		}, "blocked; pod-never-leaves blocks web", "should have gone"},
		{"a day of grace", func(w *world) { w.run("web", 0, 1).spec.TerminationGracePeriodSeconds = new(int64(86400)) }, "at-risk; pod-never-leaves may-block web", "24 h"},
		{"an hour of grace under a longer timeout", func(w *world) {
			w.run("web", 0, 1).spec.TerminationGracePeriodSeconds, w.Pool.DrainMinutes = new(int64(3600)), 90
		}, "clear", ""},
		{"a slow starter behind a sound budget", func(w *world) { slowly(35*time.Minute, w.run("atlas", 0, 0, 0, 1).pods); w.min("atlas", "2") },
			"at-risk; slow-drain may-block atlas", "35 min"},
		{"a webhook that vets evictions", func(w *world) { w.run("cleaner", 0, 1); w.webhook("cleaner", "pods/eviction") }, "at-risk; pod-never-leaves may-block cleaner", "vets evictions"},
		{"a pod that tolerates the cordon and has nowhere else", func(w *world) {
			spec := w.run("boss", 0).spec
			spec.Tolerations, spec.NodeSelector = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}, map[string]string{corev1.LabelHostname: w.nodes[0].Name}
		}, "blocked; pod-never-leaves blocks boss; unprotected outage boss", "scheduled back"},
		{"a template that names its node", func(w *world) { w.run("pin", 0).spec.NodeName = w.nodes[0].Name },
			"blocked; pod-never-leaves blocks pin; unprotected outage pin", "nodeName"},
		{"a NotReady node", func(w *world) { w.run("web", 0, 1, 2); w.nodes[0].Status.Conditions = nil }, "at-risk; pod-never-leaves may-block aks-pool-31415926-vmss000000", ""},
	})
}

func TestOutages(t *testing.T) {
	checkAll(t, []example{
		{"two replicas on one node under a mistyped budget", func(w *world) { w.run("portal", 0, 0); w.min("portal-api", "1") },
			"clear; replicas-on-one-node outage portal; budget-selects-nothing outage portal-api", ""},
		{"two replicas on one node under a sound budget", func(w *world) { w.run("web", 0, 0); w.max("web", "1") }, "clear; replicas-on-one-node slows web", ""},
		{"a budget that lets the only replica go", func(w *world) { w.run("web", 0); w.max("web", "1") }, "clear; unprotected outage web", "budget web lets it go"},
		{"a busy runner", func(w *world) {
			w.run("runner", 0).as("Runner").pods[0].Annotations = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
		}, "clear; unprotected outage runner", "means nothing to an upgrade"},
		{"an owner's name stays one word in a command", func(w *world) { w.run("runner", 0).as("Runner").Name = "a;b'c" }, "clear; unprotected outage a;b'c", `describe runner 'a;b'\''c'`},
		{"an ordered StatefulSet drained at once", func(w *world) { w.run("quorum", 0, 1, 2).as(model.KindStatefulSet); w.Pool.MaxSurge = "100%" },
			"clear; unprotected outage quorum", "quorum to turn Ready"},
		{"a Spot pool ignores budgets", func(w *world) {
			w.nodes[0].Labels["kubernetes.azure.com/priority"] = "spot"
			w.run("web", 0)
			w.min("web", "1")
		}, "clear; unsatisfiable-budget may-block web; unprotected outage web", ""},
	})
}
