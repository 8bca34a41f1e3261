package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"
)

// idGap is how far a loaded backup's IDs jump. Those handed out since it was taken
// are still on cards in Slack and on markers in clusters, and must not come again.
const idGap = 1000

// Stamp is the layout of a time in a file's name. It sorts by age.
const Stamp = "20060102-150405"

// Backup writes a consistent copy of the database. Writers carry on meanwhile.
func (s *Store) Backup(w io.Writer) error {
	return s.db.View(func(tx *bolt.Tx) error {
		_, err := tx.WriteTo(w)
		return err
	})
}

// SaveBackup puts what write produces at path, which must be new, once it has proved
// to be a whole database with an intact chain.
func SaveBackup(path string, write func(io.Writer) error) (head Head, err error) {
	r, w := io.Pipe()
	defer r.CloseWithError(nil)
	go func() { w.CloseWithError(write(w)) }()
	return adopt(r, path, func(*Store) error { return nil })
}

// Load makes a backup the database in dir, after amend has brought it up to date.
// A database that is there already is kept beside it, under the name returned.
func Load(dir string, backup io.Reader, amend func(*Tx) error) (kept string, err error) {
	path := filepath.Join(dir, FileName)
	_, err = adopt(backup, path, func(s *Store) error {
		if err := s.Update(func(tx *Tx) error { return errors.Join(tx.startAfresh(), amend(tx)) }); err != nil {
			return err
		}
		switch _, err := inspect(path); {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case errors.Is(err, ErrLocked):
			return fmt.Errorf("%s: %w", path, err)
		}
		kept = path + ".replaced-" + time.Now().UTC().Format(Stamp)
		return draft(path).publish(kept)
	})
	return kept, err
}

// adopt copies a database to path if it is sound and prepare agrees.
func adopt(from io.Reader, path string, prepare func(*Store) error) (Head, error) {
	copied, err := newDraft(filepath.Dir(path), from)
	if err != nil {
		return Head{}, err
	}
	defer copied.discard()
	s, err := open(string(copied))
	if err != nil {
		return Head{}, fmt.Errorf("the backup cannot be used: %w", err)
	}
	chain, err := Get(s, (*Tx).Verify, "")
	if err != nil {
		err = fmt.Errorf("the backup's audit trail is broken: %w", err)
	} else {
		err = prepare(s)
	}
	if err := errors.Join(err, s.Close()); err != nil {
		return Head{}, err
	}
	return chain.Head, copied.publish(path)
}

// startAfresh moves the IDs on, and empties an outbox that was delivered long ago.
func (tx *Tx) startAfresh() error {
	for _, name := range [][]byte{bucketRuns, bucketChanges, bucketRequests} {
		table := tx.tx.Bucket(name)
		if err := table.SetSequence(table.Sequence() + idGap); err != nil {
			return err
		}
	}
	if err := tx.tx.DeleteBucket(bucketOutbox); err != nil {
		return err
	}
	_, err := tx.tx.CreateBucket(bucketOutbox)
	return err
}

// draft is a file that is not yet under its real name.
type draft string

func newDraft(dir string, content io.Reader) (draft, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	const prefix = ".sluice-draft-"
	// A process that was killed has left its draft, which is as large as the database.
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		if info, err := file.Info(); err == nil && strings.HasPrefix(file.Name(), prefix) && time.Since(info.ModTime()) > time.Hour {
			draft(filepath.Join(dir, file.Name())).discard()
		}
	}
	f, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return "", err
	}
	_, err = io.Copy(f, content)
	d := draft(f.Name())
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		d.discard()
	}
	return d, err
}

func (d draft) discard() { _ = os.Remove(string(d)) }

// publish renames the draft, but never over another file.
func (d draft) publish(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already, and was left as it is; give a new name", path)
	}
	if err := os.Rename(string(d), path); err != nil {
		return err
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	_ = dir.Sync() // Not every file system can sync a directory.
	return dir.Close()
}
