package store

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	bolt "go.etcd.io/bbolt"

	"github.com/sluice/sluice/internal/model"
)

func mustCreate(t testing.TB) *Store {
	t.Helper()
	s, err := Create(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestVerifyNamesTheFirstEntryThatWasTamperedWith(t *testing.T) {
	for want, tamper := range map[string]func(*bolt.Bucket) error{
		"<nil>": func(*bolt.Bucket) error { return nil },
		"Entry 2 was altered.": func(b *bolt.Bucket) error {
			return b.Put(number(2), bytes.Replace(b.Get(number(2)), []byte("denied"), []byte("agreed"), 1))
		},
		"Entry 2 was removed.": func(b *bolt.Bucket) error { return b.Delete(number(2)) },
		"Entry 3 was removed.": func(b *bolt.Bucket) error { return b.Delete(number(3)) },
		"Entry 2 was removed or moved: entry 3 stands in its place.": func(b *bolt.Bucket) error { return b.Put(number(2), b.Get(number(3))) },
	} {
		s := mustCreate(t)
		err := s.Update(func(tx *Tx) error {
			e := model.Entry{Text: "denied"}
			return errors.Join(tx.Record(e), tx.Record(e), tx.Record(e), tamper(tx.tx.Bucket(bucketAudit)))
		})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Get(s, (*Tx).Verify, ""); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestStateEntryAndOutboxCommitTogetherOrNotAtAll(t *testing.T) {
	s := mustCreate(t)
	_ = s.Update(func(tx *Tx) error {
		return errors.Join(tx.AddRun(&model.Run{Cluster: "a"}), tx.Announce(model.Entry{Cluster: "a"}), errors.New("crash"))
	})
	_ = s.View(func(tx *Tx) error {
		runs, _ := tx.OpenRuns()
		backlog, _ := tx.Backlog()
		if len(runs) != 0 || len(backlog) != 0 || tx.Head().Seq != 0 {
			t.Errorf("kept %v, %v, %v", runs, backlog, tx.Head())
		}
		return nil
	})
}
