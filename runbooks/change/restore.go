package change

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// putBack restores the change. A record that cannot be written does not stop it:
// the error is returned afterwards, and the next pass records what was done.
func (j *job) putBack(ctx context.Context, why string) (time.Duration, error) {
	var unrecorded error
	if j.State != model.ChangeRestoring {
		j.Ending = why
		unrecorded = j.move(model.ChangeRestoring, func(tx *store.Tx) error {
			return tx.Record(j.entry(model.EntryRestore, "Restoring %s. %s", j.ID, why))
		})
	}
	switch harm, err := j.harm(ctx); {
	case err != nil:
		return 0, j.stuck(err)
	case harm != "":
		return j.Poll, errors.Join(unrecorded, j.wait(model.EntryRestore, harm))
	}
	var undone []model.Patch
	var left []string
	for _, p := range slices.Backward(j.Fix.Patches) {
		theirs, err := j.undo(ctx, p)
		if err != nil {
			return 0, j.stuck(err)
		}
		if undone = append(undone, p.Reversed()); theirs != "" {
			left = append(left, theirs)
		}
	}
	if len(left) > 0 {
		j.Ending = strings.Join(left, " ")
		return 0, j.move(model.ChangeSuperseded, func(tx *store.Tx) error {
			e := j.entry(model.EntryAlarm, "%s was not restored. %s", j.ID, j.Ending)
			e.Notify, e.Outside = []string{j.Owner.ID}, true
			return tx.Announce(e)
		})
	}
	return 0, j.move(model.ChangeRestored, func(tx *store.Tx) error {
		return tx.Announce(j.entry(model.EntryRestore, "Restored %s (%s). %s", describe(undone...), j.ID, j.Ending))
	})
}

// harm says why restoring now would do harm, or "". Scaling back during a drain
// removes the new pod, and an eviction can still be admitted on the old count.
func (j *job) harm(ctx context.Context) (string, error) {
	if !kinds[j.Fix.Kind].afterDrain {
		return "", nil
	}
	pools, err := j.site.Azure.Pools(ctx)
	if i := slices.IndexFunc(pools, model.Pool.Busy); i >= 0 {
		return fmt.Sprintf("The extra replicas stay until AKS has finished with pool %s.", pools[i].Name), nil
	}
	return "", err
}

// undo puts one object back and takes our marker off. If someone has changed the
// values since, they are left alone, and theirs says so.
func (j *job) undo(ctx context.Context, p model.Patch) (theirs string, err error) {
	err = j.edit(ctx, p.Object, func(live *cluster.Object) (*model.Patch, error) {
		theirs = ""
		back, marked := p.Reversed(), markedBy(live, p.Object) == j.mark()
		// A marker can be stripped, so values that we know we set are ours without one.
		ours := string(live.Meta.UID) == p.UID && (marked || !j.Applied.IsZero())
		if !ours || !holds(live, p) {
			if ours && !holds(live, back) {
				theirs = fmt.Sprintf("Someone changed %s meanwhile, so it was left alone. It is not as it was (%s).", p.Object, p.Before())
			}
			back.Fields = nil
		}
		if marked {
			back.Fields = append(back.Fields, model.Patch{Fields: j.marker(p)}.Reversed().Fields...)
		}
		if len(back.Fields) == 0 {
			return nil, nil
		}
		return &back, nil
	})
	if errors.Is(err, cluster.ErrGone) {
		return fmt.Sprintf("Someone deleted %s meanwhile.", p.Object), nil
	}
	return theirs, err
}

// stuck raises the alarm for a restore that failed, and returns the error so that it is retried.
func (j *job) stuck(err error) error {
	return errors.Join(err, j.wait(model.EntryAlarm, "The restore failed and is being retried: "+prose.Sentence(err.Error())))
}

// wait shows why the change is held up, announcing each new reason once.
func (j *job) wait(kind model.EntryKind, why string) error {
	if j.Waiting == why {
		return nil
	}
	j.Waiting = why
	e := j.entry(kind, "%s is waiting. %s", j.ID, why)
	if kind == model.EntryAlarm {
		e.Notify = []string{j.Owner.ID}
	}
	return j.save(func(tx *store.Tx) error { return tx.Announce(e) })
}
