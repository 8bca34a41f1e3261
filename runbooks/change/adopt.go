package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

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
		return c.Mark == mark && c.Cluster == site.Name && c.Patch().Object == ref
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
