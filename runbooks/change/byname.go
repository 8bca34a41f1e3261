package change

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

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

// ByName prepares the fix that a person asks for in words.
func (p Preparer) ByName(ctx context.Context, snap *snapshot.Snapshot, kind model.FixKind, object, value string) (model.Fix, error) {
	fix, err := p.describe(ctx, snap, kind, object, settings(value))
	if err != nil {
		return fix, err
	}
	fix.ByName = true
	return p.Prepare(ctx, snap, fix)
}

// setting is one field of a typed value. Its name may be left out.
type setting struct{ name, value string }

var (
	spacedSign = regexp.MustCompile(`\s*[=:]\s*`)
	spacedUnit = regexp.MustCompile(`\s+%`)
	separator  = regexp.MustCompile(`,\s*([A-Za-z])`)
)

// settings reads "4", "minAvailable: 2" or "pods=20, requests.cpu=8".
func settings(typed string) []setting {
	typed = separator.ReplaceAllString(spacedUnit.ReplaceAllString(spacedSign.ReplaceAllString(typed, "="), "%"), " $1")
	var all []setting
	for _, word := range strings.Fields(typed) {
		name, value, named := strings.Cut(word, "=")
		if !named {
			name, value = "", word
		}
		all = append(all, setting{name, strings.Trim(value, `"'`)})
	}
	return all
}

func (p Preparer) describe(ctx context.Context, snap *snapshot.Snapshot, kind model.FixKind, object string, given []setting) (model.Fix, error) {
	if len(given) == 0 || len(given) > 1 && kind != model.RaiseQuota {
		return model.Fix{}, model.Refuse("%s takes one value, such as %s.", kind, Example(kind))
	}
	if kind == model.SetSurge {
		return p.describeSurge(ctx, object, given[0])
	}
	ref, err := resolve(snap, kind, object)
	if err != nil {
		return model.Fix{}, err
	}
	switch kind {
	case model.RelaxBudget:
		return describeBudget(snap.Budget(ref), given[0])
	case model.RaiseQuota:
		return describeQuota(quotaOf(snap, ref), given)
	}
	w, describe, names := snap.Workload(ref), diagnose.Scale, []string{"replicas"}
	if kind == model.RaiseFloor {
		if describe, names = diagnose.RaiseFloor, []string{"minReplicas", "minReplicaCount"}; w.Autoscaler == nil {
			return model.Fix{}, model.Refuse("%s has no autoscaler. Ask for scale.", ref)
		}
	}
	n, err := given[0].count(kind, names...)
	if err != nil {
		return model.Fix{}, err
	}
	fix := describe(w, n)
	fix.Lasting = "" // It speaks of a blocked drain, which this need not be about.
	return fix, nil
}

// Example shows a value for a kind of change.
func Example(kind model.FixKind) string {
	switch kind {
	case model.RelaxBudget:
		return "2, 50% or maxUnavailable=1"
	case model.RaiseQuota:
		return "requests.cpu=8"
	}
	return "4"
}

func (s setting) count(kind model.FixKind, names ...string) (int, error) {
	if s.name != "" {
		if _, err := suggest.Pick("field", s.name, names); err != nil {
			return 0, err
		}
	}
	// Unsigned: +1 could mean one more.
	n, err := strconv.ParseUint(s.value, 10, 31)
	if err != nil {
		return 0, model.Refuse("%s takes the new number in full, such as %s, and %q is not one.", kind, Example(kind), prose.Clip(s.value, 40))
	}
	return int(n), nil
}

func (p Preparer) describeSurge(ctx context.Context, object string, given setting) (model.Fix, error) {
	n, err := given.count(model.SetSurge, "maxSurge")
	if err != nil {
		return model.Fix{}, err
	}
	pools, err := p.Site.Azure.Pools(ctx)
	if err != nil {
		return model.Fix{}, err
	}
	names := make([]string, len(pools))
	for i, pool := range pools {
		names[i] = pool.Name
	}
	name, err := suggest.Pick("pool", object[strings.LastIndex(object, "/")+1:], names)
	return diagnose.SetSurge(model.Pool{Name: name}, n), err
}

func describeBudget(b *snapshot.Budget, given setting) (fix model.Fix, err error) {
	field := diagnose.MaxUnavailable
	if b.Spec.MinAvailable != nil {
		field = diagnose.MinAvailable
	}
	if given.name != "" {
		field, err = suggest.Pick("field", given.name, []string{diagnose.MinAvailable, diagnose.MaxUnavailable})
	}
	value := intstr.FromString(given.value)
	if n, notCount := (setting{value: given.value}).count(model.RelaxBudget); notCount == nil {
		value = intstr.FromInt(n)
	}
	return diagnose.Relax(b, field, value), err
}

func describeQuota(q *corev1.ResourceQuota, given []setting) (model.Fix, error) {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(q.Spec.Hard)) {
		names = append(names, string(name))
	}
	hard := corev1.ResourceList{}
	for _, s := range given {
		if s.name == "" && (len(names) != 1 || len(given) > 1) {
			return model.Fix{}, model.Refuse("Say which ceiling to raise, as in %s. Quota %s has %s.", Example(model.RaiseQuota), q.Name, prose.List(names, 12))
		} else if s.name == "" {
			s.name = names[0]
		}
		name, err := suggest.Pick("ceiling", s.name, names)
		if err != nil {
			return model.Fix{}, err
		}
		quantity, valid := model.Text(s.value).Quantity()
		if _, twice := hard[corev1.ResourceName(name)]; twice || !valid {
			return model.Fix{}, model.Refuse("Give %s once, as a quantity such as 8, 500m or 16Gi, and not %q.", name, prose.Clip(s.value, 40))
		}
		hard[corev1.ResourceName(name)] = quantity
	}
	return diagnose.RaiseQuota(q, hard), nil
}
