package health

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Clock tells how long each of some things has been so without a break.
type Clock map[string]time.Time

// Tick starts the keys that are new, and forgets those that are missing.
func (c *Clock) Tick(now time.Time, keys ...string) {
	next := make(Clock, len(keys))
	for _, key := range keys {
		if next[key] = (*c)[key]; next[key].IsZero() {
			next[key] = now
		}
	}
	*c = next
}

// Draining reports whether AKS is draining the node. One that a person had cordoned
// before counts only once AKS has complained of it.
func Draining(snap *snapshot.Snapshot, n *snapshot.Node, byHand []string) bool {
	return n.Cordoned() && !n.Quarantined() && (!slices.Contains(byHand, n.Name) ||
		slices.ContainsFunc(snap.Events, func(e *corev1.Event) bool { return e.Reason == "Drain" && e.InvolvedObject.Name == n.Name }))
}

// Stalls lists what a pool's upgrade is waiting for: each draining node with the pods
// that it has yet to lose, and each node on the target that is not Ready.
func Stalls(snap *snapshot.Snapshot, pool string, done map[string]bool, byHand []string, now time.Time) (all []model.Block) {
	for _, n := range snap.Pool(pool) {
		stall := model.Block{Node: n.Name}
		if Draining(snap, n, byHand) {
			for _, p := range n.Pods {
				// One that is inside its grace period is leaving as it was told to.
				if p.Drainable() && !p.Finished() && !p.Deleted.After(now) {
					stall.Pods = append(stall.Pods, p.Ref().Path())
				}
			}
		}
		if len(stall.Pods) > 0 || done[n.Name] && !n.Ready() && !n.Cordoned() {
			all = append(all, stall)
		}
	}
	return all
}

// Key is the same for as long as a stall has not moved.
func Key(stall model.Block) string { return stall.Node + " " + strings.Join(stall.Pods, " ") }

// Longest ticks the clock, and returns the stall that has stood longest, or the zero Block.
func (c *Clock) Longest(stalls []model.Block, now time.Time) (longest model.Block) {
	keys := make([]string, len(stalls))
	for i, stall := range stalls {
		keys[i] = Key(stall)
	}
	c.Tick(now, keys...)
	for i, stall := range stalls {
		if stall.Since = (*c)[keys[i]]; i == 0 || stall.Since.Before(longest.Since) {
			longest = stall
		}
	}
	return longest
}
