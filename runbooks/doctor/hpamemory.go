package doctor

import (
	"fmt"
	"sort"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

var hpaMemoryCheck = Check{Name: "HPA memory targets", Causes: []Cause{memoryPinned}, run: (*exam).hpaMemory}

var memoryPinned = Cause{
	Code: "hpa-pinned-by-memory", Title: "A memory target holds an HPA up",
	Do:    "Scale on CPU alone: a process keeps its memory when the load goes.",
	Avoid: "Do not lower the memory request: that raises utilisation and adds replicas.",
}

// pinned returns the highest count that the HPA's memory target holds if each pod
// keeps its footprint. At the floor or below, it holds nothing.
func (h hpa) pinned() (reading, int) {
	r, ok := h.reading(memory)
	if !ok {
		return r, 0
	}
	return r, sort.Search(h.ceiling(), func(n int) bool { return h.wants(r, n+1) <= n })
}

func (e *exam) hpaMemory() {
	for h := range e.hpas() {
		r, held := h.pinned()
		if held <= h.floor() {
			continue
		}
		f := e.findHPA(memoryPinned, model.Advice, h, "Each pod uses %s", memory.show(int64(r.use)))
		if f.latent = held < h.replicas() || h.replicas() <= h.floor(); r.request > 0 {
			f.adds("of its %s request (%s)", memory.show(int64(r.request)), r.show(r.use))
		}
		f.adds("against a target of %s.", r.show(r.target))
		if h.wants(r, h.ceiling()) > h.ceiling() {
			f.adds("If more pods do not lower that, it scales up for ever, and stops only at its maximum of %d.", h.ceiling())
			continue
		}
		f.adds("That holds every count from %d to %d.", h.floor(), held)
		down, _ := h.tolerances()
		var steps []string
		for n := min(max(h.replicas(), h.floor()+1), held); n > h.floor() && len(steps) < 3; n-- {
			steps = append(steps, fmt.Sprintf("%d→%d needs %s", n, n-1, r.show(r.target*min(float64(n-1)/float64(n), 1-down))))
		}
		f.adds("%s.", prose.List(steps, len(steps)))
	}
}
