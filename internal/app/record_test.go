package app

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

// recordIn returns a store of one entry, and what has been announced in it since.
func recordIn(t *testing.T) (*store.Store, *[]model.Entry) {
	t.Helper()
	db, err := store.Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.NoSync()
	var announced []model.Entry
	db.OnCommit(func(c store.Commit) {
		if len(c.Announced) > 0 {
			announced = append(announced, c.Entries...)
		}
	})
	addEntry(t, db)
	return db, &announced
}

func addEntry(t *testing.T, db *store.Store) {
	t.Helper()
	if err := db.Update(func(tx *store.Tx) error { return tx.Record(model.Entry{Kind: model.EntryCommand}) }); err != nil {
		t.Fatal(err)
	}
}

// hourly calls job once an hour, for some hours.
func hourly(hours int, job func(now time.Time)) {
	for range hours {
		time.Sleep(time.Hour)
		job(time.Now())
	}
}

func TestTheHeadIsPostedDailyIfItMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, posted := recordIn(t)
		after := func(hours, want int) {
			t.Helper()
			hourly(hours, func(now time.Time) { _ = postHead(db, now) })
			if len(*posted) != want {
				t.Fatalf("posted %d times, want %d", len(*posted), want)
			}
		}
		after(23, 0)
		after(1, 1)
		after(72, 1)
		addEntry(t, db)
		after(1, 2)
		addEntry(t, db)
		after(23, 2)
		after(1, 3)
	})
}

func TestScheduledBackupsRotateAndLeaveOtherFilesAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, alarms := recordIn(t)
		plan := config.Backup{Every: config.Duration{Duration: 24 * time.Hour}, Keep: 2, Dir: "backups"}
		dir := filepath.Join(db.Dir(), plan.Dir)
		backUpFor := func(hours int) { hourly(hours, func(now time.Time) { _ = backUp(db, plan, now) }) }

		_ = os.WriteFile(dir, nil, 0o600) // A file where the directory should be.
		backUpFor(20)
		if len(*alarms) != 1 || !strings.Contains((*alarms)[0].Text, "backup failed") {
			t.Fatalf("alarms: %v", *alarms)
		}
		_ = os.Remove(dir)
		backUpFor(1)
		_ = os.WriteFile(filepath.Join(dir, "sluice-19990101-000000.db"), nil, 0o600)
		backUpFor(72)
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for i, path := range files {
			files[i] = filepath.Base(path)
		}
		if want := []string{"sluice-19990101-000000.db", "sluice-auto-20000103-210000.db", "sluice-auto-20000104-210000.db"}; !slices.Equal(files, want) {
			t.Errorf("got %v, want %v", files, want)
		}
	})
}
