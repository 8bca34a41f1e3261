package change

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/store"
)

// harm waits for as long as restoring would do harm. A change whose values are no
// longer there has nothing to wait for.
func (j *job) harm(ctx context.Context, found standing) error {
	k := kinds[j.Fix.Kind]
	// Values that are still in Git can reach the cluster at any moment.
	inGit := j.Fix.Commit != nil && j.Pushed.IsZero() && !j.Declined
	if k.turn == atOnce || found != asChanged && !inGit {
		return nil
	}
	why, err := j.drain(ctx)
	if why == "" && err == nil {
		why, err = j.earlier(k.turn)
	}
	if why == "" && err == nil && j.Fix.Kind == model.RaiseQuota {
		why, err = quotaInUse(ctx, j.site.Kube, j.Fix)
	}
	if why != "" {
		return &wait{why: why, loud: true}
	}
	return err
}

// drain says which drain is under way, or "". Scaling back during one removes the new
// pod, and an eviction can still be admitted on the old count.
func (j *job) drain(ctx context.Context) (string, error) {
	// A shared reading is enough to go on waiting, and not to go ahead.
	pools, _, err := j.site.Azure.RecentPools(ctx, j.Poll)
	if err == nil && !slices.ContainsFunc(pools, model.Pool.Busy) {
		pools, err = j.site.Azure.Pools(ctx)
	}
	if i := slices.IndexFunc(pools, model.Pool.Busy); i >= 0 {
		return fmt.Sprintf("It stays until AKS has finished with pool %s.", pools[i].Name), nil
	}
	if err != nil && time.Since(j.Ended) >= model.RestoreGrace {
		// A lapsed Azure credential must not leave the change behind for good.
		return drainOnNodes(ctx, j.site.Kube)
	}
	return "", err
}

// drainOnNodes says what on the nodes looks like a drain, or "". It cannot tell an
// upgrade that is going on from one that has halted, and waits for both.
func drainOnNodes(ctx context.Context, kube *cluster.Client) (string, error) {
	snap, err := kube.ReadKinds(ctx, "", []snapshot.Kind{cluster.KindNamed(model.KindNode)})
	if err != nil {
		return "", err
	}
	builds := map[string]string{}
	for _, n := range snap.Nodes {
		build := n.Version() + " " + n.Image()
		switch {
		case n.Quarantined():
		case n.Cordoned():
			return fmt.Sprintf("It stays while node %s is cordoned, since a drain may be under way.", n.Name), nil
		case builds[n.Pool()] != "" && builds[n.Pool()] != build:
			return fmt.Sprintf("It stays while pool %s is part upgraded, since a drain may be under way.", n.Pool()), nil
		default:
			builds[n.Pool()] = build
		}
	}
	return "", nil
}

// earlier names a change of the same run that has to go back first, or "".
func (j *job) earlier(turn turn) (string, error) {
	open, err := store.Read(j.DB, (*store.Tx).OpenChanges)
	for _, other := range open {
		if u, found := j.recall(other.ID); found {
			other = u.Change
		}
		if j.Run != "" && other.Run == j.Run && other.State.Live() && kinds[other.Fix.Kind].turn < turn {
			return fmt.Sprintf("It goes back after %s.", other.ID), nil
		}
	}
	return "", err
}
