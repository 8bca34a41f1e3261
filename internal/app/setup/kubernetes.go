package setup

import (
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

// Need is a set of Kubernetes permissions with one purpose.
type Need struct {
	For         string
	Permissions []cluster.Permission
	// Writes marks a need that a read-only cluster does not have.
	Writes bool
	// Without is how bad it is to lack it, and Fix what to do then.
	Without Status
	Fix     string
}

const (
	fixChart  = "Install deploy/chart in this cluster. If the bot runs elsewhere, put its identity in rbac.users."
	fixWrites = "Install deploy/chart with rbac.readOnly=false. If the bot runs elsewhere, put its identity in rbac.users."
)

// Needs is all that Sluice asks of a cluster. A test holds the chart's RBAC to it.
func Needs(argoNamespace string) []Need {
	var reads []cluster.Permission
	for _, kind := range snapshot.Kinds {
		reads = append(reads, on(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name).Group, kind.Resource, "list", "watch")...)
	}
	changes := slices.Concat(
		on("apps", "deployments", "get", "patch"), on("apps", "statefulsets", "get", "patch"), on("policy", "poddisruptionbudgets", "get", "patch"),
		on("autoscaling", "horizontalpodautoscalers", "get", "patch"), on("", "resourcequotas", "get", "patch"), on("keda.sh", "scaledobjects", "get", "list", "patch"))
	usage := slices.Concat(on("metrics.k8s.io", "pods", "list"), on("metrics.k8s.io", "nodes", "list"))
	autoscaler := []cluster.Permission{{Verb: "list", Resource: "configmaps", Namespace: "kube-system", Name: "cluster-autoscaler-status"}}
	argo := on("argoproj.io", "applications", "get", "patch")
	for i := range argo {
		argo[i].Namespace = argoNamespace
	}
	return []Need{
		{For: "forecast an upgrade", Permissions: reads, Without: Failed, Fix: fixChart},
		{For: "find calls to removed APIs", Permissions: on("", "/metrics", "get"), Without: Warning, Fix: fixChart},
		{For: "compare requests with use", Permissions: usage, Without: Warning, Fix: fixChart},
		{For: "explain the cluster autoscaler", Permissions: autoscaler, Without: Warning, Fix: fixChart},
		{For: "make temporary changes", Permissions: changes, Writes: true, Without: Failed, Fix: fixWrites},
		{For: "hold Argo CD off a change", Permissions: argo, Writes: true, Without: Warning, Fix: "Set the chart's rbac.argoNamespace to " + argoNamespace + "."},
	}
}

// excess is a sample of what Sluice never uses, and an administrator's credential has.
var excess = slices.Concat(on("", "secrets", "get", "list"), on("", "pods", "delete"), on("policy", "poddisruptionbudgets", "delete"), on("", "nodes", "patch"))

func on(group, resource string, verbs ...string) (permissions []cluster.Permission) {
	for _, verb := range verbs {
		permissions = append(permissions, cluster.Permission{Verb: verb, Group: group, Resource: resource})
	}
	return permissions
}

func (s *Section) kubernetes(ctx context.Context, site *fleet.Site) {
	if err := s.permissions(ctx, site); err != nil {
		s.add(Failed, "Check the cluster's kubernetes settings, and that its API server can be reached from here. With entra, assign the Azure Kubernetes Service Cluster User Role.",
			"Kubernetes: %v", err)
	}
}

func (s *Section) permissions(ctx context.Context, site *fleet.Site) error {
	groups, err := site.Kube.Groups(ctx)
	if err != nil {
		return err
	}
	var able []string
	for _, need := range Needs(site.Changes.ArgoNamespace) {
		// KEDA, Argo CD and the metrics server need not be installed.
		wanted := slices.DeleteFunc(need.Permissions, func(p cluster.Permission) bool { return p.Group != "" && !slices.Contains(groups, p.Group) })
		if len(wanted) == 0 || need.Writes && site.Approvals.ReadOnly() {
			continue
		}
		switch _, denied, err := review(ctx, site.Kube, wanted); {
		case err != nil:
			return err
		case len(denied) > 0:
			s.add(need.Without, need.Fix, "Kubernetes: to %s, Sluice lacks %s", need.For, spell(denied))
		default:
			able = append(able, need.For)
		}
	}
	if len(able) > 0 {
		s.ok("Kubernetes: Sluice can %s", prose.List(able, len(able)))
	}
	spare, _, err := review(ctx, site.Kube, excess)
	if len(spare) > 0 {
		s.add(Warning, "Give Sluice an identity of its own, with the chart's role alone.", "Kubernetes: this identity can also %s, which Sluice never needs", spell(spare))
	}
	patches, _, patchErr := review(ctx, site.Kube, on("apps", "deployments", "patch"))
	if len(patches) > 0 {
		s.policy(ctx, site.Kube)
	}
	return errors.Join(err, patchErr)
}

func (s *Section) policy(ctx context.Context, kube *cluster.Client) {
	const fix = "Install deploy/chart with policy.enabled=true. If the bot runs elsewhere, put its identity in rbac.users."
	switch err := kube.Confined(ctx); {
	case err == nil:
		s.ok("Kubernetes: the admission policy refused a dry run of a change to a pod template")
	case errors.Is(err, cluster.ErrUnconfined):
		s.add(Failed, fix, "Kubernetes: %v", err)
	default:
		s.add(Warning, "Run this again when that is mended.", "Kubernetes: the admission policy could not be tried: %v", err)
	}
}

// review sorts permissions by the API server's answer.
func review(ctx context.Context, kube *cluster.Client, permissions []cluster.Permission) (allowed, denied []cluster.Permission, err error) {
	answers := make([]bool, len(permissions))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(8)
	for i, p := range permissions {
		all.Go(func() (err error) {
			answers[i], err = kube.Allowed(ctx, p)
			return err
		})
	}
	err = all.Wait()
	for i, p := range permissions {
		if answers[i] {
			allowed = append(allowed, p)
		} else {
			denied = append(denied, p)
		}
	}
	return allowed, denied, err
}

// spell writes "list/watch pods and patch deployments.apps".
func spell(permissions []cluster.Permission) string {
	var phrases, verbs []string
	for i, p := range permissions {
		if verbs = append(verbs, p.Verb); i+1 < len(permissions) && permissions[i+1].Resource == p.Resource {
			continue
		}
		phrase := strings.Join(verbs, "/") + " " + schema.GroupResource{Group: p.Group, Resource: p.Resource}.String()
		if p.Namespace != "" {
			phrase += " in " + p.Namespace
		}
		phrases, verbs = append(phrases, phrase), nil
	}
	return prose.List(phrases, len(phrases))
}
