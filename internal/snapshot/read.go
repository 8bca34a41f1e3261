package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/sync/errgroup"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// maxYAML bounds a YAML dump, which takes some thirty times its size to parse.
// JSON is read as a stream, and has no limit.
const maxYAML = 64 << 20

// DumpCommand is the command that writes all that a snapshot can hold.
func DumpCommand() string {
	resources := make([]string, len(Kinds))
	for i, k := range Kinds {
		resources[i] = k.Resource
	}
	return "kubectl get " + strings.Join(resources, ",") + " -A -o json"
}

// ReadDump reads what kubectl get writes with -o json or -o yaml: lists or single
// objects, any number of them. Kinds that a snapshot does not hold are skipped.
func ReadDump(r io.Reader) (*Snapshot, error) {
	var d dump
	group, ctx := errgroup.WithContext(context.Background())
	// One goroutine finds where objects end, and the others decode them.
	objects := make(chan rawObject, 256)
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error { return d.decodeAll(objects) })
	}
	group.Go(func() error {
		defer close(objects)
		return split(r, func(o rawObject) error {
			select {
			case objects <- o:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	err := group.Wait()
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("it is cut short")
	} else if err == nil && len(d.items) == 0 {
		err = errors.New("it holds no Kubernetes objects")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the dump: %w\nWrite it with: %s", err, DumpCommand())
	}
	return d.snapshot(), nil
}

// dump collects the objects of one dump.
type dump struct {
	trimmer Trimmer
	mu      sync.Mutex
	items   []dumped
}

type dumped struct {
	Item
	kind  string
	place int
}

func (d *dump) decodeAll(objects <-chan rawObject) error {
	for raw := range objects {
		o, kind, err := raw.decode()
		if err != nil {
			return fmt.Errorf("object %d: %w", raw.place, err)
		}
		if o != nil {
			item := dumped{d.trimmer.Trim(o), kind, raw.place}
			d.mu.Lock()
			d.items = append(d.items, item)
			d.mu.Unlock()
		}
	}
	return nil
}

// snapshot counts an object once, as last seen, however many joined dumps hold it.
func (d *dump) snapshot() *Snapshot {
	byName := func(a, b dumped) int { return cmp.Or(a.compare(b.Item), cmp.Compare(a.kind, b.kind)) }
	slices.SortFunc(d.items, func(a, b dumped) int { return cmp.Or(byName(a, b), b.place-a.place) })
	items, seen := make([]Item, 0, len(d.items)), map[string]bool{}
	for _, item := range slices.CompactFunc(d.items, func(a, b dumped) bool { return byName(a, b) == 0 }) {
		items, seen[item.kind] = append(items, item.Item), true
	}
	s := New(items)
	for _, k := range Kinds {
		if !seen[k.Name] {
			s.Absent = append(s.Absent, k.Name)
		}
	}
	return s
}

// split hands each object in r to emit, as JSON.
func split(r io.Reader, emit func(rawObject) error) error {
	s := splitter{emit: emit}
	in := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), 1<<16)
	if start, _ := in.Peek(4096); yaml.IsJSONBuffer(start) { // An error comes again on reading.
		return s.stream(in)
	}
	text, err := io.ReadAll(io.LimitReader(in, maxYAML+1))
	if err != nil {
		return err
	} else if len(text) > maxYAML {
		return errors.New("it is YAML of more than 64 MiB, and a dump of that size must be JSON")
	}
	for documents := yaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			document, err = yaml.ToJSON(document)
		}
		if err == nil {
			err = s.stream(bytes.NewReader(document))
		}
		if err != nil {
			return err
		}
	}
}

// Text that a Windows shell has re-encoded is still good for names and numbers.
var lenient = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}
