package change

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

// reconcilerOf returns what applies an object from Git, and how it is held off, or nil.
func reconcilerOf(ctx context.Context, kube *cluster.Client, ref model.Ref, live *cluster.Object, argoNamespace string) (*model.Hold, error) {
	labels := live.Meta.Labels
	for _, flux := range [][2]string{{"Flux Kustomization", kustomizeHold}, {"Flux HelmRelease", helmHold}} {
		group, _, _ := strings.Cut(flux[1], "/")
		if name := labels[group+"/name"]; name != "" {
			return &model.Hold{Reconciler: fmt.Sprintf("%s %s/%s", flux[0], labels[group+"/namespace"], name), Key: flux[1]}, nil
		}
	}
	// The annotation names its own object, so that a copy of it counts for nothing.
	name, tracked := strings.CutSuffix(live.Meta.Annotations["argocd.argoproj.io/tracking-id"], fmt.Sprintf(":%s/%s:%s", groupOf(ref), ref.Kind, ref.Path()))
	if !tracked {
		name = labels["app.kubernetes.io/instance"]
	}
	if name == "" {
		return nil, nil
	}
	app := model.Ref{Kind: model.KindApplication, Namespace: argoNamespace, Name: name}
	if namespace, name, elsewhere := strings.Cut(name, "_"); elsewhere {
		app.Namespace, app.Name = namespace, name
	}
	if !tracked {
		// Before 3.0 Argo CD used a label that Helm sets too.
		found, err := kube.Get(ctx, app)
		if cluster.Missing(err) || model.Refused(err) {
			return nil, nil
		}
		if err != nil || !lists(found, ref) {
			return nil, err
		}
	}
	return &model.Hold{Reconciler: "Argo CD Application " + app.Path(), Application: app}, nil
}

func lists(app *cluster.Object, ref model.Ref) bool {
	var resources []struct{ Kind, Namespace, Name string }
	_ = json.Unmarshal(app.Value("status", "resources").JSON(), &resources) // An Application may have none yet.
	return slices.Contains(resources, struct{ Kind, Namespace, Name string }(ref))
}

func groupOf(ref model.Ref) string {
	if group, _, found := strings.Cut(cluster.KindNamed(ref.Kind).APIVersion, "/"); found {
		return group
	}
	return ""
}

func fluxKey(live *cluster.Object, key string) string {
	return cmp.Or(live.Meta.Labels[key], live.Meta.Annotations[key])
}

func selfHeals(app *cluster.Object) bool {
	automated := func(field string) model.Value { return app.Value("spec", "syncPolicy", "automated", field) }
	return automated("selfHeal") == "true" && automated("enabled") != "false"
}

// holdFor gives a fix the hold that it needs, or refuses if none would last.
func (p Preparer) holdFor(ctx context.Context, fix *model.Fix, live *cluster.Object, hold *model.Hold) error {
	ref := fix.Patches[0].Object
	if hold.Key != "" {
		switch set := fluxKey(live, hold.Key); {
		case strings.EqualFold(set, holdValue):
			note(fix, "Someone has already held %s off. Sluice leaves that hold as it is.", hold.Reconciler)
			return nil
		case set != "":
			return model.Refuse("%s sets %s: %s, so Sluice cannot hold it off. Change %s in Git.", ref, hold.Key, set, Describe(fix.Patches[0]))
		case hold.Key == helmHold:
			note(fix, "The hold stops drift correction only. A Helm upgrade would still end the change.")
		}
		fix.Hold = hold
		return nil
	}
	cannot := func(why string) error {
		return model.Refuse("%s would undo this, and Sluice cannot hold it off: %s. Change %s in Git, or add the repository to changes.repositories.",
			hold.Reconciler, strings.TrimSuffix(why, "."), Describe(fix.Patches[0]))
	}
	app, err := p.Site.Kube.Get(ctx, hold.Application)
	if cluster.Missing(err) || model.Refused(err) {
		return cannot(err.Error())
	} else if err != nil {
		return err
	}
	if !selfHeals(app) {
		note(fix, "%s does not heal by itself, so it needs no hold. A sync would end the change.", hold.Reconciler)
		return nil
	}
	switch parent, err := p.parentOf(ctx, hold.Application, app); {
	case err != nil:
		return err
	case parent != "":
		return cannot(parent + " would undo an edit to the Application")
	}
	if _, err := p.Site.Kube.DryRun(ctx, model.Patch{Object: hold.Application, Fields: ignoring(app, fix.Patches[0], true)}); err != nil {
		return err
	}
	if !strings.Contains(string(app.Value("spec", "syncPolicy", "syncOptions")), "RespectIgnoreDifferences=true") {
		note(fix, "The Application lacks RespectIgnoreDifferences=true, so a sync for any other reason would end the change.")
	}
	fix.Hold = hold
	return nil
}

// parentOf names what keeps an Application as it is, or returns "".
func (p Preparer) parentOf(ctx context.Context, ref model.Ref, app *cluster.Object) (string, error) {
	if owners := app.Meta.OwnerReferences; len(owners) > 0 {
		return owners[0].Kind + " " + owners[0].Name, nil
	}
	parent, err := reconcilerOf(ctx, p.Site.Kube, ref, app, p.Site.Changes.ArgoNamespace)
	if parent == nil {
		return "", err
	}
	if parent.Key == "" {
		if found, err := p.Site.Kube.Get(ctx, parent.Application); err == nil && !selfHeals(found) {
			return "", nil
		}
	}
	return parent.Reconciler, nil
}

// fluxHold returns the field that holds Flux off, if the change has one.
func (o *object) fluxHold() []model.Field {
	if o.Fix.Hold == nil || o.Fix.Hold.Key == "" {
		return nil
	}
	place := "annotations"
	if o.patch().Object.Kind == model.KindDeployment {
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
		if fields := ignoring(app, o.patch(), true); fields != nil {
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
	err := edit(ctx, o.kube, *o.application(), func(app *cluster.Object) ([]model.Field, error) { return ignoring(app, o.patch(), false), nil })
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
