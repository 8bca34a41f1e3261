package doctor

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// indexEvents files events by their object, and a ReplicaSet's under its Deployment.
func indexEvents(in Input) map[model.Ref][]*corev1.Event {
	index := map[model.Ref][]*corev1.Event{}
	for _, event := range slices.Concat(in.Snap.Events, in.Events) {
		o := event.InvolvedObject
		ref := model.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
		if o.Kind == model.KindReplicaSet && in.Snap.Workload(ref) == nil {
			ref.Kind, ref.Name = model.KindDeployment, stem(o.Name)
		}
		index[ref] = append(index[ref], event)
	}
	return index
}

// stem drops the last part of a generated name.
func stem(name string) string { return name[:max(strings.LastIndexByte(name, '-'), 0)] }

// latest returns the object's newest event with one of the reasons, or nil.
func (e *exam) latest(object model.Ref, reasons ...string) (newest *corev1.Event) {
	for _, event := range e.events[object] {
		if slices.Contains(reasons, event.Reason) && (newest == nil || when(event).After(when(newest))) {
			newest = event
		}
	}
	return newest
}

// when is the last time that the event happened.
func when(event *corev1.Event) time.Time {
	t := later(event.LastTimestamp.Time, event.EventTime.Time)
	if event.Series != nil {
		t = later(t, event.Series.LastObservedTime.Time)
	}
	return later(t, event.CreationTimestamp.Time)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// quote makes a message from the cluster into a sentence of bearable length.
func quote(message string) string {
	return prose.Sentence(prose.Clip(strings.Join(strings.Fields(message), " "), 300))
}

// Moment is when a dump was taken, at the earliest. Ages are measured from it, so
// that nothing seems stale only because the dump is old.
func Moment(dump *snapshot.Snapshot) (t time.Time) {
	for _, n := range dump.Nodes {
		for _, c := range n.Status.Conditions {
			t = later(t, c.LastHeartbeatTime.Time)
		}
	}
	for _, p := range dump.Pods {
		t = later(t, p.Created)
	}
	for _, event := range dump.Events {
		t = later(t, when(event))
	}
	status, _ := parseStatus(dump.AutoscalerStatus)
	return later(t, status.Time)
}
