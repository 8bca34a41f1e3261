package store

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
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
	body = view.PrintableJSON(body) // An export repeats these bytes, perhaps to a terminal.
	sum := sha256.Sum256(body)
	e.Hash = hex.EncodeToString(sum[:])
	tx.commit.Entries = append(tx.commit.Entries, e)
	return seq, errors.Join(audit.Put(number(seq), append(sum[:], body...)), tx.index(e))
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

func decodeEntry(seq uint64, value []byte) (e model.Entry, err error) {
	if len(value) < sha256.Size || json.Unmarshal(value[sha256.Size:], &e) != nil {
		return e, entryDamaged(seq)
	}
	e.Hash = hex.EncodeToString(value[:sha256.Size])
	return e, nil
}

func entryDamaged(seq uint64) error {
	return fmt.Errorf("audit entry %d is missing or damaged; run sluice audit verify", seq)
}
