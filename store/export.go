package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// An export reads a batch, ends its transaction and only then writes. Its memory is
// constant, and a reader that stalls holds nothing up.
const batch = 256

// hashField is added to the end of an entry's JSON to make a line of an export.
const hashField = `,"hash":"`

func appendLine(lines, stored []byte) []byte {
	hash, body := stored[:sha256.Size], stored[sha256.Size:]
	lines = append(append(lines, body[:len(body)-1]...), hashField...)
	return append(hex.AppendEncode(lines, hash), "\"}\n"...)
}

// splitLine undoes appendLine, and overwrites line. It returns nothing for a line of
// another shape.
func splitLine(line []byte) (hash, body []byte) {
	at := bytes.LastIndex(line, []byte(hashField))
	if at < 0 || !bytes.HasSuffix(line[at+len(hashField):], []byte(`"}`)) {
		return nil, nil
	}
	hash, err := hex.AppendDecode(nil, line[at+len(hashField):len(line)-2])
	if err != nil {
		return nil, nil
	}
	return hash, append(line[:at], '}')
}

// ExportEntries writes entries first to last as JSON Lines: the bytes that were hashed,
// with the hash added.
func (s *Store) ExportEntries(w io.Writer, first, last uint64) error {
	var lines []byte
	for seq := first; seq <= last; {
		lines = lines[:0]
		err := s.View(func(tx *Tx) error {
			audit := tx.tx.Bucket(bucketAudit)
			for end := min(seq+batch, last); seq <= end; seq++ {
				stored := audit.Get(number(seq))
				if len(stored) <= sha256.Size {
					return entryDamaged(seq)
				}
				lines = appendLine(lines, stored)
			}
			return nil
		})
		if err != nil {
			return err
		}
		if _, err := w.Write(lines); err != nil {
			return err
		}
	}
	return nil
}

// ExportChanges calls write for each change that passes the filter, oldest first,
// with the request that asked for it. A change that was adopted has none.
func (s *Store) ExportChanges(f Filter, write func(model.Change, model.Request) error) error {
	now := time.Now()
	for next := number(0); next != nil; {
		var found []model.Change
		asked := map[string]model.Request{}
		err := s.View(func(tx *Tx) error {
			cursor := tx.tx.Bucket(bucketChanges).Cursor()
			key, value := cursor.Seek(next)
			for n := 0; key != nil && n < batch; n++ {
				var c model.Change
				err := json.Unmarshal(value, &c)
				if err == nil && f.Passes(c, now) {
					found = append(found, c)
					asked[c.Request], _, err = getJSON[model.Request](tx.tx.Bucket(bucketRequests), requests.key(c.Request))
				}
				if err != nil {
					return err
				}
				key, value = cursor.Next()
			}
			next = bytes.Clone(key)
			return nil
		})
		if err != nil {
			return err
		}
		for _, c := range found {
			if err := write(c, asked[c.Request]); err != nil {
				return err
			}
		}
	}
	return nil
}
