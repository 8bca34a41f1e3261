package diagnose_test

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
)

func TestThePlanIsTheLeastInvasiveThatWorks(t *testing.T) {
	const tooFew = "blocked; too-few-replicas blocks web; "
	checkAll(t, []example{
		{"80% needs five", func(w *world) { w.run("web", 0, 1, 2); w.min("web", "80%") }, tooFew + "scale replicas: 5; clear", "Run 5"},
		{"90% needs ten", func(w *world) { w.run("web", 0, 1, 2); w.min("web", "90%") }, tooFew + "scale replicas: 10; clear", ""},
		{"99% would need a hundred", func(w *world) { w.run("web", 0, 1, 2); w.min("web", "99%") }, tooFew + "relax-budget minAvailable: 2; clear", "Run 100"},
		{"100% keeps its field", func(w *world) { w.run("web", 0, 1, 2); w.min("web", "100%") },
			"blocked; budget-too-strict blocks web; relax-budget minAvailable: 2; clear", "No replica count helps"},
		{"an autoscaler's floor and ceiling", func(w *world) { w.run("web", 0); w.min("web", "1"); w.autoscale("web", 1, 1) },
			tooFew + "raise-floor minReplicas: 2, maxReplicas: 2; clear", ""},
		{"KEDA's floor", func(w *world) {
			w.run("web", 0)
			w.min("web", "1")
			w.autoscale("web", 1, 5).OwnerReferences = ownedBy("keda.sh/v1alpha1", model.KindScaledObject, "web")
		}, tooFew + "raise-floor minReplicaCount: 2; clear", "ScaledObject/shop/web"},
		{"quota comes before replicas", func(w *world) { w.run("web", 0, 1); w.min("web", "2"); w.quota("pods", "2") },
			tooFew + "raise-quota pods: 4; scale replicas: 3; clear", ""},
		{"no room for another replica, and so no quota for it", func(w *world) { w.run("web", 0, 1, 2).onePerNode(); w.min("web", "3"); w.quota("pods", "3") },
			tooFew + "relax-budget minAvailable: 2; clear", "A further replica fits no node"},
		{"a surge node and a relaxed budget", func(w *world) { w.run("web", 0, 0, 1, 1, 2, 2).asks("1800m"); w.max("web", "0"); w.noSurge() },
			"blocked; budget-too-strict blocks web; set-surge; relax-budget maxUnavailable: 1; clear", ""},
		{"one block does not hide the next", func(w *world) { w.run("cart", 0, 1); w.max("cart", "0"); w.run("web", 0); w.min("web", "1") },
			"blocked; budget-too-strict blocks cart; too-few-replicas blocks web; relax-budget maxUnavailable: 1; scale replicas: 2; clear", ""},
	})
}

func TestWhatAPlanNeverDoes(t *testing.T) {
	const strict, tooFew = "blocked; budget-too-strict blocks web", "blocked; too-few-replicas blocks web"
	managed := map[string]string{"addonmanager.kubernetes.io/mode": "Reconcile"}
	checkAll(t, []example{
		{"scale a StatefulSet", func(w *world) { w.run("web", 0).as(model.KindStatefulSet); w.min("web", "1") }, tooFew, "never scales a StatefulSet"},
		{"scale past a single-attach disk", func(w *world) { w.run("web", 0).spec.Volumes = w.disk("data", ""); w.min("web", "1") }, tooFew, "attaches to one node"},
		{"scale what AKS manages", func(w *world) { w.run("web", 0).Labels = managed; w.min("web", "1") }, tooFew, "AKS would undo"},
		{"relax what AKS manages", func(w *world) { w.run("web", 0, 1); w.max("web", "0").Labels = managed }, "blocked; operator-managed blocks web", ""},
		{"raise a quota that AKS manages", func(w *world) { web(w); w.quota("pods", "2").Labels = managed }, "blocked; replacement-refused blocks web", ""},
		{"relax for a single replica", func(w *world) { w.run("web", 0); w.max("web", "0") }, strict, "accept the downtime"},
		{"relax for replicas on one node", func(w *world) { w.run("web", 0, 0); w.max("web", "0") }, strict + "; replicas-on-one-node slows web", ""},
		{"relax for an operator's pods", func(w *world) { w.run("web", 0, 1).as("Cluster"); w.max("web", "0") }, strict, ""},
		{"relax over a broken pod", func(w *world) {
			unready(w.run("web", 0, 1, 2).pods[0], corev1.PodRunning, "CrashLoopBackOff", time.Hour)
			w.min("web", "3")
		}, "blocked; pods-not-ready blocks web; too-few-replicas blocks web", ""},
		{"relax for pods that cannot come back", func(w *world) { w.run("web", 0, 1).spec.PriorityClassName = "gone"; w.max("web", "0") },
			strict + "; replacement-refused blocks web", "Even with the budget relaxed"},
		{"relax, even by hand, before what would make that fail", func(w *world) { w.run("web", 0, 1).spec.PriorityClassName = "gone"; w.max("web", "0") },
			strict + "; replacement-refused blocks web", "only after its step above: Relax"},
		{"add a replica that preempts another workload", func(w *world) {
			w.run("web", 0).asks("3").spec.Priority = new(int32(1000))
			w.min("web", "1")
			w.run("cart", 1, 2).asks("3")
		}, tooFew, ""},
		{"set the surge while AKS is at work", func(w *world) {
			w.run("web", 0, 0, 1, 1, 2, 2).asks("1800m")
			w.max("web", "1")
			w.noSurge()
			w.Pool.State, w.Pool.Count = "Upgrading", 3
		}, "blocked; no-room blocks web", ""},
	})
}
