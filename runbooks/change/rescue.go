package change

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/store"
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
	case c.Fix.Commit != nil && !c.Fix.Patches[0].Reversed().In(live.Value):
		return Marked{c, fmt.Sprintf("It was committed to Git. Set %s there again, and the marker can then come off.", c.Fix.Patches[0].Before())}
	case c.Fix.Commit != nil:
		c.Fix.Commit, c.Fix.Leaves = nil, fmt.Sprintf("It was to go through Git, so look that Git has %s too.", c.Fix.Patches[0].Before())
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

// ByHand returns the shell command that puts a change's values back.
func ByHand(c model.Change, cluster *config.Cluster) string {
	p := c.Fix.Patches[0].Reversed()
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	if c.Fix.Kind != model.SetSurge {
		return fmt.Sprintf("kubectl -n %s patch %s %s --type merge -p %s", p.Object.Namespace, strings.ToLower(p.Object.Kind), quote(p.Object.Name), quote(string(p.Merge())))
	}
	command := fmt.Sprintf("az aks nodepool update -g %s --cluster-name %s -n %s", quote(cluster.ResourceGroup), cluster.Name, p.Object.Name)
	for _, f := range p.Fields {
		flag := map[string]string{model.SettingSurge: "--max-surge", model.SettingUnavailable: "--max-unavailable"}[f.Name()]
		command += " " + flag + " " + quote(strings.Trim(string(f.New), `"`))
	}
	return command
}

// Adopt takes over the markers that no stored change answers for, only to restore
// them: those of this install, which a backup has forgotten, and those of any other
// that are well past their expiry.
func (w *Worker) Adopt(ctx context.Context, site *fleet.Site) error {
	if site.Approvals.ReadOnly() {
		return nil
	}
	found, err := FindMarked(ctx, site.Kube)
	for _, m := range found {
		if strings.HasSuffix(m.Mark, "."+w.Install) || time.Since(m.Expires) >= model.RestoreGrace {
			err = errors.Join(err, w.adopt(ctx, site, m.Fix.Subject, m.Mark))
		}
	}
	return err
}

func (w *Worker) adopt(ctx context.Context, site *fleet.Site, ref model.Ref, mark string) error {
	open, err := store.Read(w.DB, (*store.Tx).OpenChanges)
	if err != nil || slices.ContainsFunc(open, func(c model.Change) bool {
		return c.Mark == mark && c.Cluster == site.Name && c.Fix.Patches[0].Object == ref
	}) {
		return err
	}
	// Read after the store: a change closes only once its marker is off.
	live, err := site.Kube.Get(ctx, ref)
	if err != nil || live.Meta.Labels[keyChange] != mark {
		return err
	}
	m, now := marked(ref, live), time.Now().UTC()
	e := model.Entry{Kind: model.EntryAlarm, Cluster: site.Name, Object: ref, Outside: true, Notify: site.Approvals.Requesters}
	e.Text = fmt.Sprintf("%s carries temporary change %s, of which Sluice has no open record.", ref, prose.Clip(m.ID, 20))
	said := fmt.Sprintf("marker/%s/%s/%s", site.Name, ref, mark)
	if told, err := store.Read(w.DB, func(tx *store.Tx) (string, error) { return tx.Note(said), nil }); err != nil || told != "" && m.Uncovered != "" {
		return err
	}
	return w.DB.Update(func(tx *store.Tx) error {
		if m.Uncovered != "" {
			e.Text += " " + m.Uncovered
			return errors.Join(tx.PutNote(said, "told"), tx.Announce(e))
		}
		c := m.Change
		c.Cluster, c.State, c.Requester, c.Proposed, c.Ended = site.Name, model.ChangeRestoring, model.Sluice, now, now
		c.Ending = "It was found by its marker."
		err := tx.AddChange(&c)
		e.Change, e.Text = c.ID, e.Text+fmt.Sprintf(" It is being restored as %s.", c.ID)
		return errors.Join(err, tx.Announce(e))
	})
}
