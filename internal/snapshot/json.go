package snapshot

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rawObject is one object's JSON, and its place in the dump, counted from 1.
type rawObject struct {
	json  jsontext.Value
	place int
	// list is the type of its list, which is all that the API says of an item's.
	list metav1.TypeMeta
}

// splitter walks JSON without holding more than one object.
type splitter struct {
	emit  func(rawObject) error
	count int
}

func (s *splitter) stream(r io.Reader) (err error) {
	for in := jsontext.NewDecoder(r, lenient...); err == nil; {
		switch in.PeekKind() {
		case '{':
			err = s.document(in)
		case '[':
			err = s.items(in, metav1.TypeMeta{})
		case 'n': // An empty YAML document.
			err = in.SkipValue()
		default:
			if _, err = in.ReadToken(); errors.Is(err, io.EOF) {
				return nil
			}
			err = cmp.Or(err, errors.New("it is text, not Kubernetes objects in JSON or YAML"))
		}
	}
	return err
}

// document reads a list or a single object. Which it is shows only at its items.
func (s *splitter) document(in *jsontext.Decoder) error {
	members, isList := map[string]jsontext.Value{}, false
	typeMeta := func() (t metav1.TypeMeta) {
		_, _ = json.Unmarshal(members["apiVersion"], &t.APIVersion), json.Unmarshal(members["kind"], &t.Kind) // Empty if absent.
		return t
	}
	err := each(in, '}', func() error {
		token, err := in.ReadToken()
		if err != nil {
			return err
		}
		name := token.String()
		if name == "items" && in.PeekKind() == '[' {
			isList = true
			return s.items(in, typeMeta())
		}
		value, err := in.ReadValue()
		members[name] = value.Clone()
		return err
	})
	switch {
	case err != nil:
		return err
	case isList && members["kind"] == nil && members["apiVersion"] != nil:
		return io.ErrUnexpectedEOF // kubectl writes the kind last, and cut YAML is still YAML.
	case isList:
		var list metav1.ListMeta
		if json.Unmarshal(members["metadata"], &list) == nil && list.Continue != "" {
			return errors.New("it is one page of a longer list")
		}
		return nil
	}
	whole, err := json.Marshal(members, lenient...)
	if err != nil {
		return err
	}
	return s.object(whole, metav1.TypeMeta{})
}

func (s *splitter) items(in *jsontext.Decoder, list metav1.TypeMeta) error {
	return each(in, ']', func() error {
		value, err := in.ReadValue()
		if err != nil {
			return err
		}
		return s.object(value.Clone(), list)
	})
}

func (s *splitter) object(value jsontext.Value, list metav1.TypeMeta) error {
	s.count++
	return s.emit(rawObject{value, s.count, list})
}

// each calls read until the object or array that comes next has ended.
func each(in *jsontext.Decoder, end jsontext.Kind, read func() error) error {
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != end {
		err = read()
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

// typeMeta reads no further than it must: the two members usually come first.
func (r rawObject) typeMeta() (t metav1.TypeMeta) {
	in := jsontext.NewDecoder(bytes.NewBuffer(r.json), lenient...)
	_ = each(in, '}', func() error { // The JSON is valid; the only error is our own.
		name, err := in.ReadToken()
		switch {
		case err != nil || t.Kind != "" && t.APIVersion != "":
			return io.EOF
		case name.String() == "kind":
			return json.UnmarshalDecode(in, &t.Kind)
		case name.String() == "apiVersion":
			return json.UnmarshalDecode(in, &t.APIVersion)
		}
		return in.SkipValue()
	})
	return metav1.TypeMeta{APIVersion: cmp.Or(t.APIVersion, r.list.APIVersion), Kind: cmp.Or(t.Kind, strings.TrimSuffix(r.list.Kind, "List"))}
}

// decode returns the object and its kind, or nil for a kind that is not wanted.
func (r rawObject) decode() (Object, string, error) {
	t := r.typeMeta()
	if t.Kind == "" || t.APIVersion == "" {
		return nil, "", errors.New("it has no kind or no apiVersion")
	}
	found := t.GroupVersionKind()
	i := slices.IndexFunc(dumpKinds, func(k Kind) bool { return k.Name == found.Kind && k.gvk().Group == found.Group })
	if i < 0 {
		return nil, "", nil
	} else if dumpKinds[i].gvk() != found {
		// Skipping it would leave a budget or an autoscaler out of the answer.
		return nil, "", fmt.Errorf("it is a %s of %s, and Sluice reads %s", t.Kind, t.APIVersion, dumpKinds[i].APIVersion)
	}
	o := dumpKinds[i].new()
	if err := json.Unmarshal(r.json, o, lenient...); err != nil {
		return nil, "", err
	}
	pod, isPod := o.(*corev1.Pod)
	node, isNode := o.(*corev1.Node)
	if o.GetName() == "" || isPod && pod.Status.Phase == "" || isNode && node.Status.Allocatable == nil && node.Status.Conditions == nil {
		return nil, "", fmt.Errorf("%s %q has no name or no status, so it was cut short or is a manifest", t.Kind, o.GetName())
	}
	return o, t.Kind, nil
}

// A dump may also hold the cluster autoscaler's status.
var dumpKinds = append(slices.Clip(Kinds), Kind{Name: "ConfigMap", APIVersion: "v1"})

func (k Kind) gvk() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(k.APIVersion, k.Name)
}

func (k Kind) new() Object {
	o, err := Scheme.New(k.gvk())
	if err != nil {
		panic(err) // A Kind is written beside its group's place in Scheme.
	}
	return o.(Object)
}
