package doctor

import (
	"math"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var preemptCheck = Check{Name: "preemption", Causes: []Cause{wouldPreempt}, Needs: []Source{Nodes}, run: (*exam).preemptions}

var wouldPreempt = Cause{
	Code: "would-preempt", Title: "One more pod would push others out",
	Do:    "Add capacity before scaling up, or give the class preemptionPolicy: Never.",
	Avoid: "Do not count on a budget or a QoS class: the scheduler spares budgets only if it can, and ignores QoS.",
}

// Pods that a drain displaces are the forecast's to place; this is for added ones.
func (e *exam) preemptions() {
	lowest := int32(math.MaxInt32)
	for _, p := range e.Snap.Pods {
		lowest = min(lowest, priorityOf(&p.Shape.Spec))
	}
	for _, w := range e.workloads {
		pod := first(w.Pods, (*snapshot.Pod).Healthy)
		if w.Replicas == nil || pod == nil || priorityOf(&pod.Shape.Spec) <= lowest {
			continue
		}
		node, victims, _ := e.twin().Place(pod)
		if len(victims) == 0 {
			continue
		}
		f := e.find(wouldPreempt, model.Advice, w.Ref, "No node has room for another of its pods, which at priority %d would preempt %s (priority %d) on %s.",
			priorityOf(&pod.Shape.Spec), prose.List(paths(victims), 3), priorityOf(&victims[0].Shape.Spec), node)
		for _, v := range victims {
			f.about(v.Workload.Ref)
		}
		if v := first(victims, func(v *snapshot.Pod) bool { return len(v.Budgets) > 0 && !v.Budgets[0].Allows() }); v != nil {
			f.adds("That breaks budget %s.", v.Budgets[0].Ref().Path())
		}
	}
}
