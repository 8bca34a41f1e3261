package change

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
)

// Flux leaves an object alone that has one of these, as a label or an annotation.
const (
	kustomizeHold = "kustomize.toolkit.fluxcd.io/reconcile"
	helmHold      = "helm.toolkit.fluxcd.io/driftDetection"
	holdValue     = "disabled"
)

func groupOf(ref model.Ref) string {
	if group, _, found := strings.Cut(cluster.KindNamed(ref.Kind).APIVersion, "/"); found {
		return group
	}
	return ""
}

func fluxKey(live *cluster.Object, key string) string {
	return cmp.Or(live.Meta.Labels[key], live.Meta.Annotations[key])
}

// fluxHold returns the field that holds Flux off, if the change has one.
func (o *object) fluxHold() []model.Field {
	if o.Fix.Hold == nil || o.Fix.Hold.Key == "" {
		return nil
	}
	place := "annotations"
	if o.Patch().Object.Kind == model.KindDeployment {
		place = "labels" // For the same reason as its marker.
	}
	return []model.Field{{Path: []string{"metadata", place, o.Fix.Hold.Key}, New: model.Text(holdValue)}}
}

func (o *object) application() *model.Ref {
	if o.Fix.Hold == nil || o.Fix.Hold.Key != "" {
		return nil
	}
	return &o.Fix.Hold.Application
}

// holdArgo adds Sluice's element to the Application's ignoreDifferences.
func (o *object) holdArgo(ctx context.Context, permit func() error) error {
	return edit(ctx, o.kube, *o.application(), func(app *cluster.Object) ([]model.Field, error) {
		if fields := ignoring(app, o.Patch(), true); fields != nil {
			return fields, permit()
		}
		return nil, nil
	})
}

// liftArgo removes that element, if the change has one.
func (o *object) liftArgo(ctx context.Context) error {
	if o.application() == nil {
		return nil
	}
	err := edit(ctx, o.kube, *o.application(), func(app *cluster.Object) ([]model.Field, error) { return ignoring(app, o.Patch(), false), nil })
	if errors.Is(err, cluster.ErrGone) {
		return nil
	}
	return err
}

// ignored is an element of ignoreDifferences. Sluice's own names it as a manager.
type ignored struct {
	Group     string   `json:"group,omitempty"`
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Pointers  []string `json:"jsonPointers"`
	Managers  []string `json:"managedFieldsManagers"`
}

// ignoring returns the edit that leaves the Application with or without the element
// for p, or nil if it already is so. Other elements stay as they are.
func ignoring(app *cluster.Object, p model.Patch, on bool) []model.Field {
	ours := ignored{Group: groupOf(p.Object), Kind: p.Object.Kind, Namespace: p.Object.Namespace, Name: p.Object.Name, Managers: []string{cluster.FieldManager}}
	for _, f := range p.Fields {
		pointer := ""
		for _, key := range f.Path {
			pointer += "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(key)
		}
		ours.Pointers = append(ours.Pointers, pointer)
	}
	field := model.Field{Path: []string{"spec", "ignoreDifferences"}}
	var list []json.RawMessage
	_ = json.Unmarshal(app.Value(field.Path...).JSON(), &list) // Its schema makes it a list.
	i := slices.IndexFunc(list, func(raw json.RawMessage) bool {
		var e ignored
		return json.Unmarshal(raw, &e) == nil && (model.Ref{Kind: e.Kind, Namespace: e.Namespace, Name: e.Name}) == p.Object && slices.Equal(e.Managers, ours.Managers)
	})
	switch {
	case on == (i >= 0):
		return nil
	case on:
		element, _ := json.Marshal(ours) // Strings always encode.
		list = append(list, element)
	default:
		list = slices.Delete(list, i, i+1)
	}
	if len(list) > 0 {
		text, _ := json.Marshal(list)
		field.New = model.Value(text)
	}
	return []model.Field{field}
}
