package doctor

import (
	"cmp"
	"fmt"
	"slices"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var hpaSidecarCheck = Check{Name: "use per container", Causes: []Cause{neverIdle}, Needs: []Source{MetricsAPI}, run: (*exam).hpaSidecars}

var neverIdle = Cause{
	Code: "hpa-held-by-sidecar", Title: "A sidecar or a background worker holds an HPA up",
	Do: "Scale on the serving container alone, with a ContainerResource metric.",
}

func (e *exam) hpaSidecars() {
	for h := range e.hpas() {
		r, read := h.reading(cpu)
		wholePod := slices.ContainsFunc(h.Spec.Metrics, func(m autoscalingv2.MetricSpec) bool {
			return m.Resource != nil && m.Resource.Name == corev1.ResourceCPU
		})
		if !read || !wholePod || h.replicas() <= h.floor() || h.wants(r, h.replicas()) < h.replicas() {
			continue
		}
		main, total, others := mainContainer(first(h.workload.Pods, (*snapshot.Pod).Healthy)), int64(0), int64(0)
		use := e.meanUse(h.workload)
		for _, c := range use {
			if total += c.CPU; c.Name != main {
				others += c.CPU
			}
		}
		if Share(others, total) > 0.5 {
			e.findHPA(neverIdle, model.Advice, h, "It stays at %s, and %s of the CPU that it counts is not used by %s. Per pod: %s.",
				prose.Count(h.replicas(), "replica"), Percent(Share(others, total)), main, perContainer(use))
		}
	}
}

// mainContainer is the one that kubectl would pick, unless a service mesh has put
// its proxy first; then the annotation says so.
func mainContainer(p *snapshot.Pod) string {
	named := p.Annotations["kubectl.kubernetes.io/default-container"]
	return cmp.Or(named, first(p.Shape.Spec.Containers, func(c corev1.Container) bool {
		return c.Name != "istio-proxy" && c.Name != "linkerd-proxy"
	}).Name)
}

// meanUse averages each container's use over the workload's Ready pods, busiest first.
func (e *exam) meanUse(w *snapshot.Workload) []model.ContainerUse {
	sums, counts := map[string]model.Amount{}, map[string]int64{}
	for _, p := range snapshot.Healthy(w.Pods) {
		for _, c := range e.Use.Pods[p.Ref()] {
			sums[c.Name], counts[c.Name] = sums[c.Name].Plus(c.Amount), counts[c.Name]+1
		}
	}
	var means []model.ContainerUse
	for name, sum := range sums {
		means = append(means, model.ContainerUse{Name: name, Amount: model.Amount{CPU: sum.CPU / counts[name], Memory: sum.Memory / counts[name]}})
	}
	slices.SortFunc(means, func(a, b model.ContainerUse) int {
		return cmp.Or(cmp.Compare(b.CPU, a.CPU), cmp.Compare(a.Name, b.Name))
	})
	return means
}

func perContainer(use []model.ContainerUse) string {
	parts := make([]string, len(use))
	for i, c := range use {
		parts[i] = fmt.Sprintf("%s %s (%s)", c.Name, cpu.show(c.CPU), memory.show(c.Memory))
	}
	return prose.List(parts, 5)
}
