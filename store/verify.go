package store

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"strconv"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sluice/sluice/internal/model"
)

// maxLine is far above the longest entry, which holds the configuration.
const maxLine = 16 << 20

// Chain is a stretch of the trail whose hashes and links hold.
type Chain struct {
	// First is the entry that it starts with. An export may start after entry 1.
	First uint64 `json:"first"`
	Head
	// Anchor is the entry whose hash was given to look for.
	Anchor uint64 `json:"anchor,omitempty"`
}

// checker follows a chain. It reads an entry's number and link from the two ends of
// its JSON, which is several times faster than decoding it.
type checker struct {
	Chain
	anchor, prev, scratch []byte
}

func (c *checker) next(hash, body []byte) error {
	seq := c.Seq + 1
	if sum := sha256.Sum256(body); !bytes.Equal(sum[:], hash) {
		return model.Refuse("Entry %d was altered.", seq)
	}
	c.scratch = append(strconv.AppendUint(append(c.scratch[:0], `{"seq":`...), seq, 10), ',')
	if !bytes.HasPrefix(body, c.scratch) {
		var found model.Entry
		_ = json.Unmarshal(body, &found) // Only to name it.
		return model.Refuse("Entry %d was removed or moved: entry %d stands in its place.", seq, found.Seq)
	}
	c.scratch = append(append(append(c.scratch[:0], `,"prev":"`...), c.prev...), `"}`...)
	if !bytes.HasSuffix(body, c.scratch) {
		return model.Refuse("Entry %d was rewritten, or the one after it: they no longer link.", max(c.Seq, 1))
	}
	c.Seq, c.prev = seq, hex.AppendEncode(c.prev[:0], hash)
	if len(c.anchor) > 0 && bytes.HasPrefix(c.prev, c.anchor) {
		c.Anchor = seq
	}
	return nil
}

func (c *checker) end() (Chain, error) {
	if c.Hash = string(c.prev); len(c.anchor) > 0 && c.Anchor == 0 {
		return c.Chain, model.Refuse("None of entries %d to %d has the hash %s. If it was posted for this stretch, the trail has since been rewritten or cut short.", c.First, c.Seq, c.anchor)
	}
	return c.Chain, nil
}

// Verify checks every hash and link, and refuses with the first entry that is not as
// it was written. If anchor is given, some entry's hash must begin with it.
func (tx *Tx) Verify(anchor string) (Chain, error) {
	c := checker{Chain: Chain{First: 1}, anchor: []byte(anchor)}
	audit := tx.tx.Bucket(bucketAudit)
	for key, value := range prefixed(audit, "") {
		if !bytes.Equal(key, number(c.Seq+1)) {
			return c.Chain, model.Refuse("Entry %d was removed.", c.Seq+1)
		}
		n := min(len(value), sha256.Size)
		if err := c.next(value[:n], value[n:]); err != nil {
			return c.Chain, err
		}
	}
	if c.Seq != audit.Sequence() {
		return c.Chain, model.Refuse("Entry %d was removed.", c.Seq+1)
	}
	return c.end()
}

// VerifyExport is Verify for what ExportEntries wrote, and needs no database.
func VerifyExport(export io.Reader, anchor string) (Chain, error) {
	c := checker{anchor: []byte(anchor)}
	lines := bufio.NewScanner(transform.NewReader(export, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		line := bytes.TrimSpace(lines.Bytes())
		if len(line) == 0 {
			continue
		}
		if c.First == 0 {
			var first model.Entry
			if json.Unmarshal(line, &first) != nil || first.Seq == 0 {
				return Chain{}, errors.New("this does not begin with an audit entry; give the file that audit export --format jsonl wrote")
			}
			c.First, c.Seq, c.prev = first.Seq, first.Seq-1, []byte(first.Prev)
		}
		if err := c.next(splitLine(line)); err != nil {
			return c.Chain, err
		}
	}
	switch {
	case errors.Is(lines.Err(), bufio.ErrTooLong):
		return c.Chain, errors.New("a line is longer than 16 MiB, which no audit entry is; check that this is the right file")
	case lines.Err() != nil:
		return c.Chain, lines.Err()
	case c.First == 0:
		return c.Chain, errors.New("the export is empty")
	}
	return c.end()
}
