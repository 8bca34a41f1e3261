package app

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// scheduled is the name of a scheduled backup, as a time's layout. No other file is pruned.
const scheduled = "sluice-auto-" + store.Stamp + ".db"

// A backup that failed is tried again after retryBackup, and told once a day.
const retryBackup = time.Hour

// backUp takes a backup if one is due, and only then prunes the oldest. Success is not
// recorded: that alone would move the head, and have it posted, every day.
func backUp(db *store.Store, plan config.Backup, now time.Time) error {
	const note = "backup failed"
	if plan.Off {
		return nil
	}
	noted, err := store.Read(db, func(tx *store.Tx) (string, error) { return tx.Note(note), nil })
	failed, _ := time.Parse(time.RFC3339, noted) // Zero if it never has.
	if err != nil || now.Sub(failed).Abs() < min(retryBackup, plan.Every.Duration) {
		return err
	}
	if !filepath.IsAbs(plan.Dir) {
		plan.Dir = filepath.Join(db.Dir(), plan.Dir)
	}
	failure := rotate(db, plan, now.UTC())
	if failure == nil {
		return nil
	}
	return errors.Join(failure, db.Update(func(tx *store.Tx) error {
		if failed.UTC().Format(time.DateOnly) != now.UTC().Format(time.DateOnly) {
			err = tx.Announce(model.Entry{Kind: model.EntryAlarm, Text: "The scheduled backup failed, and will be tried again: " + prose.Sentence(failure.Error())})
		}
		return errors.Join(err, tx.PutNote(note, now.Format(time.RFC3339)))
	}))
}

func rotate(db *store.Store, plan config.Backup, now time.Time) error {
	files, err := os.ReadDir(plan.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var older []string
	for _, file := range files {
		taken, err := time.Parse(scheduled, file.Name())
		switch {
		case err != nil:
		case now.Sub(taken).Abs() < plan.Every.Duration:
			return nil
		default:
			older = append(older, filepath.Join(plan.Dir, file.Name()))
		}
	}
	if _, err := store.SaveBackup(filepath.Join(plan.Dir, now.Format(scheduled)), db.Backup); err != nil {
		return err
	}
	for _, path := range older[:max(len(older)+1-plan.Keep, 0)] {
		if err := os.Remove(path); err != nil {
			return err
		}
	}
	return nil
}

// Loaded says what loading a backup did.
type Loaded struct {
	// Last is the backup's newest entry.
	Last model.Entry
	// Voided lists the runs, requests and changes that were open in it.
	Voided []string
	// Kept is where the database that it replaced now is, if there was one.
	Kept string
}

// LoadBackup makes a backup the database in dir. The world has moved on since it was
// taken, so nothing in it may go on: an approval may since have been used, and a run
// stopped. The bot winds everything up when it starts.
func LoadBackup(dir string, backup io.Reader, by model.Person) (l Loaded, err error) {
	l.Kept, err = store.Load(dir, backup, func(tx *store.Tx) (err error) {
		if head := tx.Head(); head.Seq > 0 {
			l.Last, err = tx.Entry(head.Seq)
		}
		text := fmt.Sprintf("%s loaded a backup that ends with entry %d, of %s. Later entries are in the log only.", by, l.Last.Seq, prose.Time(l.Last.Time))
		return errors.Join(err, tx.Announce(model.Entry{Kind: model.EntryBackup, Actor: by, Text: text}), l.void(tx, by))
	})
	return l, err
}

func (l *Loaded) void(tx *store.Tx, by model.Person) error {
	const why = "A backup was loaded, which voids earlier approvals."
	runs, errRuns := tx.OpenRuns()
	requests, errRequests := tx.PendingRequests()
	changes, errChanges := tx.OpenChanges()
	err := errors.Join(errRuns, errRequests, errChanges)
	now := time.Now().UTC()
	for _, r := range runs {
		if !r.Closing() {
			r.Decision = model.Decision{Outcome: model.Deferred, Reason: why, By: by, At: r.Step}
			r.Step, r.Since, r.Waiting = model.StepRestore, now, ""
		}
		// Whatever AKS is doing by now may be someone else's upgrade.
		r.Decision.Abort = false
		l.Voided, err = append(l.Voided, r.ID), errors.Join(err, tx.PutRun(r))
	}
	for _, r := range requests {
		l.Voided, err = append(l.Voided, r.ID), errors.Join(err, approval.Withdraw(tx, r.ID, why))
	}
	for _, c := range changes {
		order := model.Order{Kind: model.OrderRestore, By: by, Reason: why, At: now, MarkedOnly: true}
		l.Voided, err = append(l.Voided, c.ID), errors.Join(err, tx.ReplaceOrder(c.ID, order))
	}
	return err
}
