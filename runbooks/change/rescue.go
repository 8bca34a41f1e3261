package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// Marked is a change as its object's marker tells it.
type Marked struct {
	model.Change
	// Uncovered says why the marker is not enough to restore it, or is "".
	Uncovered string
}

// FindMarked lists the changes on a cluster from their markers alone, in the order in
// which they go back. It returns what it found even if some kind could not be listed.
func FindMarked(ctx context.Context, kube *cluster.Client) (found []Marked, err error) {
	for _, name := range Kinds {
		for _, kind := range slices.Sorted(maps.Keys(kinds[name].fields)) {
			if kind == model.KindAgentPool {
				continue
			}
			objects, listErr := kube.Labelled(ctx, kind, keyChange)
			err = errors.Join(err, listErr)
			for _, live := range objects {
				// KEDA copies a ScaledObject's labels to its HPA.
				if snapshot.Operator(&live.Meta) == "" {
					found = append(found, marked(snapshot.RefOf(kind, &live.Meta), live))
				}
			}
		}
	}
	return found, err
}

func marked(ref model.Ref, live *cluster.Object) Marked {
	c, err := readMarker(ref, live)
	switch {
	case err != nil:
		return Marked{c, fmt.Sprintf("It was left alone: %v. Look at its values, then remove its %s labels.", err, markerPrefix)}
	// A marker is no authority to push, and a reconciler would undo a patch.
	case c.Fix.Commit != nil && !c.Patch().Reversed().In(live.Value):
		return Marked{c, fmt.Sprintf("It was committed to Git. Set %s there again, and the marker can then come off.", c.Patch().Before())}
	case c.Fix.Commit != nil:
		c.Fix.Commit, c.Fix.Leaves = nil, fmt.Sprintf("It was to go through Git, so look that Git has %s too.", c.Patch().Before())
	}
	return Marked{Change: c}
}

// Rescue restores a marked change with neither the store nor Azure, and says how that
// went. It reports false if the change has to wait, or was left alone.
func Rescue(ctx context.Context, kube *cluster.Client, m Marked, duringDrain bool) (said string, done bool, err error) {
	if m.Uncovered != "" {
		return m.Uncovered, false, nil
	}
	o := &object{kube: kube, Change: &m.Change, markedOnly: true}
	found, err := o.peek(ctx)
	if err == nil && found == asChanged && kinds[m.Fix.Kind].turn != atOnce && !duringDrain {
		said, err = drainOnNodes(ctx, kube)
	}
	if err == nil && said == "" && found == asChanged && m.Fix.Kind == model.RaiseQuota {
		said, err = quotaInUse(ctx, kube, m.Fix)
	}
	if err != nil || said != "" {
		return said, false, err
	}
	if found, err = o.setBack(ctx); err != nil {
		return "", false, err
	}
	if said = "Restored."; found != asBefore {
		said = "Someone has changed it since, so only the marker was removed."
	}
	return strings.TrimSpace(said + " " + m.Fix.Leaves), found == asBefore, o.release(ctx)
}
