package doctor

import (
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var rightSizeCheck = Check{Name: "right-sizing", Causes: []Cause{rightSize}, Needs: []Source{History}, run: (*exam).rightSizes}

var rightSize = Cause{
	Code: "right-size", Title: "Requests or limits are far from measured use",
	Do:    "Change them at the workload's source.",
	Avoid: "Do not trust a period that missed your busiest day.",
}

const (
	// enoughHistory covers one daily cycle.
	enoughHistory = 24 * time.Hour
	// The margins on the steady working set and on the peak, in percent.
	requestMargin, limitMargin = 15, 20
)

func (e *exam) rightSizes() {
	history := e.historyByWorkload()
	for _, w := range e.workloads {
		pod := first(w.Pods, (*snapshot.Pod).Healthy)
		if pod == nil {
			continue
		}
		var advice []string
		for _, c := range running(&pod.Shape.Spec) {
			h := history[model.Container{Pod: w.Ref, Name: c.Name}]
			if h.Since < enoughHistory {
				continue
			}
			var changes []string
			suggest := func(what string, d dimension, now, want, noise int64) {
				if max(now, want)-min(now, want) > noise && (now < want*4/5 || now > want*2) {
					changes = append(changes, fmt.Sprintf("%s %s → %s", what, d.show(now), d.show(want)))
				}
			}
			requests, limits := amountOf(c.Resources.Requests), amountOf(c.Resources.Limits)
			suggest("CPU request", cpu, requests.CPU, max(h.CPU, 10), 50)
			suggest("memory request", memory, requests.Memory, h.Steady*(100+requestMargin)/100, 32*mebibyte)
			if want := h.Peak * (100 + limitMargin) / 100; limits.Memory == 0 {
				changes = append(changes, "memory limit none → "+memory.show(want))
			} else if limits.Memory < h.Peak*115/100 || limits.Memory > 4*want {
				changes = append(changes, fmt.Sprintf("memory limit %s → %s", memory.show(limits.Memory), memory.show(want)))
			}
			if len(changes) > 0 {
				advice = append(advice, fmt.Sprintf("Over the last %s, container %s used %s CPU (p95) and %s memory (peak %s): %s.",
					period(h.Since), c.Name, cpu.show(h.CPU), memory.show(h.Steady), memory.show(h.Peak), strings.Join(changes, ", ")))
			}
		}
		if len(advice) > 0 {
			e.find(rightSize, model.Advice, w.Ref, "%s", strings.Join(advice, " "))
		}
	}
}

// historyByWorkload takes the largest figures of each workload's pods. Those that
// are gone count too, and can be told only by their generated names.
func (e *exam) historyByWorkload() map[model.Container]model.History {
	merged := map[model.Container]model.History{}
	for c, h := range e.History {
		ns, name := c.Pod.Namespace, stem(c.Pod.Name)
		owner := first([]model.Ref{
			{Kind: model.KindStatefulSet, Namespace: ns, Name: name}, {Kind: model.KindDaemonSet, Namespace: ns, Name: name},
			{Kind: model.KindJob, Namespace: ns, Name: name}, {Kind: model.KindDeployment, Namespace: ns, Name: stem(name)},
		}, func(ref model.Ref) bool { return e.Snap.Workload(ref) != nil })
		key := model.Container{Pod: owner, Name: c.Name}
		m := merged[key]
		merged[key] = model.History{Since: max(m.Since, h.Since), CPU: max(m.CPU, h.CPU), Steady: max(m.Steady, h.Steady), Peak: max(m.Peak, h.Peak)}
	}
	return merged
}

func period(d time.Duration) string {
	if days := int(d.Round(24*time.Hour).Hours()) / 24; days > 2 {
		return prose.Count(days, "day")
	}
	return prose.Duration(d.Round(time.Hour))
}
