package store

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/model"
)

func backupOf(t *testing.T, s *Store) []byte {
	t.Helper()
	var file bytes.Buffer
	must(t, s.Backup(&file))
	return file.Bytes()
}

// tryOpen fails the test if opening the file changes it.
func tryOpen(t *testing.T, file []byte) error {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, FileName), file, 0o600))
	s, err := Create(dir)
	if err == nil {
		must(t, s.Close())
	}
	if after, _ := os.ReadFile(filepath.Join(dir, FileName)); !bytes.Equal(after, file) {
		t.Error("the file was written to")
	}
	return err
}

func TestADamagedDatabaseIsRefusedAndLeftUntouched(t *testing.T) {
	s := withEntries(t, 300)
	sound, page := backupOf(t, s), s.db.Info().PageSize
	garbage := func(from, to int) []byte {
		file := slices.Clone(sound)
		_, _ = rand.NewChaCha8([32]byte{byte(from / page)}).Read(file[from:to])
		return file
	}
	must(t, tryOpen(t, sound))
	files := map[string][]byte{
		"empty": {}, "a few bytes": sound[:100], "one page": sound[:page], "half": sound[:len(sound)/2], "all but a byte": sound[:len(sound)-1],
		"text": bytes.Repeat([]byte("not a database\n"), 5000), "zeros": make([]byte, len(sound)), "both headers": garbage(0, 2*page),
	}
	must(t, s.View(func(tx *Tx) error {
		for id := 2; id < len(sound)/page; id++ {
			if info, _ := tx.tx.Page(id); info.Type != "free" {
				files[strings.Repeat("+", id)+info.Type] = garbage(id*page, (id+1)*page)
				id += info.OverflowCount
			}
		}
		return nil
	}))
	for name, file := range files {
		if err := tryOpen(t, file); !errors.Is(err, ErrDamaged) || !strings.Contains(err.Error(), "sluice backup load") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	s := mustCreate(t)
	must(t, s.Update(func(tx *Tx) error { return tx.tx.Bucket(bucketMeta).Put(keyFormat, []byte("99")) }))
	if err := tryOpen(t, backupOf(t, s)); err == nil || !strings.Contains(err.Error(), "run a newer sluice") {
		t.Error(err)
	}
}

func TestALockedDatabaseIsNeitherOpenedNorReplaced(t *testing.T) {
	s := withEntries(t, 1)
	_, opened := Create(s.Dir())
	_, loaded := Load(s.Dir(), bytes.NewReader(backupOf(t, s)), func(*Tx) error { return nil })
	if files, _ := os.ReadDir(s.Dir()); !errors.Is(opened, ErrLocked) || !errors.Is(loaded, ErrLocked) || len(files) != 1 {
		t.Errorf("%v; %v; %v", opened, loaded, files)
	}
}

func TestTheFileIsNoLargerForItsLargeMapping(t *testing.T) {
	if info, err := os.Stat(filepath.Join(withEntries(t, 100).Dir(), FileName)); err != nil || info.Size() > 2*growth {
		t.Errorf("%d bytes, %v", info.Size(), err)
	}
}

func TestLoadKeepsWhatItReplacesAndNeverRepeatsAnID(t *testing.T) {
	s := withEntries(t, 3)
	must(t, s.Update(func(tx *Tx) error {
		return errors.Join(tx.AddRun(&model.Run{Cluster: "a"}), tx.Announce(model.Entry{}))
	}))
	backup, dir, nothing := backupOf(t, s), t.TempDir(), func(*Tx) error { return nil }
	must(t, os.WriteFile(filepath.Join(dir, FileName), []byte("damaged"), 0o600))
	for name, bad := range map[string][]byte{"cut short": backup[:len(backup)/2], "altered": bytes.ReplaceAll(backup, []byte("denied"), []byte("agreed"))} {
		_, err := Load(dir, bytes.NewReader(bad), nothing)
		if files, _ := os.ReadDir(dir); err == nil || len(files) != 1 || files[0].Name() != FileName {
			t.Fatalf("%s: %v, leaving %v", name, err, files)
		}
	}
	kept, err := Load(dir, bytes.NewReader(backup), nothing)
	must(t, err)
	if old, _ := os.ReadFile(kept); string(old) != "damaged" {
		t.Errorf("%s holds %q", kept, old)
	}
	loaded, err := Open(dir)
	must(t, err)
	defer loaded.Close()
	next := model.Run{Cluster: "b"}
	must(t, loaded.Update(func(tx *Tx) error { return tx.AddRun(&next) }))
	if backlog, _ := Read(loaded, (*Tx).Backlog); next.ID != "R-1002" || len(backlog) != 0 || loaded.Install() != s.Install() {
		t.Errorf("next is %s, with a backlog of %q", next.ID, backlog)
	}
}
