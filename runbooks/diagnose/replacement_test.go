package diagnose_test

import (
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/runbooks/diagnose"
	"github.com/sluice/sluice/runbooks/forecast"
)

// web is three replicas of which one may go.
func web(w *world) *app {
	w.max("web", "1")
	return w.run("web", 0, 1, 2)
}

func TestAdmission(t *testing.T) {
	limits := func(w *world, item corev1.LimitRangeItem) {
		item.Type = corev1.LimitTypeContainer
		put(w, &corev1.LimitRange{ObjectMeta: named("limits"), Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}}})
	}
	checkAll(t, []example{
		{"a lowered quota", func(w *world) { web(w).asks("500m"); w.quota("requests.cpu", "1") },
			"blocked; replacement-refused blocks web; raise-quota requests.cpu: 2; clear", "from 1 to 2"},
		{"a lowered quota that other workloads race for", func(w *world) { web(w); w.run("mail", 0, 1, 2).onePerNode(); w.quota("pods", "5") },
			"at-risk; replacement-refused may-block web; replacement-refused outage mail; raise-quota pods: 7; clear", ""},
		{"a quota that is exactly full", func(w *world) { web(w).asks("500m"); w.quota("cpu", "1500m").Status.Used = cpu("1500m") }, "clear; replacement-refused slows quota", ""},
		{"a quota for other pods", func(w *world) {
			web(w)
			w.quota("pods", "0").Spec.Scopes = []corev1.ResourceQuotaScope{corev1.ResourceQuotaScopeBestEffort}
		}, "clear", ""},
		{"a LimitRange supplies what a quota wants", func(w *world) {
			web(w)
			w.quota("limits.cpu", "10")
			limits(w, corev1.LimitRangeItem{Default: cpu("1")})
		}, "clear", ""},
		{"a LimitRange makes replacements dearer", func(w *world) {
			web(w)
			w.quota("limits.cpu", "1")
			limits(w, corev1.LimitRangeItem{Default: cpu("1")})
		},
			"blocked; replacement-refused blocks web; raise-quota limits.cpu: 4; clear", ""},
		{"a LimitRange's minimum", func(w *world) { web(w); limits(w, corev1.LimitRangeItem{Min: cpu("1")}) }, "blocked; replacement-refused blocks web", "min cpu: 1"},
		{"a default limit under the request", func(w *world) { web(w); limits(w, corev1.LimitRangeItem{Default: cpu("100m")}) }, "blocked; replacement-refused blocks web", "default cpu"},
		{"a stricter Pod Security level", func(w *world) {
			web(w)
			put(w, kube.Namespace("shop")).Labels = map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}
		}, "blocked; replacement-refused blocks web", "allowPrivilegeEscalation"},
		{"a webhook that blocks its own replacement", func(w *world) { web(w); w.run("warden", 0); w.webhook("warden", "pods") },
			"at-risk; replacement-refused may-block web; replacement-refused outage warden; unprotected outage warden", "fails closed"},
		{"the same webhook failing open", func(w *world) {
			web(w)
			w.run("warden", 0)
			w.webhook("warden", "pods").FailurePolicy = new(admissionv1.Ignore)
		},
			"clear; unprotected outage warden", ""},
		{"the same webhook with two replicas and a budget", func(w *world) { web(w); w.run("warden", 0, 1); w.max("warden", "1"); w.webhook("warden", "pods") }, "clear", ""},
		{"a StatefulSet whose new revision is broken", func(w *world) {
			db := w.run("db", 0, 1, 2).as(model.KindStatefulSet)
			db.revision, db.pods[2].Labels["controller-revision-hash"] = "new", "new"
			unready(db.pods[2], corev1.PodRunning, "CrashLoopBackOff", time.Hour)
			w.min("db", "1")
		}, "blocked; pods-not-ready blocks db", "db-2: container app is in CrashLoopBackOff"},
		{"an ordered StatefulSet behind a broken first pod", func(w *world) {
			unready(w.run("db", 0, 1, 2).as(model.KindStatefulSet).pods[0], corev1.PodRunning, "CrashLoopBackOff", time.Hour)
			w.min("db", "1")
		}, "blocked; pods-not-ready blocks db", ""},
	})
}

func TestPlacement(t *testing.T) {
	fast := func(w *world, nodes int) *app {
		a := w.run("pricer", 0, 1)
		a.spec.NodeSelector = map[string]string{"tier": "fast"}
		for _, n := range w.nodes[:nodes] {
			n.Labels["tier"] = "fast"
		}
		return a
	}
	feed := func(w *world) *corev1.TopologySpreadConstraint {
		w.max("feed", "1")
		return w.run("feed", 0, 0, 1, 1, 2, 2).spreadOverZones()
	}
	checkAll(t, []example{
		{"a hand-applied label and no budget", func(w *world) { fast(w, 2) }, "clear; no-room outage pricer; unprotected outage pricer", "Put tier=fast on the node pool"},
		{"a label that every node has", func(w *world) { fast(w, 3); w.max("pricer", "1") }, "clear", ""},
		{"the same label, which Azure does not know", func(w *world) { fast(w, 3); w.max("pricer", "1"); w.Pool.State = "Succeeded" }, "blocked; no-room blocks pricer", "by hand"},
		{"a taint that only new nodes get", func(w *world) { web(w); w.Pool.State, w.Pool.Taints = "Succeeded", []string{"team=a:NoSchedule"} }, "blocked; no-room blocks web", "tainted"},
		{"spread counts the cordoned zone", func(w *world) { feed(w) }, "blocked; no-room blocks feed", "spread over zone"},
		{"spread that honours taints does not", func(w *world) { feed(w).NodeTaintsPolicy = new(corev1.NodeInclusionPolicyHonor) }, "clear", ""},
		{"one pod a node waits for its node", func(w *world) { web(w).onePerNode(); w.noSurge() }, "clear", "runs short"},
		{"one pod a node, two nodes at a time", func(w *world) { web(w).onePerNode(); w.noSurge(); w.Pool.MaxUnavailable = "2" }, "blocked; no-room blocks web; set-surge; clear", "anti-affinity on hostname"},
		{"a host port is one pod a node too", func(w *world) {
			web(w).spec.Containers[0].Ports = []corev1.ContainerPort{{HostPort: 80}}
			w.Pool.MaxSurge, w.Pool.MaxUnavailable = "0", "2"
		}, "blocked; no-room blocks web; set-surge; clear", "host port"},
		{"another pod's anti-affinity binds too", func(w *world) {
			w.run("web", 0, 0)
			w.max("web", "1")
			w.run("picky", 1, 2).onePerNode().spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector = w.apps[0].Spec.Selector
			w.nodes[1].Labels["kubernetes.azure.com/agentpool"], w.nodes[2].Labels["kubernetes.azure.com/agentpool"] = "other", "other"
			w.noSurge()
		}, "blocked; no-room blocks web; replicas-on-one-node slows web; set-surge; clear", "2 nodes barred by anti-affinity"},
		{"a disk whose zone has one node", func(w *world) { w.run("journal", 2).as(model.KindStatefulSet).spec.Volumes = w.disk("data", "weu-3") },
			"clear; no-room outage journal; unprotected outage journal", "out of reach of its disk"},
		{"the next drain begins before a pod that waited has started", func(w *world) { w.run("web", 0, 1).onePerNode(); w.nodes = w.nodes[:2]; w.noSurge() },
			"clear; no-room outage web; unprotected outage web; set-surge; clear", "of 48 replays"},
		{"two replicas that share a disk", func(w *world) { w.run("web", 0, 0).spec.Volumes = w.disk("data", ""); w.max("web", "1") },
			"blocked; no-room blocks web; replicas-on-one-node slows web", "attached to another node"},
		{"preemption of pods that were not drained", func(w *world) {
			w.nodes = w.nodes[:2]
			w.nodes[1].Labels["kubernetes.azure.com/agentpool"] = "other"
			spec := w.run("core", 0).asks("3").spec
			spec.PriorityClassName, spec.Priority = put(w, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1000}).Name, new(int32(1000))
			w.run("front", 1, 1).asks("1500m")
			w.min("front", "1")
			w.noSurge()
		}, "clear; unprotected outage core; no-room outage front; preemption outage front; set-surge; clear", "preempts front"},
		{"a Pending pod that the scheduler turns down for its own reasons", func(w *world) {
			p := web(w).pods[0]
			p.Spec.NodeName, p.Status.Phase = "", corev1.PodPending
			p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: "pod has unbound immediate PersistentVolumeClaims"}}
		}, "blocked; no-room blocks web", "unbound immediate"},
		{"disks in two zones, drained together", func(w *world) {
			for i, p := range w.run("db", 0, 1).as(model.KindStatefulSet).pods {
				p.Spec.Volumes = w.disk(p.Name, template.Zones[i])
			}
			w.max("db", "1")
			w.Pool.MaxSurge = "2"
		}, "at-risk; no-room may-block db; set-surge; clear", "with 1 surge node"},
		{"nodes that can attach no more disks", func(w *world) { w.database(2); w.noSurge() },
			"blocked; no-room blocks db; set-surge; clear", "2 nodes short of attach slots for disk.csi.azure.com"},
		{"nodes that can attach one more", func(w *world) { w.database(3); w.noSurge() }, "clear", ""},
		{"a few replicas with no budget", func(w *world) { w.run("web", 0, 1, 2) }, "clear", "its 3 replicas have no budget"},
		{"pods that draw together what they follow, and then find no room beside it", func(w *world) {
			w.run("cart", 0, 1, 2).asks("1")
			w.run("feed", 0, 0, 0, 1, 1, 1, 2, 2, 2).spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
					LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "cart"}}, TopologyKey: corev1.LabelHostname,
				}},
			}}
			w.min("cart", "1")
			w.max("feed", "1")
		}, "at-risk; no-room may-block feed", "barred by pod affinity"},
		{"another scheduler", func(w *world) { web(w).spec.SchedulerName = "volcano" }, "at-risk; not-modelled may-block web", "scheduler volcano"},
	})
}

// A pool this large is searched by samples, which must still find the only room.
func TestALargeFullPool(t *testing.T) {
	full := func(w *world) {
		var places []int
		for w.nodes = nil; len(w.nodes) < 100; w.nodes = append(w.nodes, template.Node(len(w.nodes))) {
			places = append(places, len(w.nodes), len(w.nodes))
		}
		w.run("web", places...).asks("1800m")
		w.max("web", "1")
	}
	checkAll(t, []example{
		{"with a surge node", full, "clear", ""},
		{"with none", func(w *world) { full(w); w.noSurge() }, "blocked; no-room blocks web; set-surge; clear", "99 nodes short of cpu"},
		{"with none, and one empty node", func(w *world) { full(w); w.noSurge(); w.nodes = append(w.nodes, template.Node(100)) }, "clear", ""},
	})
}

func TestMissingDataIsNeverClear(t *testing.T) {
	checkAll(t, []example{
		{"no ReplicaSet", func(w *world) { web(w).as(model.KindReplicaSet) }, "unknown; missing-data may-block web", "kubectl get pods,nodes"},
		{"no node", func(w *world) { web(w); w.nodes = w.nodes[:2] }, "unknown; missing-data may-block aks-pool-31415926-vmss000002", ""},
		{"no claim", func(w *world) { w.run("db", 0, 1).spec.Volumes = newWorld().disk("data", "") }, "unknown; missing-data may-block data", "PersistentVolumeClaim"},
		{"no volume", func(w *world) { w.run("db", 0, 1).pods[0].Spec.Volumes = w.disk("data", ""); w.objects = w.objects[:1] }, "unknown; missing-data may-block data", "PersistentVolume,"},
		{"no such pool", func(w *world) { web(w); w.Pool.Name = "other" }, "unknown; missing-data may-block other", ""},
	})
}

func TestTheMiddleOfAnUpgrade(t *testing.T) {
	checkAll(t, []example{
		{"a replacement that is only starting", func(w *world) {
			w.underway()
			w.nodes[0].Spec.Unschedulable = true
			unready(w.run("web", 3, 0, 1).pods[0], corev1.PodRunning, "", time.Minute)
			w.max("web", "1")
		}, "clear", ""},
		{"one that never turned Ready", func(w *world) {
			w.underway()
			unready(w.run("web", 3, 0, 1).pods[0], corev1.PodRunning, "", time.Hour)
			w.max("web", "1")
		}, "blocked; pods-not-ready blocks web", ""},
		{"a replacement that is not made yet", func(w *world) {
			w.underway()
			web(w).pods[0].DeletionTimestamp = new(metav1.Now())
		}, "clear", ""},
		{"pods on finished nodes do not move", func(w *world) { w.underway(0, 1); w.run("web", 0, 1); w.max("web", "0") }, "clear", ""},
		{"the surge node is drained last", func(w *world) { w.underway(0, 1, 2); w.run("web", 0, 3); w.max("web", "0") },
			"blocked; budget-too-strict blocks web; relax-budget maxUnavailable: 1; clear", ""},
		{"a pod waits for the node that is away", func(w *world) {
			w.underway()
			db := w.run("db", 0, 1, 2).as(model.KindStatefulSet)
			for i, p := range db.pods {
				p.Spec.Volumes = w.disk(p.Name, template.Zones[i])
			}
			db.pods[1].Spec.NodeName, db.pods[1].Status = "", corev1.PodStatus{Phase: corev1.PodPending}
			w.nodes, w.Pool.Zones = append(w.nodes[:1], w.nodes[2:]...), []string{"1", "2", "3"}
			w.max("db", "1")
		}, "clear", ""},
		{"a surge node that never turned Ready", func(w *world) {
			w.underway()
			w.nodes[3].Status.Conditions = nil
			w.run("web", 0, 0, 1, 1, 2, 2).asks("1800m")
			w.max("web", "1")
		}, "blocked; no-room blocks web", "NotReady"},
	})
}

func TestQuestionsAboutOnePod(t *testing.T) {
	w := newWorld()
	w.run("big", 0, 1, 2).asks("3")
	w.run("small", 0)
	w.min("small", "1")
	snap := w.snapshot()
	big, small := snap.Pods[0], snap.Pods[3]
	if f, trouble := diagnose.Replacement(snap, big); !trouble || !strings.Contains(f.Summary, "2 nodes short of cpu and 1 node cordoned") {
		t.Errorf("a big pod's replacement: %t, %v", trouble, f)
	}
	if f, trouble := diagnose.Replacement(snap, small); trouble {
		t.Errorf("a small pod's replacement: %v", f)
	}
	if found := diagnose.Standing(forecast.Take(snap), big, small); len(found) != 1 || found[0].Finding.Code != model.TooFewReplicas || found[0].Fix.Kind != model.Scale {
		t.Errorf("evictions: %v", found)
	}
}
