package change

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/gitops"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// route changes the source of truth where it can, and else holds the reconciler off.
func (p Preparer) route(ctx context.Context, fix *model.Fix, live *cluster.Object) error {
	patch := fix.Patches[0]
	hold, err := reconcilerOf(ctx, p.Site.Kube, patch.Object, live, p.Site.Changes.ArgoNamespace)
	if hold == nil {
		return err
	}
	if all := repositories(p.Site.Changes, p.Transport); len(all) > 0 && p.follows(ctx, hold, live) {
		if fix.Commit, err = gitops.Locate(ctx, all, patch); err == nil {
			return nil
		}
		note(fix, "It cannot go through Git: %s", prose.Sentence(err.Error()))
	}
	return p.holdFor(ctx, fix, live, hold)
}

// follows reports whether a commit would reach the object unattended. An Application
// that cannot be read may be in another cluster, and is taken to sync.
func (p Preparer) follows(ctx context.Context, hold *model.Hold, live *cluster.Object) bool {
	if hold.Key != "" {
		return fluxKey(live, hold.Key) == ""
	}
	app, err := p.Site.Kube.Get(ctx, hold.Application)
	return err != nil || syncs(app)
}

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

// holdFor gives a fix the hold that it needs, or refuses if none would last.
func (p Preparer) holdFor(ctx context.Context, fix *model.Fix, live *cluster.Object, hold *model.Hold) error {
	ref := fix.Patches[0].Object
	if hold.Key != "" {
		switch set := fluxKey(live, hold.Key); {
		case strings.EqualFold(set, holdValue):
			note(fix, "Someone has already held %s off. Sluice leaves that hold as it is.", hold.Reconciler)
			return nil
		case set != "":
			return model.Refuse("%s sets %s: %s, so Sluice cannot hold it off. Change %s in Git.", ref, hold.Key, set, fromTo(fix.Patches[0]))
		case hold.Key == helmHold:
			note(fix, "The hold stops drift correction only. A Helm upgrade would still end the change.")
		}
		fix.Hold = hold
		return nil
	}
	cannot := func(why string) error {
		return model.Refuse("%s would undo this, and Sluice cannot hold it off: %s. Change %s in Git, or add the repository to changes.repositories.",
			hold.Reconciler, strings.TrimSuffix(why, "."), fromTo(fix.Patches[0]))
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

func automated(app *cluster.Object, field ...string) model.Value {
	return app.Value(append([]string{"spec", "syncPolicy", "automated"}, field...)...)
}

func syncs(app *cluster.Object) bool {
	return automated(app) != model.Absent && automated(app, "enabled") != "false"
}

func selfHeals(app *cluster.Object) bool { return syncs(app) && automated(app, "selfHeal") == "true" }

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
