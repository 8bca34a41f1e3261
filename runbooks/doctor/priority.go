package doctor

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var priorityDefaultCheck = Check{Name: "default priority", Causes: []Cause{manyDefaults}, run: (*exam).priorityDefaults}

var manyDefaults = Cause{
	Code: "several-default-priorities", Title: "More than one priority class is the default",
	Do: "Leave globalDefault on one class.",
}

// systemPriority is that of system-cluster-critical, the lower of the two system classes.
const systemPriority = 2_000_000_000

func classRef(c *schedulingv1.PriorityClass) model.Ref { return snapshot.RefOf("PriorityClass", c) }

// defaultClasses returns the global defaults, the one in force first: the lowest.
func (e *exam) defaultClasses() []*schedulingv1.PriorityClass {
	defaults := where(e.Snap.PriorityClasses, func(c *schedulingv1.PriorityClass) bool { return c.GlobalDefault })
	slices.SortStableFunc(defaults, func(a, b *schedulingv1.PriorityClass) int { return cmp.Compare(a.Value, b.Value) })
	return defaults
}

// defaultPriority is what a pod that names no class gets.
func (e *exam) defaultPriority() Priority {
	if defaults := e.defaultClasses(); len(defaults) > 0 {
		return Priority{defaults[0].Name, defaults[0].Value}
	}
	return Priority{}
}

func (e *exam) priorityDefaults() {
	if defaults := e.defaultClasses(); len(defaults) > 1 {
		var names []string
		for _, c := range defaults {
			names = append(names, c.Name)
		}
		e.find(manyDefaults, model.Advice, classRef(defaults[0]), "%s each have globalDefault. New pods get the lowest, %d.", prose.List(names, 5), defaults[0].Value)
	}
}

// Priority is a class and its value. A pod from before any default has no class.
type Priority struct {
	Class string `json:"class,omitempty"`
	Value int32  `json:"value"`
}

// Tier counts the pods of one priority by QoS class.
type Tier struct {
	Priority
	Guaranteed int `json:"guaranteed"`
	Burstable  int `json:"burstable"`
	BestEffort int `json:"bestEffort"`
}

// tiers counts the pods under examination, highest priority first.
func (e *exam) tiers() []*Tier {
	tiers := map[Priority]*Tier{}
	for _, w := range e.workloads {
		for _, p := range w.Pods {
			if p.Finished() {
				continue
			}
			key := Priority{p.Shape.Spec.PriorityClassName, priorityOf(&p.Shape.Spec)}
			if tiers[key] == nil {
				tiers[key] = &Tier{Priority: key}
			}
			switch t := tiers[key]; e.demand(p).qos {
			case corev1.PodQOSGuaranteed:
				t.Guaranteed++
			case corev1.PodQOSBurstable:
				t.Burstable++
			default:
				t.BestEffort++
			}
		}
	}
	return slices.SortedFunc(maps.Values(tiers), func(a, b *Tier) int {
		return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Class, b.Class))
	})
}
