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
		return model.Fix{}, model.Refuse("%s takes one value, such as %s.", kind, example(kind))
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

// example shows a value for a kind of change.
func example(kind model.FixKind) string {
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
		return 0, model.Refuse("%s takes the new number in full, such as %s, and %q is not one.", kind, example(kind), prose.Clip(s.value, 40))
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
			return model.Fix{}, model.Refuse("Say which ceiling to raise, as in %s. Quota %s has %s.", example(model.RaiseQuota), q.Name, prose.List(names, 12))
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
