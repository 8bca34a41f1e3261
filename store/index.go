package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// The index cuts the trail into chunks, and keeps for each chunk a bitmap for each
// term. Any mix of filters then costs the same, however few entries pass them all,
// and every write lands at the index's end.
const (
	chunkEntries = 4096
	chunkBytes   = chunkEntries / 8
	// maxTerm keeps a term, which can hold what someone typed, within a key's size.
	maxTerm = 600
)

// Field is something that entries and changes can be found by.
type Field string

// The fields.
const (
	ByCluster  Field = "cluster"
	ByRun      Field = "run"
	ByRequest  Field = "request"
	ByChange   Field = "change"
	ByPerson   Field = "person"
	ByObject   Field = "object"
	ByApproval Field = "id"
	ByKind     Field = "kind"
	// ByFate is the one of Fates with which an entry closed a change.
	ByFate Field = "fate"
)

// Fates are the ways in which a change that was applied can end.
var Fates = []model.ChangeState{model.ChangeRestored, model.ChangeKept, model.ChangeSuperseded}

// MainKinds is the value of ByKind that finds the entries that are model.Entry.Main.
const MainKinds = "main"

// Term is a field with a value.
type Term string

// termSpan holds a chunk's earliest and latest time. Clocks can be set back, so the
// order of entries says nothing of their times.
const termSpan Term = "span"

// Is returns the term for a value, in any letter case.
func (f Field) Is(value string) Term {
	return Term(string(f) + "=" + strings.ToLower(value[:min(len(value), maxTerm)]))
}

// Filter picks entries or changes. The zero Filter picks them all.
type Filter struct {
	// Each clause must hold, by any one of its terms.
	Clauses [][]Term
	// From is included and To is not. Zero leaves that end open.
	From, To time.Time
}

// Require adds a clause.
func (f *Filter) Require(anyOf ...Term) { f.Clauses = append(f.Clauses, anyOf) }

// overlaps reports whether the filter's period holds an instant from first to last.
func (f Filter) overlaps(first, last time.Time) bool {
	return !last.Before(f.From) && (f.To.IsZero() || first.Before(f.To))
}

type terms []Term

func (t *terms) add(f Field, values ...string) {
	for _, value := range values {
		if term := f.Is(value); value != "" && !slices.Contains(*t, term) {
			*t = append(*t, term)
		}
	}
}

func (t *terms) addPeople(people ...model.Person) {
	for _, p := range people {
		t.add(ByPerson, append(strings.Fields(p.Name), p.Name, p.ID)...)
	}
}

func (t *terms) addObjects(refs ...model.Ref) {
	for _, r := range refs {
		t.add(ByObject, r.String(), r.Path(), r.Name, r.Namespace)
	}
}

func (tx *Tx) entryTerms(e model.Entry) terms {
	t := terms{ByCluster.Is(e.Cluster), ByKind.Is(string(e.Kind))}
	t.add(ByRun, e.Run)
	t.add(ByRequest, e.Request)
	t.add(ByApproval, e.ApprovalID)
	t.addPeople(e.Actor)
	t.addObjects(e.Object)
	if e.Main() {
		t.add(ByKind, MainKinds)
	}
	if e.Change != "" && slices.Contains(Fates, model.ChangeState(e.Outcome)) {
		t.add(ByFate, e.Outcome)
	}
	// Whoever asks about an object wants to know who approved its change, and whoever
	// asks about a run, what else was changed during it. A record that is not stored
	// has nothing to add.
	about := []string{e.Change}
	if e.Kind == model.EntryRequest || e.Kind == model.EntryApproval {
		request, _ := tx.Request(e.Request)
		for _, grant := range slices.Concat(request.Changes, request.Amends) {
			about = append(about, grant.Change)
		}
	}
	for _, id := range about {
		if t.add(ByChange, id); id != "" {
			c, _ := tx.Change(id)
			t.addObjects(c.Fix.Touches()...)
			t.add(ByRun, c.During)
		}
	}
	return t
}

// Passes reports whether a change was open at some time in the filter's period, and
// meets its clauses.
func (f Filter) Passes(c model.Change, now time.Time) bool {
	t := terms{ByCluster.Is(c.Cluster), ByChange.Is(c.ID)}
	t.add(ByRun, c.Run, c.During)
	t.add(ByRequest, c.Request)
	t.add(ByApproval, c.ApprovalID)
	t.addPeople(append([]model.Person{c.Requester, c.Owner}, c.Approvers...)...)
	t.addObjects(c.Fix.Touches()...)
	for _, clause := range f.Clauses {
		if !slices.ContainsFunc(clause, func(term Term) bool { return slices.Contains(t, term) }) {
			return false
		}
	}
	if c.Closed.IsZero() {
		return f.overlaps(c.Proposed, now)
	}
	return f.overlaps(c.Proposed, c.Closed)
}

func indexKey(chunk int, term Term) []byte { return append(number(uint64(chunk)), term...) }

func (tx *Tx) index(e model.Entry) (err error) {
	index := tx.tx.Bucket(bucketIndex)
	chunk, bit := int(e.Seq/chunkEntries), int(e.Seq%chunkEntries)
	for _, term := range tx.entryTerms(e) {
		key, bitmap := indexKey(chunk, term), make([]byte, bit/8+1) // No later bit is set yet.
		copy(bitmap, index.Get(key))
		bitmap[bit/8] |= 1 << (bit % 8)
		err = errors.Join(err, index.Put(key, bitmap))
	}
	first, last := e.Time.UnixNano(), e.Time.UnixNano()
	if from, to, ok := tx.span(chunk); ok {
		first, last = min(first, from.UnixNano()), max(last, to.UnixNano())
	}
	return errors.Join(err, index.Put(indexKey(chunk, termSpan), append(number(uint64(first)), number(uint64(last))...)))
}

func (tx *Tx) span(chunk int) (first, last time.Time, ok bool) {
	value := tx.tx.Bucket(bucketIndex).Get(indexKey(chunk, termSpan))
	if len(value) != 16 {
		return first, last, false
	}
	return time.Unix(0, int64(binary.BigEndian.Uint64(value))), time.Unix(0, int64(binary.BigEndian.Uint64(value[8:]))), true
}

// Set is some of the trail's entries, as a bit for each sequence number.
type Set []byte

// Select finds the entries that pass a filter.
func (tx *Tx) Select(f Filter) Set {
	head := tx.Head().Seq
	set := Set(bytes.Repeat([]byte{0xff}, int(head/8+1)))
	set[head/8] >>= 7 - head%8
	set.drop(0)
	for _, clause := range f.Clauses {
		set = tx.Narrow(set, clause...)
	}
	for chunk, part := range set.chunks() {
		switch first, last, _ := tx.span(chunk); {
		case !f.overlaps(first, last):
			clear(part)
		case !f.overlaps(first, first) || !f.overlaps(last, last):
			for bit := range part.After(-1) {
				if at := tx.timeOf(uint64(chunk*chunkEntries + bit)); !f.overlaps(at, at) {
					part.drop(bit)
				}
			}
		}
	}
	return set
}

// Narrow returns the part of a set that has any of the terms.
func (tx *Tx) Narrow(set Set, anyOf ...Term) Set {
	index, found := tx.tx.Bucket(bucketIndex), make(Set, len(set))
	for chunk, part := range set.chunks() {
		for _, term := range anyOf {
			bitmap := index.Get(indexKey(chunk, term))
			for i := range min(len(bitmap), len(part)) {
				found[chunk*chunkBytes+i] |= bitmap[i] & part[i]
			}
		}
	}
	return found
}

// timeOf spares decoding a whole entry. It is zero for a damaged one.
func (tx *Tx) timeOf(seq uint64) time.Time {
	_, text, _ := bytes.Cut(tx.tx.Bucket(bucketAudit).Get(number(seq)), []byte(`,"time":"`))
	text, _, _ = bytes.Cut(text, []byte(`"`))
	at, _ := time.Parse(time.RFC3339Nano, string(text))
	return at
}

// chunks yields the chunks in which the set has entries.
func (s Set) chunks() iter.Seq2[int, Set] {
	var none [chunkBytes]byte
	return func(yield func(int, Set) bool) {
		for start := 0; start < len(s); start += chunkBytes {
			part := s[start:min(start+chunkBytes, len(s))]
			if !bytes.Equal(part, none[:len(part)]) && !yield(start/chunkBytes, part) {
				return
			}
		}
	}
}

func (s Set) has(seq int) bool { return s[seq/8]&(1<<(seq%8)) != 0 }
func (s Set) drop(seq int)     { s[seq/8] &^= 1 << (seq % 8) }

// Len counts the entries.
func (s Set) Len() (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

// After yields the sequence numbers above seq, lowest first.
func (s Set) After(seq int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := min(seq, len(s)*8) + 1; n < len(s)*8; n++ {
			if s.has(n) && !yield(n) {
				return
			}
		}
	}
}

// Before yields the sequence numbers below seq, highest first.
func (s Set) Before(seq int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := min(seq, len(s)*8) - 1; n >= 0; n-- {
			if s.has(n) && !yield(n) {
				return
			}
		}
	}
}

// Take returns the first few of the numbered entries, or all for a limit below zero.
func (tx *Tx) Take(seqs iter.Seq[int], limit int) ([]model.Entry, error) {
	entries := []model.Entry{}
	for seq := range seqs {
		e, err := tx.Entry(uint64(seq))
		if entries = append(entries, e); err != nil || len(entries) == limit {
			return entries, err
		}
	}
	return entries, nil
}

// Latest returns the newest entry that has all of the terms, which is zero if there is none.
func (tx *Tx) Latest(all ...Term) (model.Entry, error) {
	var f Filter
	for _, term := range all {
		f.Require(term)
	}
	for seq := range tx.Select(f).Before(math.MaxInt) {
		return tx.Entry(uint64(seq))
	}
	return model.Entry{}, nil
}
