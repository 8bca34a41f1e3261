// Package health finds what should stop an upgrade, and drains that stand still. It
// does no I/O.
package health

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// Concern is something unwell. It stops a run only if it lasts.
type Concern struct {
	// Object is the pod, node, budget or workload, and names the concern from one look to the next.
	Object model.Ref
	// Subjects are the workloads or the node that suffer.
	Subjects []model.Ref
	Text     string
	// Starting marks a new pod or node, which gets longer.
	Starting bool
	// Unrelated marks trouble that is not the upgrade's doing, as in a workload that it has not moved.
	Unrelated bool
}

// Within reports whether every subject is among refs.
func (c Concern) Within(refs []model.Ref) bool {
	return slices.Contains(refs, c.Object) || !slices.ContainsFunc(c.Subjects, func(s model.Ref) bool { return !slices.Contains(refs, s) })
}

// Watch follows the workloads that an upgrade moves. The zero value is ready.
type Watch struct {
	Moved map[model.Ref]bool `json:"moved"`
}

// Concerns lists everything that is unwell. Pods and nodes made after since are the
// upgrade's. floors overrides budgets, by namespace/name.
func (w *Watch) Concerns(snap *snapshot.Snapshot, pool string, since time.Time, floors map[string]int) []Concern {
	since = since.Truncate(time.Second) // The API server keeps no fractions.
	if w.Moved == nil {
		w.Moved = map[model.Ref]bool{}
	}
	for _, n := range snap.Pool(pool) {
		for _, p := range n.Pods {
			if p.Drainable() {
				w.Moved[p.Workload.Ref] = true
			}
		}
	}
	var all []Concern
	for _, p := range snap.Pods {
		if p.Ready || p.Finished() || p.Terminating() || p.Workload.Ref.Kind == model.KindJob {
			continue
		}
		replacement := !p.Created.Before(since)
		all = append(all, Concern{
			Object: p.Ref(), Subjects: []model.Ref{p.Workload.Ref}, Starting: true, Unrelated: !replacement || !w.Moved[p.Workload.Ref],
			Text: prose.Sentence(fmt.Sprintf("Replacement pod %s is not Ready: %s", p.Ref().Path(), p.Trouble())),
		})
	}
	return slices.Concat(w.floors(snap, floors), nodes(snap, since), all)
}

func (w *Watch) floors(snap *snapshot.Snapshot, floors map[string]int) (all []Concern) {
	for _, workload := range snap.Workloads {
		floor, set := floors[workload.Ref.Path()]
		if !set {
			continue
		}
		if ready := len(snapshot.Healthy(workload.Pods)); ready < floor {
			all = append(all, Concern{
				Object: workload.Ref, Subjects: []model.Ref{workload.Ref}, Unrelated: !w.Moved[workload.Ref],
				Text: fmt.Sprintf("%s has %s, below its floor of %d.", workload.Ref.Path(), prose.Count(ready, "Ready pod"), floor),
			})
		}
	}
	for _, b := range snap.Budgets {
		if b.Status.CurrentHealthy >= b.Status.DesiredHealthy {
			continue
		}
		c := Concern{Object: b.Ref(), Unrelated: true, Text: fmt.Sprintf("Budget %s has %s, below its floor of %d.",
			b.Ref().Path(), prose.Count(b.Status.CurrentHealthy, "Ready pod"), b.Status.DesiredHealthy)}
		for _, workload := range b.Workloads() {
			if _, set := floors[workload.Ref.Path()]; !set {
				c.Subjects, c.Unrelated = append(c.Subjects, workload.Ref), c.Unrelated && !w.Moved[workload.Ref]
			}
		}
		if len(c.Subjects) > 0 {
			all = append(all, c)
		}
	}
	return all
}

var pressures = []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeNetworkUnavailable}

// nodes passes over cordoned nodes, which are on their way to being reimaged.
func nodes(snap *snapshot.Snapshot, since time.Time) (all []Concern) {
	for _, n := range snap.Nodes {
		trouble := "is not Ready" + n.Why()
		if i := slices.IndexFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Status == corev1.ConditionTrue && slices.Contains(pressures, c.Type)
		}); n.Cordoned() || n.Ready() && i < 0 {
			continue
		} else if n.Ready() {
			trouble = "has " + string(n.Status.Conditions[i].Type)
		}
		all = append(all, Concern{
			Object: n.Ref(), Subjects: []model.Ref{n.Ref()}, Starting: !n.CreationTimestamp.Time.Before(since),
			// Azure takes spot nodes away at any time.
			Unrelated: n.Labels["kubernetes.azure.com/scalesetpriority"] == "spot" || n.Labels["kubernetes.azure.com/priority"] == "spot",
			Text:      fmt.Sprintf("Node %s %s.", n.Name, trouble),
		})
	}
	return all
}
