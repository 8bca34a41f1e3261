// Package survey reads what the doctor's checks need, and no more. A source that
// cannot be read is named in the result, and stops nothing.
package survey

import (
	"context"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/runbooks/doctor"
)

// Sources are the ways to one cluster. Kube or Dump must be set; the rest may be nil.
type Sources struct {
	Kube *cluster.Client
	// Watch returns the whole cluster from memory.
	Watch      func(context.Context) (*snapshot.Snapshot, error)
	Dump       *snapshot.Snapshot
	Azure      *aks.Client
	Prometheus *prometheus.Client
	Accept     []config.Accept
}

// Doctor runs every check on the cluster or, unless it is "", one namespace.
func (s Sources) Doctor(ctx context.Context, namespace string) (doctor.Report, error) {
	if namespace = strings.ToLower(namespace); namespace != "" {
		if err := doctor.CheckNamespace(namespace); err != nil {
			return doctor.Report{}, err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	extras := s.start(ctx, namespace, true)
	snap, err := s.whole(ctx)
	if err == nil && namespace != "" {
		_, err = suggest.Pick("namespace", namespace, namespaces(snap))
	}
	if err != nil {
		return doctor.Report{}, err
	}
	return doctor.Examine(extras.wait(snap), namespace), nil
}

// Why explains one object. Unless the whole cluster is at hand, it reads the object's
// namespace, and goes on to the nodes only if the chain of causes does.
func (s Sources) Why(ctx context.Context, typed string) (doctor.Answer, error) {
	name, err := doctor.ParseName(typed)
	if err != nil {
		return doctor.Answer{}, err
	}
	var snap *snapshot.Snapshot
	var subject doctor.Subject
	wide := s.Dump != nil || s.Watch != nil || name.Namespace == ""
	if !wide {
		if snap, err = s.Kube.ReadKinds(ctx, name.Namespace, namespaceKinds); err != nil {
			return doctor.Answer{}, err
		}
		// With nothing in the namespace, it is the namespace that was mistyped.
		if subject, err = doctor.Find(snap, name); err != nil && len(snap.Workloads) > 0 {
			return doctor.Answer{}, err
		}
		wide = err != nil || subject.LeadsToNodes(snap)
	}
	if wide {
		if snap, err = s.whole(ctx); err == nil {
			subject, err = doctor.Find(snap, name)
		}
		if err != nil {
			return doctor.Answer{}, err
		}
	}
	return doctor.Why(s.start(ctx, subject.Ref.Namespace, wide).wait(snap), subject), nil
}

var namespaceKinds = slices.DeleteFunc(slices.Clone(snapshot.Kinds), func(k snapshot.Kind) bool { return !k.Namespaced && k.Name != "PriorityClass" })

func (s Sources) whole(ctx context.Context) (*snapshot.Snapshot, error) {
	switch {
	case s.Dump != nil:
		return s.Dump, nil
	case s.Watch != nil:
		return s.Watch(ctx)
	}
	return s.Kube.Read(ctx)
}

// namespaces lists those that exist or, since a dump may lack them, hold a workload.
func namespaces(snap *snapshot.Snapshot) (names []string) {
	for _, n := range snap.Namespaces {
		names = append(names, n.Name)
	}
	for _, w := range snap.Workloads {
		names = append(names, w.Ref.Namespace)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
