package capacity_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/capacity"
)

type world struct {
	capacity.Azure
	pool model.Pool
}

func (w *world) free(subnet string, n int) { w.Subnets[subnet] = aks.Usage{Limit: n} }

func TestWhatAzureHoldsAgainstASurgeOfTwo(t *testing.T) {
	overlay := func(w *world) { w.Plane.PodRange = "10.244.0.0/16" }
	for name, c := range map[string]struct {
		change func(*world)
		want   []string
	}{
		"exactly enough of everything":  {func(*world) {}, nil},
		"family quota":                  {func(w *world) { w.Quotas["dsv5"] = aks.Usage{Used: 93, Limit: 100} }, []string{"blocks vcpu-quota", "needs 8 vCPUs", "family DSv5 has 7", "limit of 101", "maxSurge to 1"}},
		"regional quota":                {func(w *world) { w.Quotas["cores"] = aks.Usage{Used: 12, Limit: 10} }, []string{"blocks vcpu-quota", "the regional total has 0"}},
		"quota that may not be read":    {func(w *world) { w.Refused["quota"] = model.Refuse("No.") }, []string{"may-block not-checked"}},
		"a family that is not listed":   {func(w *world) { delete(w.Quotas, "dsv5") }, []string{"may-block not-checked"}},
		"a barred size":                 {func(w *world) { w.Sizes["D4"] = aks.Size{Family: "DSv5", VCPUs: 4, Barred: true} }, []string{"blocks size-restricted"}},
		"a barred zone":                 {func(w *world) { w.Sizes["D4"] = aks.Size{Family: "DSv5", VCPUs: 4, BarredZones: []string{"2", "3"}} }, []string{"may-block size-restricted", "zone 2,"}},
		"node subnet":                   {func(w *world) { w.free("nodes", 61) }, []string{"blocks subnet-full", "needs 62"}},
		"a subnet that is not counted":  {func(w *world) { w.Refused["nodes"] = model.Refuse("No.") }, []string{"may-block not-checked"}},
		"autoscaled, at its maximum":    {func(w *world) { w.pool.Autoscale = &model.Autoscale{Max: 4} }, []string{"may-block subnet-full", "93 more"}},
		"overlay with room":             {func(w *world) { overlay(w); w.free("nodes", 2) }, nil},
		"overlay":                       {func(w *world) { overlay(w); w.free("nodes", 1) }, []string{"blocks subnet-full", "needs 2"}},
		"overlay's pod range":           {func(w *world) { overlay(w); w.Pools = []model.Pool{{Count: 3}, {Count: 252}} }, []string{"blocks pod-range-full", "has 1 left"}},
		"a plugin of the cluster's own": {func(w *world) { w.Plane.OwnCNI = true; w.free("nodes", 2) }, nil},
		"dynamic pod subnet":            {func(w *world) { w.pool.PodSubnet = "pods"; w.free("nodes", 2); w.free("pods", 31) }, []string{"blocks subnet-full", "needs 32", "subnet pods"}},
		"static pod subnet":             {func(w *world) { w.pool.PodSubnet, w.pool.StaticBlocks, w.pool.MaxPods = "pods", true, 32 }, []string{"blocks subnet-full", "needs 96"}},
		"a network that AKS manages":    {func(w *world) { w.pool.Subnet, w.Subnets = "", nil }, nil},
		"the largest pool":              {func(w *world) { w.pool.Count = 999 }, []string{"blocks pool-too-large", "maxSurge to 1"}},
		"force upgrade":                 {func(w *world) { w.Plane.ForcedUntil = time.Now().Add(time.Hour) }, []string{"blocks force-upgrade"}},
		"force upgrade that has ended":  {func(w *world) { w.Plane.ForcedUntil = time.Now().Add(-time.Hour) }, nil},
		"a stopped cluster":             {func(w *world) { w.Plane.Stopped = true }, []string{"blocks cluster-stopped"}},
	} {
		w := world{
			pool: model.Pool{Name: "user", Count: 3, VMSize: "D4", MaxPods: 30, Subnet: "nodes", Zones: []string{"1", "2"}},
			Azure: capacity.Azure{
				Sizes:   map[string]aks.Size{"D4": {Family: "DSv5", VCPUs: 4}},
				Quotas:  map[string]aks.Usage{"dsv5": {Used: 92, Limit: 100}, "cores": {Used: 92, Limit: 100}},
				Subnets: map[string]aks.Usage{"nodes": {Limit: 62}}, Refused: map[string]error{},
			},
		}
		c.change(&w)
		found := w.Check(w.pool, 2, time.Now())
		if len(found) != min(len(c.want), 1) {
			t.Errorf("%s: found %v", name, found)
			continue
		}
		for _, want := range c.want {
			if got := fmt.Sprint(found[0].Effect, " ", found[0].Code, " ", found[0].Summary, found[0].Do); !strings.Contains(got, want) {
				t.Errorf("%s: no %q in: %s", name, want, got)
			}
		}
	}
}

func TestWhatThePoolsNodesHoldAgainstIt(t *testing.T) {
	now := time.Now()
	node := func(n int, made time.Time, ready corev1.ConditionStatus) *snapshot.Node {
		o := upgrader.Pool{Name: "user"}.Node(n)
		o.CreationTimestamp.Time, o.Status.Conditions[0].Status = made, ready
		return &snapshot.Node{Node: o, Pods: []*snapshot.Pod{{}}}
	}
	old := now.Add(-time.Hour)
	nodes := []*snapshot.Node{node(0, old, "True"), node(1, old, "Unknown"), node(2, old, "False"), node(3, now.Add(time.Second), "False")}
	var got []string
	for _, f := range capacity.Nodes(model.Pool{Name: "user", State: "Succeeded", MaxPods: 1}, nodes, map[string]bool{nodes[2].Name: true, nodes[3].Name: true}, now) {
		got = append(got, fmt.Sprint(f.Effect, " ", f.Code, " ", strings.TrimPrefix(f.Object.Name, "aks-user-31415926-vmss00000")))
	}
	if want := "may-block node-not-ready 1, blocks node-not-ready 2, slows pod-limit user"; strings.Join(got, ", ") != want {
		t.Errorf("got %v", got)
	}
}
