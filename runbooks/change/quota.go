package change

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

func quotaOf(snap *snapshot.Snapshot, ref model.Ref) *corev1.ResourceQuota {
	if i := slices.IndexFunc(snap.Quotas, func(q *corev1.ResourceQuota) bool { return snapshot.RefOf(model.KindQuota, q) == ref }); i >= 0 {
		return snap.Quotas[i]
	}
	return nil
}

// above reports whether both values are quantities, and a is the greater.
func above(a, b model.Value) bool {
	x, isQuantity := a.Quantity()
	y, isToo := b.Quantity()
	return isQuantity && isToo && x.Cmp(y) > 0
}

func moreQuota(f model.Field) error {
	if !above(f.New, f.Old) {
		return model.Refuse("%s is %s, so %s would not raise it. Sluice never lowers a quota; ask for more.", f.Name(), f.Old, f.New)
	}
	return nil
}

func safeToRaiseQuota(snap *snapshot.Snapshot, fix model.Fix) error {
	ref := fix.Patches[0].Object
	q := quotaOf(snap, ref)
	if q == nil {
		return model.Refuse("%s does not exist.", ref)
	}
	return unmanaged(ref, snapshot.Operator(q))
}

func littleQuota(snap *snapshot.Snapshot, fix model.Fix, limits config.Changes) error {
	p := fix.Patches[0]
	for _, f := range p.Fields {
		from, _ := f.Old.Quantity()
		to, _ := f.New.Quantity()
		used := quotaOf(snap, p.Object).Status.Used[corev1.ResourceName(f.Name())]
		base := max(from.AsApproximateFloat64(), used.AsApproximateFloat64())
		if to.AsApproximateFloat64() > base*(1+float64(limits.MaxQuotaPercent)/100) {
			return model.Refuse("%s: %s is more than %d%% above both the old quota and its use, which is all that this cluster allows (changes.maxQuotaPercent). Ask for less.",
				f.Name(), f.New, limits.MaxQuotaPercent)
		}
	}
	return nil
}

// quotaStale says that admission, which goes by the status, does not have a raised
// quota yet, or returns "".
func quotaStale(snap *snapshot.Snapshot, fix model.Fix) string {
	if fix.Kind != model.RaiseQuota {
		return ""
	}
	p := fix.Patches[0]
	q := quotaOf(snap, p.Object)
	if q == nil || p.In(func(path ...string) model.Value {
		return model.Text(new(q.Status.Hard[corev1.ResourceName(path[2])]).String())
	}) {
		return ""
	}
	return fmt.Sprintf("Quota %s does not show its new ceiling yet.", p.Object.Path())
}

// explainQuota notes the use, and says so if the old quota is itself the trap.
func explainQuota(live *cluster.Object, fix *model.Fix) {
	fix.Seen = map[string]model.Value{}
	for _, f := range fix.Patches[0].Fields {
		used := live.Value("status", "used", f.Name())
		if fix.Seen[f.Name()] = used; above(used, f.Old) {
			fix.Leaves = fmt.Sprintf("The old quota is below what already runs (%s: %s, with %s in use), so under it no pod can be replaced. Raise it for good.", f.Name(), f.Old, used)
			note(fix, "%s", fix.Leaves)
		}
	}
}

// quotaInUse says what would not fit the old quota, or "". Kubernetes accepts a quota
// below its use, and then refuses every replacement. Use that was over it from the
// start only has to come back to where it was.
func quotaInUse(ctx context.Context, kube *cluster.Client, fix model.Fix) (string, error) {
	p := fix.Patches[0]
	live, err := kube.Get(ctx, p.Object)
	for _, f := range p.Fields {
		used, before := live.Value("status", "used", f.Name()), fix.Seen[f.Name()]
		if above(used, f.Old) && (before == model.Absent || above(used, before)) {
			return fmt.Sprintf("It stays until the use of %s fits the old quota of %s.", f.Name(), f.Old), nil
		}
	}
	return "", err
}
