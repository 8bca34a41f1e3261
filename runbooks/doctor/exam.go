package doctor

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/forecast"
)

// Input is all that the checks look at. Only Snap and Now must be set.
type Input struct {
	Snap *snapshot.Snapshot
	Now  time.Time
	// Status and Events are the cluster autoscaler's, if they were read apart from Snap.
	Status *corev1.ConfigMap
	Events []*corev1.Event

	Use model.Use
	// MetricsDown is set when the cluster has a metrics API that does not answer.
	MetricsDown bool
	Throttled   map[model.Container]float64
	History     map[model.Container]model.History

	Pools   []model.Pool
	Profile *model.AutoscalerProfile

	// Missing says, for each source that was not read, why not.
	Missing map[Source]string
	Accept  []config.Accept
}

// NotNeeded is the reason for a source that was left unread on purpose.
const NotNeeded = "nothing led there"

// exam is one run of the checks, with the sums and indexes that they share.
type exam struct {
	Input
	// workloads are those under examination. Nodes and pools always are.
	workloads []*snapshot.Workload
	// node, if set, is the only one whose drain is of interest.
	node *snapshot.Node
	// plans asks the forecast how to clear the worst block too, which costs more replays.
	plans    bool
	findings []*Finding
	adopted  map[string]*Finding

	demands map[*snapshot.Size]*demand
	nodes   []*NodeLoad
	events  map[model.Ref][]*corev1.Event
	quotas  map[string][]*corev1.ResourceQuota
	ranges  map[string][]*corev1.LimitRange
	scaling scaling
	// census answers questions of admission, and twin of scheduling. Each is built when first asked.
	census func() *forecast.Census
	twin   func() *forecast.Cluster
}

func newExam(in Input, workloads []*snapshot.Workload) *exam {
	e := &exam{
		Input: in, workloads: workloads, adopted: map[string]*Finding{}, demands: map[*snapshot.Size]*demand{}, events: indexEvents(in),
		quotas: byNamespace(in.Snap.Quotas), ranges: byNamespace(in.Snap.LimitRanges),
		census: sync.OnceValue(func() *forecast.Census { return forecast.Take(in.Snap) }),
	}
	e.twin = sync.OnceValue(func() *forecast.Cluster { return forecast.New(e.census(), forecast.Upgrade{}) })
	e.Missing = map[Source]string{}
	if len(in.Snap.Nodes) == 0 {
		e.Missing[Nodes] = "no nodes were read"
	}
	maps.Copy(e.Missing, in.Missing)
	for _, n := range in.Snap.Nodes {
		e.nodes = append(e.nodes, e.load(n))
	}
	e.scaling = e.readScaling()
	return e
}

// Gap is a source that was not read, and the checks that went without it.
type Gap struct {
	Source Source `json:"source"`
	Reason string `json:"reason"`
	// Skipped checks did not run. Partial ones ran on what there was.
	Skipped []string `json:"skipped,omitempty"`
	Partial []string `json:"partial,omitempty"`
}

// run runs the checks that have what they need, and accounts for the others.
func (e *exam) run(checks ...Check) (gaps []Gap) {
	lacks := func(s Source) bool { return !e.has(s) }
	for _, c := range checks {
		if !slices.ContainsFunc(c.Needs, lacks) {
			c.run(e)
		}
	}
	for _, source := range slices.Sorted(maps.Keys(e.Missing)) {
		gap := Gap{Source: source, Reason: e.Missing[source]}
		for _, c := range checks {
			if slices.Contains(c.Needs, source) {
				gap.Skipped = append(gap.Skipped, c.Name)
			} else if slices.Contains(c.Wants, source) && !slices.ContainsFunc(c.Needs, lacks) {
				gap.Partial = append(gap.Partial, c.Name)
			}
		}
		if len(gap.Skipped)+len(gap.Partial) > 0 {
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

func (e *exam) has(s Source) bool { return e.Missing[s] == "" }

// find records a finding, and returns it for the check to add to.
func (e *exam) find(c Cause, effect model.Effect, object model.Ref, format string, args ...any) *Finding {
	f := &Finding{Finding: model.Finding{
		Code: c.Code, Effect: effect, Object: object, Summary: fmt.Sprintf(format, args...), Do: c.Do, Avoid: c.Avoid,
	}}
	e.findings = append(e.findings, f)
	return f
}

// adds appends a sentence to the summary.
func (f *Finding) adds(format string, args ...any) { f.Summary += " " + fmt.Sprintf(format, args...) }

func (f *Finding) about(refs ...model.Ref) *Finding {
	f.About = append(f.About, refs...)
	return f
}

func (f *Finding) concerns(ref model.Ref) bool {
	return f.Object == ref || slices.Contains(f.About, ref)
}

func byNamespace[T snapshot.Object](objects []T) map[string][]T {
	index := map[string][]T{}
	for _, o := range objects {
		index[o.GetNamespace()] = append(index[o.GetNamespace()], o)
	}
	return index
}

// active returns the pods that hold room, or are waiting for it, and are not leaving.
func active(pods []*snapshot.Pod) []*snapshot.Pod {
	return where(pods, func(p *snapshot.Pod) bool { return !p.Finished() && !p.Terminating() })
}

func where[T any](all []T, keep func(T) bool) (kept []T) {
	for _, one := range all {
		if keep(one) {
			kept = append(kept, one)
		}
	}
	return kept
}

// first returns the first that matches, or the zero value.
func first[T any](all []T, match func(T) bool) (found T) {
	if i := slices.IndexFunc(all, match); i >= 0 {
		found = all[i]
	}
	return found
}
