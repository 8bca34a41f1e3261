package doctor

import (
	"strconv"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

var hpaFloorCheck = Check{Name: "HPA floors", Causes: []Cause{floorUnderBudget}, run: (*exam).hpaFloors}

var floorUnderBudget = Cause{
	Code: "hpa-floor-under-budget", Title: "At an HPA's floor, the budget needs every pod",
	Do:    "Raise minReplicas above what the budget needs, or give the budget maxUnavailable: 1.",
	Avoid: "Do not count on the budget to stop the scale-down: it only blocks the drain of the pods that remain.",
}

func (e *exam) hpaFloors() {
	for h := range e.hpas() {
		pod := first(h.workload.Pods, func(p *snapshot.Pod) bool { return len(p.Budgets) == 1 })
		if pod == nil || h.floor() == 0 {
			continue
		}
		b := pod.Budgets[0]
		others := len(active(b.Pods)) - len(active(h.workload.Pods))
		spare := func(replicas int) bool { return forecast.Needed(&b.Spec, replicas+others) < replicas+others }
		if b.Spec.MinAvailable == nil || spare(h.floor()) {
			continue
		}
		f := e.findHPA(floorUnderBudget, model.MayBlock, h, "Its floor is %s, and budget %s has minAvailable: %s, so at the floor no pod may be evicted.",
			prose.Count(h.floor(), "replica"), b.Name, b.Spec.MinAvailable).about(b.Ref())
		if spare(h.replicas()) {
			f.adds("It passes now only because the load keeps it at %d.", h.replicas())
		}
		// No percentage below 100 needs more than 100 pods.
		least := forecast.Needed(&b.Spec, h.floor()+others) - others + 1
		for floor := least; floor < least+100 && f.Change == nil; floor++ {
			if spare(floor) {
				f.Change = &Change{model.RaiseFloor, h.workload.Ref, strconv.Itoa(floor)}
				f.Do = "Raise minReplicas to " + f.Change.Value + ", or give the budget maxUnavailable: 1."
			}
		}
	}
}
