package snapshot_test

import (
	"bytes"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/snapshot"
)

var small = bulk.Cluster{Nodes: 3, Style: bulk.Rules}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func written(write func(io.Writer) error) string {
	var out strings.Builder
	return must(&out, write(&out)).String()
}

// lines is a snapshot's objects in an order that does not depend on how it was read.
func lines(s *snapshot.Snapshot) []string {
	all := strings.Split(strings.ReplaceAll(written(s.WriteDump), "\n,", "\n"), "\n")
	slices.Sort(all)
	return all
}

func objects(c bulk.Cluster) (all []snapshot.Object) {
	for _, o := range c.Objects() {
		all = append(all, o)
	}
	return all
}

func TestADumpReadsTheSameHoweverItWasSaved(t *testing.T) {
	list := written(small.WriteDump)
	listYAML := string(must(yaml.JSONToYAML([]byte(list))))
	var documents, stream string
	for _, o := range objects(small) {
		documents += "---\n# A comment\n\n" + string(must(yaml.Marshal(o)))
		stream += string(must(json.Marshal(o))) + "\n"
	}
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String
	want := lines(snapshot.Of(objects(small)...))
	for name, dump := range map[string]string{
		"a JSON list":             list,
		"CRLF and a BOM":          "\ufeff\r\n" + crlf(list),
		"JSON from PowerShell":    must(utf16(crlf(list))),
		"a YAML list":             listYAML,
		"YAML from PowerShell":    must(utf16(crlf(listYAML))),
		"YAML documents":          crlf(documents + "---\n"),
		"JSON objects":            stream,
		"a bare array":            string(must(json.Marshal(objects(small)))),
		"the same list twice":     list + list,
		"kinds that are not ours": list + `{"apiVersion":"serving.knative.dev/v1","kind":"Service","spec":7}{"apiVersion":"v1","kind":"Secret"}`,
		"Sluice's own evidence":   written(snapshot.Of(objects(small)...).WriteDump),
	} {
		if got, err := snapshot.ReadDump(strings.NewReader(dump)); err != nil || !slices.Equal(lines(got), want) {
			t.Errorf("%s reads differently (%v)", name, err)
		}
	}
}

func TestADumpThatCannotBeTrustedIsRefusedWithItsCause(t *testing.T) {
	list := written(small.WriteDump)
	listYAML := string(must(yaml.JSONToYAML([]byte(list))))
	for _, c := range []struct{ dump, want string }{
		{"", "no Kubernetes objects"},
		{"NAME READY STATUS\ncart-1 1/1 Running\n", "it is text"},
		{list[:len(list)/2], "cut short"},
		{listYAML[:strings.LastIndex(listYAML, "\n- apiVersion")], "cut short"},
		{"apiVersion: v1\nkind: Pod\nmetadata: {name: cart}\n", "no status"},
		{strings.Replace(list, `"policy/v1"`, `"policy/v1beta1"`, 1), "Sluice reads policy/v1"},
		{`{"kind":"PodList","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}`, "one page"},
		{`{"items":[` + strings.Repeat("[", 20_000), "depth"},
		{strings.Repeat("#", 65<<20), "64 MiB"},
	} {
		if _, err := snapshot.ReadDump(strings.NewReader(c.dump)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %.200v, want %q in it", err, c.want)
		}
	}
}

func TestADumpNamesTheKindsThatItLacks(t *testing.T) {
	absent := must(snapshot.ReadDump(strings.NewReader(written(small.WriteDump)))).Absent
	if !slices.Contains(absent, "ResourceQuota") || slices.Contains(absent, "Pod") {
		t.Errorf("absent: %v", absent)
	}
}

// Every field is filled, so a mask that drops one which Trim keeps shows here.
func TestSkippingProtobufFieldsChangesNothing(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0).NumElements(1, 2)
	for _, kind := range snapshot.Kinds {
		gvk := schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name+"List")
		list := must(snapshot.Scheme.New(gvk))
		filler.Fill(list)
		list.GetObjectKind().SetGroupVersionKind(gvk)
		body := must(runtime.Encode(protobuf.NewSerializer(nil, nil), list))
		var whole []snapshot.Object
		decoded, _, err := protobuf.NewSerializer(snapshot.Scheme, snapshot.Scheme).Decode(body, nil, nil)
		for _, o := range must(meta.ExtractList(must(decoded, err))) {
			whole = append(whole, o.(snapshot.Object))
		}
		items := must(new(snapshot.Trimmer).TrimPage(kind, must(snapshot.ParsePage(body))))
		want := snapshot.Of(whole...)
		if got := snapshot.New(snapshot.Sorted(items)); len(items) == 0 || !slices.Equal(lines(got), lines(want)) {
			t.Errorf("%s:\n got %s\nwant %s", kind.Name, lines(got), lines(want))
		}
	}
}

func FuzzReadDump(f *testing.F) {
	f.Add([]byte(`{"apiVersion":"v1","items":[{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"status":{"phase":"Running"}},7],"kind":"List"}`))
	f.Add([]byte("apiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n---\n"))
	f.Fuzz(func(t *testing.T, dump []byte) {
		if s, err := snapshot.ReadDump(bytes.NewReader(dump)); (s == nil) == (err == nil) {
			t.Errorf("got %v and %v", s, err)
		}
	})
}
