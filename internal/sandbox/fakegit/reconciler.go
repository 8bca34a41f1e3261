package fakegit

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// Reconcile does for one manifest what Flux and Argo CD do: it sets the live object's
// spec, unless it has been held off.
func Reconcile(ctx context.Context, c *kube.Client, manifest string) error {
	var want struct {
		metav1.PartialObjectMetadata
		Spec json.RawMessage
	}
	if err := yaml.Unmarshal([]byte(manifest), &want); err != nil {
		return err
	}
	path := kube.All[slices.IndexFunc(kube.All, func(r kube.Resource) bool { return r.Kind == want.Kind })].Path(want.Namespace, want.Name)
	live, err := kube.Get[metav1.PartialObjectMetadata](ctx, c, path)
	const hold = "kustomize.toolkit.fluxcd.io/reconcile"
	if err != nil || live.Labels[hold] == "disabled" || live.Annotations[hold] == "disabled" {
		return err
	}
	if name, _, tracked := strings.Cut(live.Annotations["argocd.argoproj.io/tracking-id"], ":"); tracked {
		type ignored struct{ Kind, Name string }
		app, err := kube.Get[struct {
			Spec struct{ IgnoreDifferences []ignored }
		}](ctx, c, kube.Applications.Path("argocd", name))
		if err != nil || slices.Contains(app.Spec.IgnoreDifferences, ignored{want.Kind, want.Name}) {
			return err
		}
	}
	return c.Patch(ctx, path+"?fieldManager=reconciler", `{"spec":`+string(want.Spec)+`}`)
}
