package change

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

// line is an audit entry on its way to the store.
type line struct {
	model.Entry
	announce bool
}

// unsaved is a restore's progress while the store is unwritable. It keeps the
// restore from starting over, and its entries from being lost.
type unsaved struct {
	model.Change
	lines []line
}

// undoing reports whether the change is past the point where a record must come first.
func (j *job) undoing() bool { return !j.Ended.IsZero() }

// move takes the change to its next state, in memory.
func (j *job) move(to model.ChangeState) {
	if err := j.Move(to, time.Now()); err != nil {
		panic(err) // A bug. The queue logs it and tries again.
	}
}

// save commits the change together with its new entries.
func (j *job) save() error {
	next := j.Change
	next.Entries += len(j.lines)
	err := j.DB.Update(func(tx *store.Tx) error {
		stored, err := tx.Change(j.ID)
		// A commit that reported failure may have landed.
		landed := min(max(stored.Entries-j.Entries, 0), len(j.lines))
		err = errors.Join(err, tx.PutChange(next))
		for _, l := range j.lines[landed:] {
			if l.announce {
				err = errors.Join(err, tx.Announce(l.Entry))
			} else {
				err = errors.Join(err, tx.Record(l.Entry))
			}
		}
		return err
	})
	j.mu.Lock()
	defer j.mu.Unlock()
	switch {
	case err == nil:
		j.Entries, j.lines = next.Entries, nil
		delete(j.unsaved, j.ID)
	case j.undoing():
		if j.unsaved == nil {
			j.unsaved = map[string]unsaved{}
		}
		j.unsaved[j.ID] = unsaved{j.Change, slices.Clone(j.lines)}
	}
	return err
}

// trySave is save for a restore, which goes on without the store. Reconcile tries
// again at its end, and reports the error.
func (j *job) trySave() { _ = j.save() }

// recall returns a restore's unsaved progress, if it has any.
func (w *Worker) recall(id string) (unsaved, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	u, found := w.unsaved[id]
	return u, found
}

// record adds an entry to the next commit. The caller may still add to it.
func (j *job) record(kind model.EntryKind, format string, args ...any) *line {
	p := j.Patch()
	if j.undoing() && !j.Keep {
		p = p.Reversed()
	}
	j.lines = append(j.lines, line{Entry: model.Entry{
		Kind: kind, Text: fmt.Sprintf(format, args...), Outcome: string(j.State),
		Cluster: j.Cluster, Run: j.Run, Request: j.Request, Change: j.ID, ApprovalID: j.ApprovalID,
		Object: p.Object, Before: p.Before(), After: p.After(),
	}})
	return &j.lines[len(j.lines)-1]
}

// announce is record for an entry that also goes to the channel.
func (j *job) announce(kind model.EntryKind, format string, args ...any) *line {
	l := j.record(kind, format, args...)
	l.announce = true
	return l
}

// alarm is announce for what the change's owner must see.
func (j *job) alarm(format string, args ...any) *line {
	l := j.announce(model.EntryAlarm, format, args...)
	if j.Owner.ID != "" {
		l.Notify = []string{j.Owner.ID}
	}
	return l
}

// fromTo writes what a patch does, as in "Deployment shop/cart from replicas: 3 to replicas: 4".
func fromTo(p model.Patch) string {
	return fmt.Sprintf("%s %s from %s to %s", p.Object.Kind, p.Object.Path(), p.Before(), p.After())
}

// writable fails if the store takes no commit, so that an apply that is taken up
// again makes no write that could not be recorded.
func (j *job) writable() error { return j.DB.Update(func(*store.Tx) error { return nil }) }
