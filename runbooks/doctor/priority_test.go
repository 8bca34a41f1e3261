package doctor_test

import (
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/sluice/sluice/runbooks/doctor"
)

func TestPodsByPriorityAndClass(t *testing.T) {
	pods := func(w *world) {
		w.app("kube-system/dns", 2, class("system-cluster-critical", 2000000000))
		w.app("kube-system/proxy", 3, class("system-node-critical", 2000001000), asks("cpu=1 memory=1Gi", "cpu=1 memory=1Gi"))
		w.app("shop/cart", 4, asks("", ""))
	}
	r, text := doctor.Examine(build(pods), ""), ""
	for _, tier := range r.Priorities {
		text += fmt.Sprint(*tier)
	}
	inOrder(t, text, "{{system-node-critical 2000001000} 3 0 0}{{system-cluster-critical 2000000000} 0 2 0}{{ 0} 0 0 4}")
	if r.DefaultPriority != (doctor.Priority{}) {
		t.Errorf("with no default class the default is %v", r.DefaultPriority)
	}
	r = doctor.Examine(build(func(w *world) { w.class("usual", 100).GlobalDefault = true }), "")
	if r.DefaultPriority != (doctor.Priority{Class: "usual", Value: 100}) {
		t.Errorf("the default is %v", r.DefaultPriority)
	}
}

func TestDefaultPriority(t *testing.T) {
	table(t, "default priority", []row{
		{"two", func(w *world) { w.class("a", 500).GlobalDefault, w.class("b", 100).GlobalDefault = true, true }, "several-default-priorities advice PriorityClass/b: b and a each have globalDefault. New pods get the lowest, 100."},
		{"one", func(w *world) { w.class("a", 500).GlobalDefault = true; w.class("b", 100) }, ""},
	})
}

func TestPreemption(t *testing.T) {
	// Each workload has a third of the node.
	crowded := func(w *world, cpus string, options ...option) (low, middle *app) {
		w.pool("user", 1, "cpu="+cpus)
		w.class("low", 1)
		w.class("middle", 10).PreemptionPolicy = new(corev1.PreemptNever)
		w.class("high", 1000)
		never := func(s *corev1.PodSpec) { s.PreemptionPolicy = new(corev1.PreemptNever) }
		w.app("shop/pay", 1, append(options, asks("cpu=1", ""), class("high", 1000))...)
		return w.app("batch/low", 1, asks("cpu=1 memory=1Gi", "cpu=1 memory=1Gi"), class("low", 1)), w.app("batch/middle", 1, asks("cpu=1", ""), class("middle", 10), never)
	}
	table(t, "preemption", []row{
		{"the lowest goes, though it is Guaranteed", func(w *world) { crowded(w, "3") }, "would-preempt advice Deployment/shop/pay … at priority 1000 would preempt batch/low-5d8-0 (priority 1) on user-0. Add capacity"},
		{"a budget is spared if it can be", func(w *world) { low, _ := crowded(w, "3"); low.budget("1", 0) }, "would preempt batch/middle-5d8-0"},
		{"and broken if not", func(w *world) { low, middle := crowded(w, "3"); low.budget("1", 0); middle.budget("1", 0) }, "batch/low-5d8-0 … That breaks budget batch/low."},
		{"preemptionPolicy: Never", func(w *world) {
			crowded(w, "3", func(s *corev1.PodSpec) { s.PreemptionPolicy = new(corev1.PreemptNever) })
			w.objects[3].(*schedulingv1.PriorityClass).PreemptionPolicy = new(corev1.PreemptNever)
		}, ""},
		{"room for one more", func(w *world) { crowded(w, "4") }, ""},
	})
}

func TestHighPriorities(t *testing.T) {
	table(t, "high priorities", []row{
		{"an application in a system class", func(w *world) { w.app("shop/cart", 1, class("system-cluster-critical", 2000000000)) },
			"application-in-system-class advice Deployment/shop/cart: It runs as system-cluster-critical (2000000000)"},
		{"a class that anyone can use", func(w *world) { w.class("urgent", 1000000) }, "priority-unrestricted advice PriorityClass/urgent … ResourceQuota scoped to it, or with an admission policy"},
		{"a scoped quota", func(w *world) {
			w.class("urgent", 1000000)
			w.quota("shop/urgent", "pods=2", "").Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{
				{ScopeName: "PriorityClass", Operator: "In", Values: []string{"urgent"}},
			}}
		}, ""},
		{"sound", func(w *world) {
			w.class("system-node-critical", 2000001000)
			w.class("usual", 100).GlobalDefault = true
			w.app("kube-system/dns", 2, class("system-node-critical", 2000001000))
		}, ""},
	})
}
