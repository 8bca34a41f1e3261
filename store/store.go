// Package store keeps runs, changes, requests, the outbox and the audit chain in
// one bbolt file. State, its audit entry and its announcement commit together.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/sluice/sluice/internal/model"
)

// FileName is the database's name in the data directory.
const FileName = "sluice.db"

// format is the version of the layout below. Raising it needs a migration.
const format = "1"

// mapped is address space, not memory. Growing the mapping would make every
// write wait for the longest open read.
const mapped = 16 << 30

var (
	bucketMeta     = []byte("meta")     // format, install
	bucketRuns     = []byte("runs")     // number → model.Run
	bucketChanges  = []byte("changes")  // number → model.Change
	bucketRequests = []byte("requests") // number → model.Request
	bucketOpen     = []byte("open")     // ID prefix, number → nothing
	bucketOrders   = []byte("orders")   // ID/kind → model.Order
	bucketAudit    = []byte("audit")    // sequence → hash, then the entry's JSON
	bucketOutbox   = []byte("outbox")   // cluster, 0, sequence → nothing
	bucketCards    = []byte("cards")    // ID → Card
	bucketStale    = []byte("stale")    // ID → revision
	bucketEvidence = []byte("evidence") // run/number → model.Evidence
	bucketDumps    = []byte("dumps")    // run/number → gzipped cluster dump
	bucketNotes    = []byte("notes")    // name → text

	buckets = [][]byte{
		bucketMeta, bucketRuns, bucketChanges, bucketRequests, bucketOpen, bucketOrders,
		bucketAudit, bucketOutbox, bucketCards, bucketStale, bucketEvidence, bucketDumps, bucketNotes,
	}
	keyFormat, keyInstall = []byte("format"), []byte("install")
)

// ErrLocked means that another process has the database open.
var ErrLocked = errors.New("another sluice process has it open")

// Store is the open database. It is safe for concurrent use.
type Store struct {
	db      *bolt.DB
	install string

	mu        sync.RWMutex
	listeners []func(Commit)
}

// Commit says what a transaction wrote.
type Commit struct {
	// Runs and Changes hold the IDs of those whose workers should look again.
	Runs, Changes []string
	// Announced holds the clusters that have something new in the outbox.
	Announced []string
	// Stale is set when a card needs drawing again.
	Stale   bool
	Entries []model.Entry
}

// Create opens the database in dir, and makes both if they are missing.
func Create(dir string) (*Store, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data directory: %w", err)
	}
	return open(filepath.Join(dir, FileName))
}

// Open opens a database that must exist.
func Open(dir string) (*Store, error) {
	path := filepath.Join(dir, FileName)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no %s in %s; point --data at the directory that sluice serve uses", FileName, dir)
	}
	return open(path)
}

func open(path string) (*Store, error) {
	db, err := bolt.Open(path, 0o600, &bolt.Options{Timeout: 200 * time.Millisecond, InitialMmapSize: mapped})
	if errors.Is(err, bolterrors.ErrTimeout) {
		err = ErrLocked
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	s := &Store{db: db}
	if err := s.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return s, nil
}

// prepare lays out a new database. It writes nothing to one that is in use, so
// that Sluice can start, and restore, on a full disk.
func (s *Store) prepare() error {
	err := s.db.View(func(tx *bolt.Tx) error {
		if first, _ := tx.Cursor().First(); first == nil {
			return nil
		}
		meta := tx.Bucket(bucketMeta)
		if meta == nil {
			return errors.New("it is not a Sluice database")
		}
		if found := string(meta.Get(keyFormat)); found != format {
			return fmt.Errorf("it has format %s and this release reads format %s; run a newer sluice", found, format)
		}
		s.install = string(meta.Get(keyInstall))
		return nil
	})
	if err != nil || s.install != "" {
		return err
	}
	s.install = strings.ToLower(rand.Text()[:12])
	return s.db.Update(func(tx *bolt.Tx) error {
		for _, name := range buckets {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		meta := tx.Bucket(bucketMeta)
		return errors.Join(meta.Put(keyFormat, []byte(format)), meta.Put(keyInstall, []byte(s.install)))
	})
}

// NoSync stops commits from waiting for the disk, so a power cut can damage the
// file. It is for tests that commit thousands of times. Call it before any other use.
func (s *Store) NoSync() { s.db.NoSync, s.db.NoGrowSync = true, true }

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }

// Install identifies this database on the objects that its changes mark.
func (s *Store) Install() string { return s.install }

// OnCommit calls fn after each commit, on the committer's goroutine.
func (s *Store) OnCommit(fn func(Commit)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, fn)
}

// Tx is a transaction. Never call Slack, Azure or Kubernetes inside one.
type Tx struct {
	tx     *bolt.Tx
	commit Commit
}

// View runs fn on a consistent read-only view.
func (s *Store) View(fn func(*Tx) error) error {
	return s.db.View(func(tx *bolt.Tx) error { return fn(&Tx{tx: tx}) })
}

// Update runs fn and commits all that it wrote, or nothing if it fails.
func (s *Store) Update(fn func(*Tx) error) error {
	var t Tx
	if err := s.db.Update(func(tx *bolt.Tx) error { t.tx = tx; return fn(&t) }); err != nil {
		return err
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, tell := range s.listeners {
		tell(t.commit)
	}
	return nil
}

// DB is what workers need of a Store. Tests wrap it to fail chosen commits.
type DB interface {
	View(fn func(*Tx) error) error
	Update(fn func(*Tx) error) error
}

// Read returns what one method of Tx finds, as in Read(db, (*Tx).OpenRuns).
func Read[T any](db DB, find func(*Tx) (T, error)) (found T, err error) {
	err = db.View(func(tx *Tx) error {
		found, err = find(tx)
		return err
	})
	return found, err
}

// Get returns one record, as in Get(db, (*Tx).Run, "R-7").
func Get[K, T any](db DB, find func(*Tx, K) (T, error), key K) (T, error) {
	return Read(db, func(tx *Tx) (T, error) { return find(tx, key) })
}
