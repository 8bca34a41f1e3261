package forecast

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// budget is what never changes about a PodDisruptionBudget.
type budget struct {
	*snapshot.Budget
	id   int
	pods []podID
	// syncFailed is the disruption controller's own word that it cannot count the pods.
	syncFailed bool
}

// allowance is a budget's status as the disruption controller would keep it.
type allowance struct {
	healthy, needed, scale int32
	// unscaled counts the pods whose owner has no scale.
	unscaled int32
	// scaled is a budget that is worked out from its owners' scale, and void one that sets nothing.
	scaled, void bool
	// waived lets the replay go on past a stall, or stands for an operator that gives way.
	// shut is a budget that has stalled a drain, and would stall any other.
	waived, shut bool
}

func (a *allowance) set(spec *policyv1.PodDisruptionBudgetSpec) {
	a.needed = int32(Needed(spec, int(a.scale)))
	a.void = spec.MinAvailable == nil && spec.MaxUnavailable == nil
	a.scaled = spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
}

func (a *allowance) unsynced() bool { return a.scaled && (a.unscaled > 0 || a.scale == 0) }

func (a *allowance) spare() int32 {
	if a.void || a.unsynced() {
		return 0
	}
	return a.healthy - a.needed
}

// Needed is how many healthy pods a budget wants at a scale. Percentages round up, and a
// budget with neither field lets no pod go.
func Needed(spec *policyv1.PodDisruptionBudgetSpec, scale int) int {
	if spec.MinAvailable != nil {
		n, _ := intstr.GetScaledValueFromIntOrPercent(spec.MinAvailable, scale, true) // The API server has validated it.
		return n
	}
	n, _ := intstr.GetScaledValueFromIntOrPercent(spec.MaxUnavailable, scale, true)
	return max(scale-n, 0)
}

func (c *Census) addBudgets() {
	index := make(map[*snapshot.Budget]*budget, len(c.Snap.Budgets))
	for i, b := range c.Snap.Budgets {
		condition := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition)
		index[b] = &budget{Budget: b, id: i, pods: make([]podID, 0, len(b.Pods)), syncFailed: condition != nil && condition.Reason == policyv1.SyncFailedReason}
		c.budgets = append(c.budgets, index[b])
	}
	for _, kin := range c.breeds {
		for _, selecting := range c.pods[kin.first].Budgets {
			b := index[selecting]
			kin.budgets, b.pods = append(kin.budgets, b), kin.appendTo(b.pods)
		}
	}
}

// unscaled reports whether the pod keeps the budget from finding its scale. Of a
// custom resource only the budget's status can tell.
func (b *budget) unscaled(p *pod) bool {
	if p.owner.Replicas != nil || p.Controller == nil {
		return false
	}
	kind := p.Controller.Kind
	return kind == model.KindJob || kind == model.KindDaemonSet || b.syncFailed && kind != model.KindReplicaSet
}

func (c *Census) allowanceOf(b *budget) allowance {
	a, custom := allowance{waived: GivesWay(b.Budget)}, false
	for _, w := range b.Workloads() {
		switch {
		case w.Replicas != nil:
			a.scale += *w.Replicas
		case w.Object == nil && w.Ref.Kind != model.KindPod:
			a.scale, custom = a.scale+int32(c.owners[w].live), true
		}
	}
	if custom && b.Status.ExpectedPods > 0 {
		a.scale = b.Status.ExpectedPods
	}
	a.set(&b.Spec)
	return a
}

// GivesWay reports whether a budget's owner makes room by itself when a node is
// cordoned: AKS's eviction autoscaler adds a replica, and CloudNativePG switches over
// to a standby.
func GivesWay(b *snapshot.Budget) bool {
	if b.Annotations["ownedBy"] == "EvictionAutoScaler" {
		return len(snapshot.Healthy(b.Pods)) > 0
	}
	if len(b.Pods) != 1 || len(b.OwnerReferences) == 0 || !strings.HasPrefix(b.OwnerReferences[0].APIVersion, "postgresql.cnpg.io/") {
		return false
	}
	return b.Pods[0].Healthy() && snapshot.NodesOf(snapshot.Healthy(b.Pods[0].Workload.Pods)) > 1
}

// evictable follows the Eviction API's rules, in its order.
func (r *run) evictable(id podID) bool {
	rep, p := &r.replicas[id], r.podOf(id)
	switch excused := r.excused[p.owner.id]; {
	case r.spot:
		return true
	case !excused && (rep.bounces > maxBounces || r.downHook(r.hooksFor(p.Pod, eviction)) != nil):
		return false
	case len(p.budgets) == 0, rep.phase < broken, rep.phase == broken && p.Phase == corev1.PodPending:
		return true
	case len(p.budgets) > 1:
		return excused
	}
	b, a := p.budgets[0], &r.allowances[p.budgets[0].id]
	if rep.phase == broken {
		healthy, needed := a.healthy, a.needed
		if a.void || a.unsynced() { // The status is empty, or stale.
			healthy, needed = b.Status.CurrentHealthy, b.Status.DesiredHealthy
		}
		if policy := b.Spec.UnhealthyPodEvictionPolicy; policy != nil && *policy == policyv1.AlwaysAllow || healthy >= needed && needed > 0 {
			return true
		}
	}
	if a.spare() <= 0 && a.waived {
		r.excused[p.owner.id] = true
	}
	return a.spare() > 0 || a.waived
}

// stall records why a pod cannot be evicted, then lets it go, so that one replay finds
// every block. What its workload suffers after that is the block's doing, and is not counted.
func (r *run) stall(id podID) {
	p, h := r.podOf(id), r.replicas[id].host
	s, blame := Stall{Pod: p.Pod, Node: p.Node}, p.owner.Ref
	if h != nowhere {
		s.Node = r.hosts[h].node.Name
	}
	switch down := r.downHook(r.hooksFor(p.Pod, eviction)); {
	case r.replicas[id].bounces > maxBounces && !r.excused[p.owner.id]:
		r.noteStall(p.owner, s, Returns, nobody)
	case down != nil && !r.excused[p.owner.id]:
		s.Hook, blame = down.config, down.config
		r.noteStall(down, s, Unanswered, nobody)
	case len(p.budgets) > 1:
		s.Budget, blame = p.Budgets[0], p.Budgets[0].Ref()
		r.noteStall(p.budgets[0], s, Overlap, nobody)
	default:
		s.Budget, blame = p.Budgets[0], p.Budgets[0].Ref()
		r.spent(p.budgets[0], s)
	}
	r.excused[p.owner.id] = true
	r.stalls++
	r.blame(h, blame)
}

func (r *run) blame(h hostID, ref model.Ref) {
	if d := r.draining[h]; d != nil && !slices.Contains(d.Stalled, ref) {
		d.Stalled = append(d.Stalled, ref)
	}
}

// spent records every cause for which a budget allows nothing, and waives it.
func (r *run) spent(b *budget, s Stall) {
	a := &r.allowances[b.id]
	s.Healthy, s.Needed, a.waived = int(a.healthy), int(a.needed), true
	for m := range r.each(b.pods) {
		s.Pods += int(one(r.replicas[m].phase >= wanted))
	}
	for m := range r.each(b.pods) {
		switch phase := r.replicas[m].phase; {
		case phase == gone:
		case a.unsynced():
			if a.unscaled == 0 || b.unscaled(r.podOf(m)) {
				r.noteStall(b, s, Unsynced, m)
			}
		case phase == broken && r.podOf(m).Ready: // A new revision, whose first pod shows what is wrong.
			pods := r.podOf(m).owner.pods
			r.noteStall(b, s, Broken, pods[slices.IndexFunc(pods, func(id podID) bool { return r.start.replicas[id].failing })])
		case phase == broken:
			r.noteStall(b, s, Broken, m)
		case phase.waits():
			r.noteStall(b, s, Unreplaced, m)
		}
	}
	if a.shut = a.unsynced() || a.void || s.Needed >= s.Pods; a.shut && !a.unsynced() {
		r.noteStall(b, s, Tight, nobody)
	}
}

func (r *run) noteStall(subject any, s Stall, cause Cause, culprit podID) {
	key := eventKey{stalled, subject, int(cause) << 8}
	if cause == Unreplaced {
		key.variant |= int(r.obstacle(culprit).Obstacle)
	}
	r.result.note(key, func() *Frequency {
		s := new(s)
		if s.Cause = cause; culprit != nobody {
			s.Culprit = r.podOf(culprit).Pod
		}
		if cause == Unreplaced {
			s.Wait = r.explain(culprit)
		}
		r.result.Stalls = append(r.result.Stalls, s)
		return &s.Frequency
	})
}
