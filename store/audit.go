package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"iter"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// Record adds an entry to the audit chain. The actor defaults to Sluice.
func (tx *Tx) Record(e model.Entry) error {
	_, err := tx.record(e)
	return err
}

func (tx *Tx) record(e model.Entry) (uint64, error) {
	audit := tx.tx.Bucket(bucketAudit)
	audit.FillPercent = 1 // Keys only grow, so no page needs room to spare.
	seq, err := audit.NextSequence()
	if err != nil {
		return 0, err
	}
	if e.Actor == (model.Person{}) {
		e.Actor = model.Sluice
	}
	e.Seq, e.Time, e.Prev, e.Hash = seq, time.Now().UTC(), tx.Head().Hash, ""
	body, err := json.Marshal(e)
	if err != nil {
		return 0, err
	}
	sum := sha256.Sum256(body)
	e.Hash = hex.EncodeToString(sum[:])
	tx.commit.Entries = append(tx.commit.Entries, e)
	return seq, audit.Put(number(seq), append(sum[:], body...))
}

// Head is the end of the chain. Whoever keeps a copy can later prove that nothing
// up to it was rewritten or cut off.
type Head struct {
	Seq  uint64 `json:"seq"`
	Hash string `json:"hash"`
}

// Head returns the end of the chain, which is zero while it is empty.
func (tx *Tx) Head() Head {
	key, value := tx.tx.Bucket(bucketAudit).Cursor().Last()
	if len(value) < sha256.Size {
		return Head{}
	}
	return Head{Seq: binary.BigEndian.Uint64(key), Hash: hex.EncodeToString(value[:sha256.Size])}
}

// Entry returns one audit entry.
func (tx *Tx) Entry(seq uint64) (model.Entry, error) {
	return decodeEntry(seq, tx.tx.Bucket(bucketAudit).Get(number(seq)))
}

// Entries yields the audit trail, newest first.
func (tx *Tx) Entries() iter.Seq2[model.Entry, error] {
	return func(yield func(model.Entry, error) bool) {
		c := tx.tx.Bucket(bucketAudit).Cursor()
		for key, value := c.Last(); key != nil; key, value = c.Prev() {
			if !yield(decodeEntry(binary.BigEndian.Uint64(key), value)) {
				return
			}
		}
	}
}

func decodeEntry(seq uint64, value []byte) (e model.Entry, err error) {
	if len(value) < sha256.Size || json.Unmarshal(value[sha256.Size:], &e) != nil {
		return e, fmt.Errorf("audit entry %d is missing or damaged; run sluice audit verify", seq)
	}
	e.Hash = hex.EncodeToString(value[:sha256.Size])
	return e, nil
}

// Verify checks every hash and link, and returns the head. It refuses with the
// first entry that is not as it was written.
func (tx *Tx) Verify() (Head, error) {
	var head Head
	audit := tx.tx.Bucket(bucketAudit)
	err := audit.ForEach(func(key, value []byte) error {
		seq := head.Seq + 1
		if !bytes.Equal(key, number(seq)) {
			return model.Refuse("Entry %d was removed.", seq)
		}
		e, err := decodeEntry(seq, value)
		if err != nil || sha256.Sum256(value[sha256.Size:]) != [sha256.Size]byte(value) {
			return model.Refuse("Entry %d was altered.", seq)
		}
		if e.Seq != seq || e.Prev != head.Hash {
			return model.Refuse("Entry %d does not follow from the one before it.", seq)
		}
		head = Head{Seq: seq, Hash: e.Hash}
		return nil
	})
	if err == nil && head.Seq != audit.Sequence() {
		err = model.Refuse("Entry %d was removed.", head.Seq+1)
	}
	return head, err
}
