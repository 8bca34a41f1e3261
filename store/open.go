package store

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// FileName is the database's name in the data directory.
const FileName = "sluice.db"

const (
	// mapped is address space, not memory or disk. Growing the mapping would make
	// every write wait for the longest open read.
	mapped = min(16<<30, math.MaxInt/4)
	// growth is how far the file runs ahead of its contents.
	growth = 1 << 20
	// lockPatience is how long to wait for another process to let go.
	lockPatience = 200 * time.Millisecond
)

var (
	// ErrLocked means that another process has the database open.
	ErrLocked = errors.New("another sluice process has it open; stop that one first")
	// ErrDamaged means that the file is not as Sluice wrote it.
	ErrDamaged = errors.New("it is damaged")
)

// Create opens the database in dir, and makes both if they are missing.
func Create(dir string) (*Store, error) {
	if _, err := os.Stat(filepath.Join(dir, FileName)); errors.Is(err, fs.ErrNotExist) {
		if err := layOut(dir); err != nil {
			return nil, fmt.Errorf("make a database in %s: %w", dir, err)
		}
	}
	return Open(dir)
}

// Open opens a database that must exist. It writes nothing, so that Sluice can
// start, and restore, on a full disk.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, FileName)
	s, err := open(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no %s in %s; point --data at the directory that sluice serve uses", FileName, dir)
	case errors.Is(err, ErrDamaged):
		return nil, fmt.Errorf("open %s: %w. It was left untouched. Replace it with sluice backup load; sluice restore --all puts changes back without it", path, err)
	case err != nil:
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return s, nil
}

// layOut builds a database under another name, so that a crash leaves a whole one
// or none, and an empty file can only mean damage.
func layOut(dir string) error {
	draft, err := newDraft(dir, bytes.NewReader(nil))
	if err != nil {
		return err
	}
	defer draft.discard()
	db, err := bolt.Open(string(draft), 0o600, nil)
	if err != nil {
		return err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(bucketMeta)
		return errors.Join(meta.Put(keyFormat, []byte(strconv.Itoa(Format))), meta.Put(keyInstall, []byte(strings.ToLower(rand.Text()[:12]))))
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return draft.publish(filepath.Join(dir, FileName))
}

func open(path string) (*Store, error) {
	install, err := inspect(path)
	if err != nil {
		return nil, err
	}
	options := &bolt.Options{Timeout: lockPatience}
	if runtime.GOOS != "windows" { // There the file would grow to the size of its mapping.
		options.InitialMmapSize = mapped
	}
	db, err := bolt.Open(path, 0o600, options)
	if errors.Is(err, syscall.ENOMEM) { // Address space is limited, as by ulimit -v.
		options.InitialMmapSize = 0
		db, err = bolt.Open(path, 0o600, options)
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, ErrLocked
	} else if err != nil {
		return nil, err
	}
	db.AllocSize = growth
	return &Store{db: db, install: install, dir: filepath.Dir(path)}, nil
}

// inspect goes through the file read-only, and returns its install ID if it is sound.
// bbolt itself would take an empty file for a new one, and panic on a damaged page
// only when some later transaction met it.
func inspect(path string) (install string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if info.Size() == 0 {
		return "", damaged("the file is empty")
	}
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: lockPatience, ReadOnly: true})
	if _, system := errors.AsType[syscall.Errno](err); system {
		return "", err
	} else if errors.Is(err, bolterrors.ErrTimeout) {
		return "", ErrLocked
	} else if err != nil {
		return "", damaged("it does not begin as a database does: %v", err)
	}
	defer func() { _ = db.Close() }() // Nothing was written.
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = damaged("a page holds garbage")
		}
	}()
	err = db.View(func(tx *bolt.Tx) error {
		if tx.Size() > info.Size() {
			return damaged("it was cut short, to %d bytes of %d", info.Size(), tx.Size())
		}
		meta := tx.Bucket(bucketMeta)
		if meta == nil {
			return errors.New("it is not a Sluice database")
		}
		if found := string(meta.Get(keyFormat)); found != strconv.Itoa(Format) {
			return fmt.Errorf("it has format %s and this release reads format %d; run a newer sluice", found, Format)
		}
		install = string(meta.Get(keyInstall))
		return checkPages(tx)
	})
	return install, err
}

// checkPages walks the buckets first: Check runs on a goroutine of its own, where a
// wild read would end the process.
func checkPages(tx *bolt.Tx) (err error) {
	records := [][]byte{bucketRuns, bucketChanges, bucketRequests, bucketOrders, bucketCards, bucketEvidence}
	for _, name := range buckets {
		bucket := tx.Bucket(name)
		if bucket == nil {
			return damaged("its %s are missing", name)
		}
		holdsJSON := slices.ContainsFunc(records, func(r []byte) bool { return bytes.Equal(r, name) })
		for _, value := range prefixed(bucket, "") {
			if holdsJSON && !json.Valid(value) {
				return damaged("one of its %s holds garbage", name)
			}
		}
	}
	for range tx.Check() {
		err = damaged("its pages do not fit together")
	}
	return err
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w (%s)", ErrDamaged, fmt.Sprintf(format, args...))
}
