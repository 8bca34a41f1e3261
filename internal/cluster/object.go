package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/model"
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

// Get reads one object.
func (c *Client) Get(ctx context.Context, ref model.Ref) (*Object, error) {
	return send(ctx, c.rest.Get(), "read", ref)
}

// Patch sets p's new values, provided that the object is still as it was when
// seen was read. It is sent once: the caller decides what a failure means.
func (c *Client) Patch(ctx context.Context, seen *Object, p model.Patch) (*Object, error) {
	guard := model.Field{Path: []string{"metadata", "resourceVersion"}, New: model.Text(seen.Meta.ResourceVersion)}
	p.Fields = append(slices.Clip(p.Fields), guard)
	request := c.rest.Patch(types.MergePatchType).Param("fieldManager", FieldManager).MaxRetries(0).Body([]byte(p.Merge()))
	return send(ctx, request, "patch", p.Object)
}

func send(ctx context.Context, request *rest.Request, verb string, ref model.Ref) (*Object, error) {
	i := slices.IndexFunc(snapshot.Kinds, func(k snapshot.Kind) bool { return k.Name == ref.Kind })
	if i < 0 {
		return nil, fmt.Errorf("%s %s: Sluice does not know that kind", verb, ref)
	}
	result := request.AbsPath(collection(snapshot.Kinds[i], ref.Namespace), ref.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Timeout(RequestTimeout).Do(ctx)
	o := &Object{}
	err := result.Error()
	switch {
	case err == nil:
		o.raw, _ = result.Raw()
		err = json.Unmarshal(o.raw, o)
	// A 404 from a proxy is no proof that the object has gone.
	case apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err):
		err = ErrGone
	case apierrors.IsConflict(err):
		err = ErrConflict
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err):
		err = model.Refuse("%v", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", verb, ref, err)
	}
	return o, nil
}
