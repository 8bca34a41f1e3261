package health_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/health"
)

var start = time.Date(2026, 8, 1, 20, 0, 0, 0, time.UTC)

// cluster has shop/cart on the pool being upgraded, and shop/other beside it.
type cluster struct {
	nodes  [2]*corev1.Node
	pods   [2]*corev1.Pod
	budget *policyv1.PodDisruptionBudget
	more   []snapshot.Object
}

func pod(app, name, node string, ready corev1.ConditionStatus) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: name, Labels: map[string]string{"app": app},
			OwnerReferences: []metav1.OwnerReference{{Kind: "StatefulSet", Name: app, Controller: new(true)}},
		},
		Spec:   corev1.PodSpec{NodeName: node},
		Status: corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: ready}}},
	}
}

func snap(change func(*cluster)) *snapshot.Snapshot {
	c := cluster{nodes: [2]*corev1.Node{upgrader.Pool{Name: "user"}.Node(0), upgrader.Pool{Name: "other"}.Node(0)}, budget: kube.MinAvailable("shop", "cart", "1")}
	c.nodes[0].Name, c.nodes[1].Name = "a", "b"
	c.pods = [2]*corev1.Pod{pod("cart", "cart-0", "a", "True"), pod("other", "other-0", "b", "True")}
	change(&c)
	return snapshot.Of(append(c.more, c.nodes[0], c.nodes[1], c.pods[0], c.pods[1], c.budget)...)
}

func pending(app string) func(*cluster) {
	return func(c *cluster) {
		p := pod(app, app+"-1", "", "False")
		p.CreationTimestamp = metav1.NewTime(start)
		c.more = append(c.more, p)
	}
}

func TestWhatCountsAgainstAnUpgrade(t *testing.T) {
	notReady := func(c *cluster) { c.nodes[1].Status.Conditions[0].Status = "False" }
	for name, c := range map[string]struct {
		change func(*cluster)
		floors map[string]int
		want   string
	}{
		"all is well":                      {change: func(*cluster) {}},
		"a replacement is Pending":         {change: pending("cart"), want: "Pod/shop/cart-1 starting"},
		"another team's pod is Pending":    {change: pending("other")},
		"an old pod fails":                 {change: func(c *cluster) { c.pods[0].Status.Conditions = nil }},
		"a budget is below its floor":      {change: func(c *cluster) { c.budget.Status.DesiredHealthy = 1 }, want: "PodDisruptionBudget/shop/cart"},
		"a floor overrides the budget":     {change: func(c *cluster) { c.budget.Status.DesiredHealthy = 2 }, floors: map[string]int{"shop/cart": 1}},
		"a workload is below its floor":    {change: func(*cluster) {}, floors: map[string]int{"shop/cart": 2, "shop/other": 2}, want: "StatefulSet/shop/cart"},
		"a node fails":                     {change: notReady, want: "Node/b"},
		"a new node is not Ready":          {change: func(c *cluster) { notReady(c); c.nodes[1].CreationTimestamp = metav1.NewTime(start) }, want: "Node/b starting"},
		"a node is being reimaged":         {change: func(c *cluster) { notReady(c); c.nodes[1].Spec.Unschedulable = true }},
		"Azure has taken back a spot node": {change: func(c *cluster) { notReady(c); c.nodes[1].Labels["kubernetes.azure.com/priority"] = "spot" }},
		"a node is short of memory": {want: "Node/b", change: func(c *cluster) {
			c.nodes[1].Status.Conditions = append(c.nodes[1].Status.Conditions, corev1.NodeCondition{Type: corev1.NodeMemoryPressure, Status: "True"})
		}},
	} {
		var w health.Watch
		w.Concerns(snap(func(*cluster) {}), "user", start, nil)
		var got []string
		for _, concern := range w.Concerns(snap(c.change), "user", start.Add(time.Millisecond), c.floors) {
			if !concern.Unrelated {
				got = append(got, concern.Object.String()+map[bool]string{true: " starting"}[concern.Starting])
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestAWorkloadThatHasLeftThePoolIsStillWatchedAfterARestart(t *testing.T) {
	var before, after health.Watch
	before.Concerns(snap(func(*cluster) {}), "user", start, nil)
	stored, err := json.Marshal(before)
	if err := errors.Join(err, json.Unmarshal(stored, &after)); err != nil {
		t.Fatal(err)
	}
	moved := snap(func(c *cluster) { c.pods[0].Spec.NodeName, c.budget.Status.DesiredHealthy = "b", 2 })
	if all := after.Concerns(moved, "user", start, nil); len(all) != 1 || all[0].Unrelated {
		t.Errorf("got %+v", all)
	}
}

func TestWhatCountsAsAStall(t *testing.T) {
	cordon := func(c *cluster) { c.nodes[0].Spec.Unschedulable = true }
	leaving := func(graceEnds time.Duration) func(*cluster) {
		return func(c *cluster) { cordon(c); c.pods[0].DeletionTimestamp = new(metav1.NewTime(start.Add(graceEnds))) }
	}
	refused := &corev1.Event{Reason: "Drain", Type: corev1.EventTypeWarning, InvolvedObject: corev1.ObjectReference{Name: "a"}}
	for name, c := range map[string]struct {
		change func(*cluster)
		byHand []string
		stalls bool
	}{
		"a pod on a cordoned node":       {change: cordon, stalls: true},
		"a pod inside its grace period":  {change: leaving(time.Minute)},
		"a pod past its grace period":    {change: leaving(-time.Minute), stalls: true},
		"a node cordoned by hand":        {change: cordon, byHand: []string{"a"}},
		"the same, once AKS is refused":  {change: func(c *cluster) { cordon(c); c.more = append(c.more, refused) }, byHand: []string{"a"}, stalls: true},
		"a quarantined node":             {change: func(c *cluster) { cordon(c); c.nodes[0].Labels[upgrader.LabelStatus] = "Quarantined" }},
		"a DaemonSet's pod, which stays": {change: func(c *cluster) { cordon(c); c.pods[0].OwnerReferences[0].Kind = "DaemonSet" }},
	} {
		if got := health.Stalls(snap(c.change), "user", nil, c.byHand, start); (len(got) > 0) != c.stalls {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestADrainThatMovesDoesNotHideOneThatStands(t *testing.T) {
	var clock health.Clock
	stuck := model.Block{Node: "b", Pods: []string{"shop/db"}}
	var longest model.Block
	for i := range 5 {
		longest = clock.Longest([]model.Block{{Node: "a", Pods: []string{fmt.Sprint(i)}}, stuck}, start.Add(time.Duration(i)*time.Minute))
	}
	if !slices.Equal(longest.Pods, stuck.Pods) || longest.Since != start {
		t.Errorf("got %+v", longest)
	}
	clock.Longest(nil, start.Add(time.Hour))
	if again := clock.Longest([]model.Block{stuck}, start.Add(2*time.Hour)); again.Since != start.Add(2*time.Hour) {
		t.Errorf("a break did not start the clock again: %+v", again)
	}
}
