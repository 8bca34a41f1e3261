package doctor

import (
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

var overcommitCheck = Check{Name: "memory limits", Causes: []Cause{overcommitted}, Needs: []Source{Nodes}, run: (*exam).overcommittedNodes}

var overcommitted = Cause{
	Code: "memory-overcommitted", Title: "Memory limits add up to far more than a node has",
	Do:    "Give unbounded pods a limit first, then bring requests up to what pods really use.",
	Avoid: "Do not judge by the sum of limits: capping a pod raises it and lowers the risk.",
}

const overcommittedAt = 1.5

func (e *exam) overcommittedNodes() {
	for _, n := range e.nodes {
		limits := Share(n.Limits.Memory, n.Allocatable.Memory)
		if limits < overcommittedAt {
			continue
		}
		unbounded := "Every pod has a memory limit."
		if n.Unbounded > 0 {
			unbounded = "Nothing bounds the memory of " + prose.Count(n.Unbounded, "pod") + "."
		}
		f := e.find(overcommitted, model.Advice, n.node.Ref(), "Requests take %s of its memory. %s Limits, which reserve nothing, add up to %s.",
			Percent(Share(n.Requests.Memory, n.Allocatable.Memory)), unbounded, Percent(limits))
		f.weight = float64(n.Unbounded) - 1/limits // One unbounded pod outweighs any sum of limits.
	}
}
