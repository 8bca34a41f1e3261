package store_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/store"
)

var writeFixture = flag.Bool("write-fixture", false, "play every scenario, and keep their databases as the fixture of a format that has none")

func fixtureOf(format int) string { return fmt.Sprintf("testdata/format-%d.zip", format) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A fixture is what a release wrote. It is never written again: if this fails, it is
// the code that must change.
func TestFixturesOfEveryFormatOpenWhole(t *testing.T) {
	if *writeFixture {
		recordFixture(t, fixtureOf(store.Format))
	}
	for format := 1; format <= store.Format; format++ {
		archive, err := zip.OpenReader(fixtureOf(format))
		check(t, err)
		defer archive.Close()
		read := map[string]int{}
		for _, f := range archive.File {
			t.Run(fmt.Sprint(format, "/", f.Name), func(t *testing.T) {
				file, err := fs.ReadFile(archive, f.Name)
				check(t, err)
				readBack(t, file, read)
			})
		}
		for _, bucket := range []string{"audit", "runs", "changes", "requests", "orders", "cards", "evidence", "dumps"} {
			if read[bucket] == 0 {
				t.Errorf("the fixture of format %d has no %s", format, bucket)
			}
		}
	}
}

// readBack holds each value as it was stored against what the store now makes of it.
func readBack(t *testing.T, file []byte, read map[string]int) {
	dir := t.TempDir()
	for _, name := range []string{store.FileName, "as-written"} {
		check(t, os.WriteFile(filepath.Join(dir, name), file, 0o600))
	}
	raw, err := bolt.Open(filepath.Join(dir, "as-written"), 0o600, &bolt.Options{ReadOnly: true})
	check(t, err)
	defer raw.Close()
	db, err := store.Open(dir)
	check(t, err)
	defer db.Close()
	_, err = store.Get(db, (*store.Tx).Verify, "")
	check(t, err)
	check(t, raw.View(func(written *bolt.Tx) error {
		return written.ForEach(func(name []byte, bucket *bolt.Bucket) error {
			return bucket.ForEach(func(key, value []byte) error {
				got, err := store.Read(db, func(tx *store.Tx) (any, error) { return lookUp(tx, string(name), key) })
				if read[string(name)]++; got == nil || err != nil {
					return err
				}
				if string(name) == "audit" {
					value = value[32:]
				}
				again, err := json.Marshal(got)
				var was, is any
				if err := errors.Join(err, json.Unmarshal(value, &was), json.Unmarshal(again, &is)); err != nil {
					return err
				}
				if path := lost(was, is); path != "" {
					t.Errorf("%s %q lost %s", name, key, path)
				}
				return nil
			})
		})
	}))
}

// lookUp reads a key through the store. It returns nil for a value that is not JSON.
func lookUp(tx *store.Tx, bucket string, key []byte) (any, error) {
	number := func() string { return fmt.Sprint(binary.BigEndian.Uint64(key)) }
	switch bucket {
	case "runs":
		return tx.Run(number())
	case "changes":
		return tx.Change(number())
	case "requests":
		return tx.Request(number())
	case "orders":
		id, kind, _ := strings.Cut(string(key), "/")
		return tx.Order(id, model.OrderKind(kind))
	case "cards":
		return tx.Card(string(key))
	case "evidence":
		return tx.Evidence(string(key))
	case "audit":
		e, err := tx.Entry(binary.BigEndian.Uint64(key))
		f := store.Filter{From: e.Time, To: e.Time.Add(1), Clauses: [][]store.Term{
			{store.ByKind.Is(string(e.Kind))}, {store.ByCluster.Is(e.Cluster)}, {store.ByPerson.Is(e.Actor.String())},
		}}
		if err == nil && !slices.Contains(slices.Collect(tx.Select(f).After(0)), int(e.Seq)) {
			err = fmt.Errorf("the index does not find entry %d", e.Seq)
		}
		return e, err
	case "dumps":
		dump, err := gzip.NewReader(bytes.NewReader(tx.Dump(string(key))))
		if err == nil {
			_, err = snapshot.ReadDump(dump)
		}
		return nil, err
	case "meta", "index", "open", "outbox", "stale", "notes":
		return nil, nil
	}
	return nil, fmt.Errorf("this test does not know bucket %s", bucket)
}

// lost returns the path of a value in was that is missing from is, or differs there.
// New fields are no loss.
func lost(was, is any) string {
	switch was := was.(type) {
	case map[string]any:
		fields, _ := is.(map[string]any)
		for name, value := range was {
			if path := lost(value, fields[name]); path != "" {
				return "." + name + path
			}
		}
	case []any:
		items, _ := is.([]any)
		if len(items) != len(was) {
			return "[]"
		}
		for i := range was {
			if path := lost(was[i], items[i]); path != "" {
				return fmt.Sprintf("[%d]%s", i, path)
			}
		}
	default:
		if was != is {
			return fmt.Sprintf(": %v became %v", was, is)
		}
	}
	return ""
}

func recordFixture(t *testing.T, path string) {
	if _, err := os.Stat(path); err == nil {
		t.Fatalf("%s exists, and a format's fixture is written once", path)
	}
	var mu sync.Mutex
	files := map[string]string{}
	keep := func(s *demo.Stage, name string) {
		file, _ := s.Terminal(commands.Output{}, "backup")
		mu.Lock()
		defer mu.Unlock()
		files[name+".db"] = file
	}
	// Scenarios end with everything closed. This one is caught on its way.
	open := demo.Scenario{Name: "stopped", Setup: func(s *demo.Stage) {
		s.DeployOrders("100%")
		s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = time.Hour })
	}, Play: func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		card := s.Request()
		keep(s, "open-request")
		s.Approve(card)
		s.Await("0 of 3 upgraded")
		keep(s, "open-change")
		s.Type(sandbox.OnCall, "stop R-1")
		s.Await("closed as")
	}}
	played := t.Run("play", func(t *testing.T) {
		for _, scenario := range append(demo.Scenarios(), open) {
			t.Run(scenario.Name, func(t *testing.T) {
				t.Parallel()
				demotest.Play(t, scenario.Setup, func(s *demo.Stage) { scenario.Play(s); keep(s, scenario.Name) })
			})
		}
	})
	if !played {
		t.FailNow()
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w, err := archive.Create(name)
		check(t, err)
		_, err = w.Write([]byte(files[name]))
		check(t, err)
	}
	check(t, errors.Join(archive.Close(), os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, out.Bytes(), 0o600)))
}
