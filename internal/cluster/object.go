package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// FieldManager is the name under which Sluice owns the fields that it sets.
const FieldManager = "sluice"

var (
	// ErrGone means that there is no such object.
	ErrGone = errors.New("it does not exist")
	// ErrConflict means that the object changed after it was read. Read it again.
	ErrConflict = errors.New("it changed meanwhile")
)

// Missing reports whether the object, or its whole kind, is not there.
func Missing(err error) bool { return errors.Is(err, ErrGone) || apierrors.IsNotFound(err) }

// Object is one live object, read whole so that any field can be compared.
type Object struct {
	Meta metav1.ObjectMeta `json:"metadata"`
	raw  json.RawMessage
}

// Value returns the field at path.
func (o *Object) Value(path ...string) model.Value {
	raw := o.raw
	for _, key := range path {
		var level map[string]json.RawMessage
		if json.Unmarshal(raw, &level) != nil {
			return model.Absent
		}
		raw = level[key]
	}
	if string(raw) == "null" {
		return model.Absent
	}
	return model.Value(raw)
}

// UnmarshalJSON implements json.Unmarshaler.
func (o *Object) UnmarshalJSON(data []byte) error {
	type plain Object
	o.raw = slices.Clone(data)
	return json.Unmarshal(data, (*plain)(o))
}

// The custom resources that a change can touch. No snapshot holds them.
var customKinds = []snapshot.Kind{
	{Name: model.KindScaledObject, APIVersion: "keda.sh/v1alpha1", Resource: "scaledobjects", Namespaced: true},
	{Name: model.KindApplication, APIVersion: "argoproj.io/v1alpha1", Resource: "applications", Namespaced: true},
}

// KindNamed returns where the API serves a kind, or the zero Kind.
func KindNamed(name string) snapshot.Kind {
	for _, kind := range slices.Concat(snapshot.Kinds, customKinds) {
		if kind.Name == name {
			return kind
		}
	}
	return snapshot.Kind{}
}

// Get reads one object.
func (c *Client) Get(ctx context.Context, ref model.Ref) (*Object, error) {
	o := &Object{}
	return o, send(ctx, c.rest.Get(), "read", ref, o)
}

// Labelled lists a kind's objects that have a label. A custom kind that is not
// installed, or that Sluice has not been given, has none.
func (c *Client) Labelled(ctx context.Context, kind, label string) ([]*Object, error) {
	var list struct{ Items []*Object }
	err := send(ctx, c.rest.Get().Param("labelSelector", label), "list", model.Ref{Kind: kind}, &list)
	if slices.Contains(customKinds, KindNamed(kind)) && (Missing(err) || model.Refused(err)) {
		err = nil
	}
	return list.Items, err
}

// Patch sets p's new values, provided that the object is still as it was when
// seen was read. It is sent once: the caller decides what a failure means.
func (c *Client) Patch(ctx context.Context, seen *Object, p model.Patch) (*Object, error) {
	guard := model.Field{Path: []string{"metadata", "resourceVersion"}, New: model.Text(seen.Meta.ResourceVersion)}
	p.Fields = append(slices.Clip(p.Fields), guard)
	o := &Object{}
	return o, send(ctx, c.patch(p), "patch", p.Object, o)
}

// DryRun returns what admission would make of a patch, and changes nothing.
func (c *Client) DryRun(ctx context.Context, p model.Patch) (*Object, error) {
	o := &Object{}
	return o, send(ctx, c.patch(p).Param("dryRun", metav1.DryRunAll), "patch", p.Object, o)
}

func (c *Client) patch(p model.Patch) *rest.Request {
	return c.rest.Patch(types.MergePatchType).Param("fieldManager", FieldManager).MaxRetries(0).Body([]byte(p.Merge()))
}

func send[T any](ctx context.Context, request *rest.Request, verb string, ref model.Ref, reply *T) error {
	kind := KindNamed(ref.Kind)
	// Names can come from annotations, and must not steer the request elsewhere.
	if kind.Name == "" || len(content.IsPathSegmentName(ref.Namespace))+len(content.IsPathSegmentName(ref.Name)) > 0 {
		return model.Refuse("%s is no object that Sluice can %s", ref, verb)
	}
	err := askJSON(ctx, request.AbsPath(collection(kind, ref.Namespace), ref.Name), reply)
	switch {
	// A 404 from a proxy is no proof that the object has gone.
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err):
		err = ErrGone
	case apierrors.IsConflict(err):
		err = ErrConflict
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		return model.Refuse("Kubernetes refused to %s %s: %s", verb, strings.TrimSuffix(ref.String(), "/"), prose.Sentence(err.Error()))
	}
	if err != nil {
		return fmt.Errorf("%s %s: %w", verb, strings.TrimSuffix(ref.String(), "/"), err)
	}
	return nil
}
