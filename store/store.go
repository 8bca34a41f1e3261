// Package store keeps runs, changes, requests, the outbox and the audit chain in
// one bbolt file. State, its audit entry and its announcement commit together.
package store

import (
	"sync"

	bolt "go.etcd.io/bbolt"

	"github.com/sluice/sluice/internal/model"
)

// Format is the version of the layout below. Raising it needs a migration, and a
// fixture in testdata.
const Format = 1

var (
	bucketMeta     = []byte("meta")     // format, install
	bucketRuns     = []byte("runs")     // number → model.Run
	bucketChanges  = []byte("changes")  // number → model.Change
	bucketRequests = []byte("requests") // number → model.Request
	bucketOpen     = []byte("open")     // ID prefix, number → nothing
	bucketOrders   = []byte("orders")   // ID/kind → model.Order
	bucketAudit    = []byte("audit")    // sequence → hash, then the entry's JSON
	bucketIndex    = []byte("index")    // chunk, term → bitmap of the chunk's entries
	bucketOutbox   = []byte("outbox")   // cluster, 0, sequence → nothing
	bucketCards    = []byte("cards")    // ID → Card
	bucketStale    = []byte("stale")    // ID → revision
	bucketEvidence = []byte("evidence") // run/number → model.Evidence
	bucketDumps    = []byte("dumps")    // run/number → gzipped cluster dump
	bucketNotes    = []byte("notes")    // name → text

	buckets = [][]byte{
		bucketMeta, bucketRuns, bucketChanges, bucketRequests, bucketOpen, bucketOrders,
		bucketAudit, bucketIndex, bucketOutbox, bucketCards, bucketStale, bucketEvidence, bucketDumps, bucketNotes,
	}
	keyFormat, keyInstall = []byte("format"), []byte("install")
)

// Store is the open database. It is safe for concurrent use.
type Store struct {
	db      *bolt.DB
	install string
	dir     string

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

// NoSync stops commits from waiting for the disk, so a power cut can damage the
// file. It is for tests that commit thousands of times. Call it before any other use.
func (s *Store) NoSync() { s.db.NoSync = true }

// Close releases the file.
func (s *Store) Close() error { return s.db.Close() }

// Dir is the data directory.
func (s *Store) Dir() string { return s.dir }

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
