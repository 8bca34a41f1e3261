package change

import (
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// What kubectl calls the kinds, besides their names.
var shortNames = map[string]string{
	"deploy": model.KindDeployment, "sts": model.KindStatefulSet, "pdb": model.KindBudget, "hpa": model.KindAutoscaler,
	"so": model.KindScaledObject, "quota": model.KindQuota,
}

// Objects lists what a kind of change can be asked for, as people name it.
func Objects(snap *snapshot.Snapshot, kind model.FixKind) []string {
	var names []string
	for _, t := range targets(snap, kind) {
		if t.ref == t.named {
			names = append(names, t.ref.String())
		}
	}
	return names
}

// target is an object that a change is built from, and one name that leads to it.
type target struct{ ref, named model.Ref }

func targets(snap *snapshot.Snapshot, kind model.FixKind) (all []target) {
	add := func(ref model.Ref, others ...model.Ref) {
		for _, named := range append(others, ref) {
			all = append(all, target{ref, named})
		}
	}
	switch kind {
	case model.RelaxBudget:
		for _, b := range snap.Budgets {
			var workloads []model.Ref
			for _, w := range b.Workloads() {
				workloads = append(workloads, w.Ref)
			}
			add(b.Ref(), workloads...)
		}
	case model.RaiseQuota:
		for _, q := range snap.Quotas {
			add(snapshot.RefOf(model.KindQuota, q))
		}
	default:
		for _, w := range snap.Workloads {
			if w.Replicas == nil || kindFor(w.Ref) != model.Scale {
				continue
			}
			if w.Autoscaler == nil {
				add(w.Ref)
			} else {
				add(w.Ref, snapshot.RefOf(model.KindAutoscaler, w.Autoscaler), diagnose.RaiseFloor(w, 0).Patches[0].Object)
			}
		}
	}
	return all
}

// resolve reads namespace/name or Kind/namespace/name. An object's own name wins over
// that of a workload or autoscaler that leads to one.
func resolve(snap *snapshot.Snapshot, kind model.FixKind, typed string) (model.Ref, error) {
	parts := strings.Split(strings.ToLower(typed), "/")
	path, wanted := strings.Join(parts[max(len(parts)-2, 0):], "/"), strings.Join(parts[:max(len(parts)-2, 0)], "/")
	var own, led []model.Ref
	paths := map[string]bool{}
	for _, t := range targets(snap, kind) {
		paths[t.ref.Path()] = true
		switch {
		case t.named.Path() != path, wanted != "" && shortNames[wanted] != t.named.Kind && !strings.EqualFold(strings.TrimSuffix(wanted, "s"), t.named.Kind):
		case t.named == t.ref:
			own = append(own, t.ref)
		case !slices.Contains(led, t.ref):
			led = append(led, t.ref)
		}
	}
	if len(own) == 0 {
		own = led
	}
	switch len(own) {
	case 1:
		return own[0], nil
	case 0:
		noun := map[model.FixKind]string{model.RelaxBudget: "budget", model.RaiseQuota: "quota"}[kind]
		if noun == "" {
			noun = "Deployment or StatefulSet"
		}
		_, err := suggest.Pick(noun, typed, slices.Sorted(maps.Keys(paths)))
		return model.Ref{}, err
	}
	return model.Ref{}, model.Refuse("%s could be %s. Give one of those in full.", typed, prose.List(own, 5))
}
