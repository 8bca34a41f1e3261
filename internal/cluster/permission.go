package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"path"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Permission is one verb on one resource, or on a Resource that is a path, such as /metrics.
type Permission struct {
	Verb, Group, Resource string
	// Namespace and Name are empty for all.
	Namespace, Name string
}

// Allowed asks the API server whether this client has the permission.
func (c *Client) Allowed(ctx context.Context, p Permission) (bool, error) {
	var review authorizationv1.SelfSubjectAccessReview
	if strings.HasPrefix(p.Resource, "/") {
		review.Spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.Resource}
	} else {
		review.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: p.Verb, Group: p.Group, Resource: p.Resource, Namespace: p.Namespace, Name: p.Name}
	}
	body, _ := json.Marshal(review) // It holds only strings.
	request := c.rest.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body)
	err := askJSON(ctx, request, &review)
	return review.Status.Allowed, err
}

// Groups lists the API groups that the server has, besides the core one.
func (c *Client) Groups(ctx context.Context) ([]string, error) {
	var list metav1.APIGroupList
	err := askJSON(ctx, c.rest.Get().AbsPath("/apis"), &list)
	names := make([]string, len(list.Groups))
	for i, group := range list.Groups {
		names[i] = group.Name
	}
	return names, err
}

// ErrUnconfined means that nothing keeps this client to Sluice's own fields.
var ErrUnconfined = errors.New("the API server would let Sluice change a Deployment's pods")

// policyWords begin each refusal by the chart's admission policy.
const policyWords = "Sluice may "

// Confined returns nil if the admission policy refuses a dry run of an edit to a pod template.
func (c *Client) Confined(ctx context.Context) error {
	var list metav1.PartialObjectMetadataList
	if err := askJSON(ctx, c.rest.Get().AbsPath("/apis/apps/v1/deployments").Param("limit", "1"), &list); err != nil {
		return err
	}
	if len(list.Items) == 0 {
		return errors.New("the cluster has no Deployment to try it on")
	}
	target := path.Join("/apis/apps/v1/namespaces", list.Items[0].Namespace, "deployments", list.Items[0].Name)
	request := c.rest.Patch(types.MergePatchType).AbsPath(target).Param("dryRun", metav1.DryRunAll).
		Body([]byte(`{"spec":{"template":{"metadata":{"annotations":{"sluice/setup-check":"dry run"}}}}}`))
	switch err := askJSON(ctx, request, &metav1.PartialObjectMetadata{}); {
	case err == nil:
		return ErrUnconfined
	case apierrors.IsInvalid(err) && strings.Contains(err.Error(), policyWords):
		return nil
	default:
		return err
	}
}
