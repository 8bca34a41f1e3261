// Package forecast replays a node pool's upgrade on a snapshot: surge, cordon,
// eviction, admission, scheduling and reimage. It reports what happened, and
// leaves causes in words and fixes to its caller. It does no I/O.
//
// A Census is taken once for a snapshot, and a Cluster built once for an upgrade. Each
// replay then copies a few flat arrays, and looks only at the pods that the drain moves.
package forecast

import (
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Upgrade is what is left to do of a pool's upgrade.
type Upgrade struct {
	Pool model.Pool
	// Done names the nodes that are on the target already.
	Done map[string]bool
	// Surge and Unavailable are the pool's settings, in nodes.
	Surge, Unavailable int
}

// Running reports whether Azure is known to be working on the pool.
func (u Upgrade) Running() bool { return u.Pool.State != "" && u.Pool.Busy() }

// Edits are changes to suppose, made before the upgrade starts.
type Edits struct {
	// Replicas can only add.
	Replicas map[*snapshot.Workload]int
	Budgets  map[*snapshot.Budget]policyv1.PodDisruptionBudgetSpec
	Quotas   map[*corev1.ResourceQuota]corev1.ResourceList
	// Surge, unless 0, is a maxSurge to go with a maxUnavailable of 0. It is 1 or the pool's own.
	Surge int
}

// Cluster is a census with the hosts of one upgrade. It fills caches as it goes, so it
// is not safe for concurrent use.
type Cluster struct {
	*Census
	fleet
	rollout

	// recipes is by breed, and nil until a replacement has been needed.
	recipes []*recipe
	start   state
	// still is a run in which nothing happens, for questions about the present.
	still *run
}

// New readies an upgrade for replay. With the zero Upgrade it can still answer for single pods.
func New(census *Census, u Upgrade) *Cluster {
	c := &Cluster{Census: census, recipes: make([]*recipe, len(census.breeds))}
	c.addNodes(u)
	c.planRollout(u)
	c.start = c.present()
	c.trustScheduler()
	return c
}

const (
	// effort is roughly how many pods the replays of one forecast may move, so that
	// a small pool is tried in every order and a large one in a few.
	effort    = 12_000
	maxOrders = 24
)

// Replay runs the upgrade in a fixed set of drain orders and surge zones.
func (c *Cluster) Replay(edits Edits) *Result {
	size := 1 + len(c.pods)/30
	for _, h := range c.old {
		size += len(c.start.on[h])
	}
	zones := max(len(c.surge), 1)
	orders := min(max(effort/size/zones, 1), maxOrders)
	result := newResult()
	for i := range max(orders*zones, 2) {
		r, nth := c.newRun(result, edits, uint64(i)), i
		if orders == maxOrders {
			nth = i / zones
		}
		r.upgrade(c.order(nth, orders == maxOrders, r.random), i%zones, edits.Surge)
		result.finish(r)
	}
	return result
}

// order returns the nth drain order. Nodes that are being drained stay first.
func (c *Cluster) order(nth int, exhaustive bool, random *rand.Rand) []hostID {
	order := slices.Clone(c.old)
	switch rest := order[c.begun:]; {
	case exhaustive && len(rest) <= 4: // 4! is maxOrders.
		for i := range rest {
			j := i + nth%(len(rest)-i)
			nth /= len(rest) - i
			rest[i], rest[j] = rest[j], rest[i]
		}
	case nth == 1:
		slices.Reverse(rest)
	case nth > 1:
		random.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	}
	return order
}
