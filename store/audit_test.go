package store

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"testing"

	bolt "go.etcd.io/bbolt"
	"golang.org/x/text/encoding/unicode"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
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

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// withEntries returns a store whose entries all say "denied".
func withEntries(t testing.TB, n int) *Store {
	t.Helper()
	s := mustCreate(t)
	must(t, s.Update(func(tx *Tx) (err error) {
		for range n {
			err = errors.Join(err, tx.Record(model.Entry{Text: "denied \u009b \u202e é"}))
		}
		return err
	}))
	return s
}

func TestVerifyNamesTheFirstEntryThatWasTamperedWith(t *testing.T) {
	agreed := func(b *bolt.Bucket) []byte {
		return bytes.Replace(b.Get(number(2)), []byte("denied"), []byte("agreed"), 1)
	}
	for want, tamper := range map[string]func(*bolt.Bucket) error{
		"<nil>":                func(*bolt.Bucket) error { return nil },
		"Entry 1 was altered.": func(b *bolt.Bucket) error { return b.Put(number(1), nil) },
		"Entry 2 was altered.": func(b *bolt.Bucket) error { return b.Put(number(2), agreed(b)) },
		"Entry 2 was removed.": func(b *bolt.Bucket) error { return b.Delete(number(2)) },
		"Entry 3 was removed.": func(b *bolt.Bucket) error { return b.Delete(number(3)) },
		"Entry 2 was removed or moved: entry 3 stands in its place.": func(b *bolt.Bucket) error {
			second, third := bytes.Clone(b.Get(number(2))), bytes.Clone(b.Get(number(3)))
			return errors.Join(b.Put(number(2), third), b.Put(number(3), second))
		},
		"Entry 2 was rewritten, or the one after it: they no longer link.": func(b *bolt.Bucket) error {
			body := agreed(b)[sha256.Size:]
			sum := sha256.Sum256(body)
			return b.Put(number(2), append(sum[:], body...))
		},
	} {
		s := withEntries(t, 3)
		must(t, s.Update(func(tx *Tx) error { return tamper(tx.tx.Bucket(bucketAudit)) }))
		if _, err := Get(s, (*Tx).Verify, ""); fmt.Sprint(err) != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAPostedHeadCatchesATrailThatWasCutAndRegrown(t *testing.T) {
	s := withEntries(t, 3)
	posted, _ := Get(s, (*Tx).Entry, 3)
	must(t, s.Update(func(tx *Tx) error { return tx.Record(model.Entry{}) }))
	if chain, err := Get(s, (*Tx).Verify, posted.Hash); err != nil || chain.Anchor != 3 || chain.Seq != 4 {
		t.Fatalf("got %+v, %v", chain, err)
	}
	must(t, s.Update(func(tx *Tx) error {
		audit := tx.tx.Bucket(bucketAudit)
		return errors.Join(audit.Delete(number(4)), audit.Delete(number(3)), audit.SetSequence(2), tx.Record(model.Entry{Text: "agreed"}))
	}))
	_, alone := Get(s, (*Tx).Verify, "")
	if _, err := Get(s, (*Tx).Verify, posted.Hash); alone != nil || !model.Refused(err) {
		t.Errorf("alone: %v; with the head: %v", alone, err)
	}
}

func TestAnExportIsVerifiedWithNoDatabase(t *testing.T) {
	s := withEntries(t, 700)
	var out strings.Builder
	must(t, s.ExportEntries(&out, 5, 650))
	export, lines := out.String(), strings.SplitAfter(out.String(), "\n")
	if export != view.Printable(export) {
		t.Error("the export could steer a terminal")
	}
	last, _ := Get(s, (*Tx).Entry, 650)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(export)
	for name, c := range map[string]struct{ file, want string }{
		"as written":       {export, "<nil>"},
		"saved by Notepad": {"\ufeff" + strings.ReplaceAll(export, "\n", "\r\n\r\n"), "<nil>"},
		"by PowerShell":    {utf16, "<nil>"},
		"altered":          {strings.Replace(export, lines[3], strings.Replace(lines[3], "denied", "agreed", 1), 1), "Entry 8 was altered"},
		"first altered":    {strings.Replace(export, "denied", "agreed", 1), "Entry 5 was altered"},
		"removed":          {strings.Replace(export, lines[3], "", 1), "Entry 8 was removed or moved: entry 9"},
		"reordered":        {strings.Replace(export, lines[3]+lines[4], lines[4]+lines[3], 1), "Entry 8 was removed or moved: entry 9"},
		"cut in a line":    {export[:len(export)-20], "Entry 650 was altered"},
		"cut at a line":    {strings.Join(lines[:100], ""), "None of entries 5 to 104"},
		"empty":            {"\n", "is empty"},
		"CSV":              {"Change,Cluster\n", "does not begin with an audit entry"},
		"one endless line": {strings.Repeat("x", maxLine+1), "longer than 16 MiB"},
	} {
		if _, err := VerifyExport(strings.NewReader(c.file), last.Hash); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", name, err, c.want)
		}
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestAnExportHoldsNoTransactionWhileItsReaderTakesItsTime(t *testing.T) {
	s, writes := withEntries(t, 3*batch), 0
	must(t, s.Update(func(tx *Tx) (err error) {
		for range 3 * batch {
			c := model.Change{State: model.ChangeRestored}
			err = errors.Join(err, tx.AddChange(&c))
		}
		return err
	}))
	idle := func() {
		if writes++; s.db.Stats().OpenTxN != 0 {
			t.Fatal("a transaction is open")
		}
	}
	must(t, s.ExportEntries(writerFunc(func(p []byte) (int, error) { idle(); return len(p), nil }), 1, 3*batch))
	must(t, s.ExportChanges(Filter{}, func(model.Change, model.Request) error { idle(); return nil }))
	if writes != 3+3*batch {
		t.Errorf("%d writes", writes)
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
