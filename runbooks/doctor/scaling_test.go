package doctor_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/runbooks/doctor"
)

// status has the autoscaler keep pool user at a size within a range. Edits are
// pairs of old and new text.
func (w *world) status(size, lower, upper int, edits ...string) {
	text := fmt.Sprintf(`time: 2026-08-01 19:59:55.25 +0000 UTC
autoscalerStatus: Running
clusterWide:
  health: {status: Healthy, nodeCounts: {registered: {ready: %[1]d}}}
nodeGroups:
- name: aks-user-31415926-vmss
  scaleUp: {status: NoActivity}
  health:
    status: Healthy
    nodeCounts: {registered: {ready: %[1]d, unready: {total: 0, resourceUnready: 0}}, longUnregistered: 0}
    cloudProviderTarget: %[1]d
    minSize: %d
    maxSize: %d
`, size, lower, upper)
	w.rawStatus(strings.NewReplacer(edits...).Replace(text))
}

func (w *world) rawStatus(text string) {
	add(w, doctor.StatusRef.Path(), &corev1.ConfigMap{Data: map[string]string{"status": text}})
}

var backoff = []string{"{status: NoActivity}", "{status: Backoff, backoffInfo: {errorCode: QuotaExceeded, errorMessage: no vCPUs left in the family}}"}

func TestAutoscalerHealth(t *testing.T) {
	scaled := []model.Pool{{Name: "user", Autoscale: &model.Autoscale{Min: 1, Max: 3}}}
	table(t, "autoscaler health", []row{
		{"absent", func(w *world) { w.Pools = scaled }, "autoscaler-not-running may-block … absent, although pool user is set to autoscale … diagnostic category cluster-autoscaler"},
		{"absent, with Azure not asked", func(*world) {}, "autoscaler-not-running advice"},
		{"initialising", func(w *world) {
			w.rawStatus("Cluster-autoscaler status at 2026-08-01 19:59:55 +0000 UTC:\nInitializing")
		}, "still initialising"},
		{"older than 3 minutes", func(w *world) { w.status(2, 1, 3, "19:59:55.25", "19:56:59") }, "autoscaler-not-running may-block … last written 3 min ago"},
		{"3 minutes old", func(w *world) { w.status(2, 1, 3, "19:59:55.25", "19:57:00") }, ""},
		{"an unhealthy group", func(w *world) {
			w.status(2, 1, 3, "    status: Healthy", "    status: Unhealthy", "total: 0, resourceUnready: 0", "total: 3, resourceUnready: 1", "longUnregistered: 0", "longUnregistered: 4")
		}, "node-group-unhealthy may-block AgentPool/user … 2 nodes Ready, 2 nodes unready, 1 node resource-unready (node software … 4 nodes never registered"},
		{"called healthy with a node that never registered", func(w *world) { w.status(2, 1, 3, "longUnregistered: 0", "longUnregistered: 1") }, "node-group-unhealthy slows … 1 node never registered"},
		{"back-off", func(w *world) { w.status(2, 1, 3, backoff...) }, "scale-up-backoff may-block AgentPool/user … QuotaExceeded: no vCPUs left"},
		{"back-off, with the cause in an event", func(w *world) {
			w.status(2, 1, 3, "NoActivity", "Backoff")
			w.event(doctor.StatusRef.String(), time.Minute, "FailedToScaleUpGroup", "Scale-up failed for group aks-user-31415926-vmss: SubnetIsFull")
		}, "scale-up-backoff … SubnetIsFull"},
		{"gibberish", func(w *world) { w.rawStatus("all good!") }, "autoscaler-status-unreadable may-block … neither the text form nor the YAML form"},
		{"an unknown value", func(w *world) { w.status(2, 1, 3, "    status: Healthy", "    status: Degraded") }, `autoscaler-status-unreadable … the health of aks-user-31415926-vmss (it says "Degraded")`},
		{"cut short", func(w *world) { w.rawStatus("time: 2026-08-01T19:59:55Z\nautoscalerStatus: Running\n") }, "autoscaler-status-unreadable … the cluster's health and any node group"},
		{"no pool autoscales", func(w *world) { w.Pools = []model.Pool{{Name: "user"}} }, ""},
		{"sound", func(w *world) { w.Pools = scaled; w.status(2, 1, 3) }, ""},
	})
}

func TestPendingPods(t *testing.T) {
	waits := func(w *world, options ...option) *app {
		w.pool("user", 2, "memory=4Gi", "westeurope-1")
		a := w.app("shop/cart", 3, append([]option{asks("memory=3Gi", "")}, options...)...)
		a.pending(noMemory)
		return a
	}
	const pod = "Pod/shop/cart-5d8-2"
	table(t, "Pending pods", []row{
		{"larger than any node", func(w *world) { waits(w, asks("memory=9Gi", "")); w.pool("big", 1, "memory=8Gi"); w.status(2, 1, 9) },
			"pod-too-large may-block Deployment/shop/cart: It has 1 Pending pod. … 9216Mi memory. A node of big … 8192Mi … larger nodes"},
		{"at the maximum", func(w *world) { waits(w); w.status(2, 1, 2) }, "pool-at-maximum … at its maximum of 2. Raise the pool's maximum"},
		{"at the maximum, by the event alone", func(w *world) {
			waits(w)
			w.event(pod, time.Minute, "NotTriggerScaleUp", "pod didn't trigger scale-up: 1 max node group size reached")
		}, "pool-at-maximum … max node group size reached"},
		{"a selector", func(w *world) { waits(w, func(s *corev1.PodSpec) { s.NodeSelector = map[string]string{"gpu": "yes"} }) }, "no-pool-matches"},
		{"a taint", func(w *world) {
			waits(w)
			for _, n := range w.nodes {
				n.Spec.Taints = []corev1.Taint{{Key: "sku", Value: "gpu", Effect: corev1.TaintEffectNoSchedule}}
			}
		}, "no-pool-matches"},
		{"its disk", func(w *world) {
			waits(w, func(s *corev1.PodSpec) {
				s.Volumes = []corev1.Volume{{Name: "data", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "data"}}}}
			})
			add(w, "shop/data", &corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{VolumeName: "disk"}})
			add(w, "disk", &corev1.PersistentVolume{Spec: corev1.PersistentVolumeSpec{NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelTopologyZone, Operator: "In", Values: []string{"westeurope-3"}}}}},
			}}}})
		}, "disk-in-another-zone … one pool per zone, with balance-similar-node-groups"},
		{"back-off, after a scale-up that failed", func(w *world) {
			waits(w)
			w.status(2, 1, 5, backoff...)
			w.event(pod, 2*time.Minute, "TriggeredScaleUp", "pod triggered scale-up: [{aks-user-31415926-vmss 2->3 (max: 5)}]")
		}, "pending-on-backoff … QuotaExceeded"},
		{"a node is coming", func(w *world) {
			waits(w)
			w.event(pod, 2*time.Minute, "TriggeredScaleUp", "pod triggered scale-up: [{aks-user-31415926-vmss 2->3 (max: 5)}]")
		}, "node-on-its-way slows … 2 min ago … 2->3"},
		{"the last node is coming", func(w *world) {
			waits(w)
			w.status(3, 1, 3, "NoActivity", "InProgress")
			w.event(doctor.StatusRef.String(), time.Minute, "ScaledUpGroup", "Scale-up: group aks-user-31415926-vmss size set to 3")
		}, "node-on-its-way … growing to 3 nodes. Scale-up: group"},
		{"a fixed pool", func(w *world) { waits(w); w.Pools = []model.Pool{{Name: "user"}} }, "pool-does-not-autoscale … fixed at 2 nodes"},
		{"room to grow", func(w *world) { waits(w); w.status(2, 1, 5) }, "pod-pending … 2 of at most 5 nodes"},
		{"too low a priority", func(w *world) { waits(w, class("filler", -100)); w.status(2, 1, 5) }, "pod-pending … no node for a pod below -10"},
		{"an unbound claim", func(w *world) {
			waits(w).pending("0/2 nodes are available: pod has unbound immediate PersistentVolumeClaims.")
			w.status(2, 1, 2)
		}, "pod-pending … No new node would help"},
		{"sound", func(w *world) { w.pool("user", 2, ""); w.app("shop/cart", 3); w.status(2, 1, 2) }, ""},
	})
}

func TestIdleNodes(t *testing.T) {
	// user-0 is idle but for one small pod.
	idle := func(w *world, path string, options ...option) *app {
		w.pool("user", 2, "")
		w.app("data/db", 1, asks("memory=12Gi", "")).pods[0].Spec.NodeName = "user-1"
		w.status(2, 1, 5)
		return w.app(path, 1, options...)
	}
	const prefix = "cluster-autoscaler.kubernetes.io/"
	scratch := func(s *corev1.PodSpec) {
		s.Volumes = []corev1.Volume{{Name: "tmp", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	careful := &model.AutoscalerProfile{Threshold: 0.5, Unneeded: time.Hour, KeepsLocalStorage: true}
	table(t, "idle nodes", []row{
		{"at the minimum", func(w *world) { w.pool("user", 3, ""); w.status(3, 3, 5) }, "pool-at-minimum advice AgentPool/user: It is at its minimum of 3, with 3 nodes under 50% requested. Lower the minimum"},
		{"disabled", func(w *world) {
			idle(w, "shop/cart")
			w.nodes[0].Annotations = map[string]string{prefix + "scale-down-disabled": "true"}
		}, "scale-down-disabled advice Node/user-0: Only 6%"},
		{"safe-to-evict", func(w *world) {
			idle(w, "shop/cart").pods[0].Annotations = map[string]string{prefix + "safe-to-evict": "false"}
		}, `pod-holds-node … shop/cart-5d8-0 is annotated safe-to-evict: "false"`},
		{"no controller", func(w *world) { idle(w, "shop/cart").pods[0].OwnerReferences = nil }, "pod-holds-node … has no controller"},
		{"a budget", func(w *world) { idle(w, "shop/cart").budget("1", 0) }, "pod-holds-node … budget cart"},
		{"kube-system", func(w *world) { idle(w, "kube-system/dns") }, "pod-holds-node … in kube-system and has no budget"},
		{"local storage", func(w *world) { idle(w, "shop/cart", scratch); w.Profile = careful }, "pod-holds-node … local storage in volume tmp"},
		{"local storage that may go", func(w *world) {
			idle(w, "shop/cart", scratch).pods[0].Annotations, w.Profile = map[string]string{prefix + "safe-to-evict-local-volumes": "cache,tmp"}, careful
		}, "scale-down-waiting … for 1 h."},
		{"a failed removal", func(w *world) {
			idle(w, "shop/cart")
			w.event("Node/user-0", 2*time.Minute, "ScaleDownFailed", "failed to drain the node")
		}, "scale-down-failed … failed to drain the node. It is retried after 5 minutes, at 2026-08-01 20:03 UTC."},
		{"marked unneeded", func(w *world) {
			idle(w, "shop/cart")
			w.nodes[0].Spec.Taints = []corev1.Taint{{Key: "DeletionCandidateOfClusterAutoscaler", Value: fmt.Sprint(now.Unix() - 240), Effect: "PreferNoSchedule"}}
		}, "scale-down-waiting … at about 2026-08-01 20:06 UTC"},
		{"just after a scale-up", func(w *world) {
			idle(w, "shop/cart")
			w.event(doctor.StatusRef.String(), 3*time.Minute, "ScaledUpGroup", "Scale-up: group aks-other-1-vmss size set to 3")
		}, "scale-down-waiting … until 2026-08-01 20:07 UTC"},
		{"being drained", func(w *world) {
			idle(w, "shop/cart")
			w.event("Node/user-0", time.Minute, "ScaleDown", "marked the node as toBeDeleted")
		}, "removing it now"},
		{"being removed empty", func(w *world) {
			idle(w, "shop/cart")
			w.event(doctor.StatusRef.String(), time.Minute, "ScaleDownEmpty", `Scale-down: removing empty node "user-0"`)
		}, "removing it now"},
		{"a fixed pool", func(w *world) { w.pool("user", 3, ""); w.Pools = []model.Pool{{Name: "user"}} }, ""},
		{"sound", func(w *world) { idle(w, "shop/cart", asks("cpu=3", "")) }, ""},
	})
}
