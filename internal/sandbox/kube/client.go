// Package kube is how the stand-ins and the tests reach a cluster: plain JSON over
// HTTP, sharing nothing with the client under test.
package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Resource is a collection in the API.
type Resource struct {
	APIVersion, Name, Kind string
}

// The resources that the sandbox knows.
var (
	Nodes         = Resource{"v1", "nodes", "Node"}
	Namespaces    = Resource{"v1", "namespaces", "Namespace"}
	Pods          = Resource{"v1", "pods", "Pod"}
	Events        = Resource{"v1", "events", "Event"}
	Quotas        = Resource{"v1", "resourcequotas", "ResourceQuota"}
	LimitRanges   = Resource{"v1", "limitranges", "LimitRange"}
	Volumes       = Resource{"v1", "persistentvolumes", "PersistentVolume"}
	Claims        = Resource{"v1", "persistentvolumeclaims", "PersistentVolumeClaim"}
	ConfigMaps    = Resource{"v1", "configmaps", "ConfigMap"}
	Services      = Resource{"v1", "services", "Service"}
	Deployments   = Resource{"apps/v1", "deployments", "Deployment"}
	ReplicaSets   = Resource{"apps/v1", "replicasets", "ReplicaSet"}
	StatefulSets  = Resource{"apps/v1", "statefulsets", "StatefulSet"}
	DaemonSets    = Resource{"apps/v1", "daemonsets", "DaemonSet"}
	Jobs          = Resource{"batch/v1", "jobs", "Job"}
	Budgets       = Resource{"policy/v1", "poddisruptionbudgets", "PodDisruptionBudget"}
	Autoscalers   = Resource{"autoscaling/v2", "horizontalpodautoscalers", "HorizontalPodAutoscaler"}
	Priorities    = Resource{"scheduling.k8s.io/v1", "priorityclasses", "PriorityClass"}
	CSINodes      = Resource{"storage.k8s.io/v1", "csinodes", "CSINode"}
	Endpoints     = Resource{"discovery.k8s.io/v1", "endpointslices", "EndpointSlice"}
	Validators    = Resource{"admissionregistration.k8s.io/v1", "validatingwebhookconfigurations", "ValidatingWebhookConfiguration"}
	Mutators      = Resource{"admissionregistration.k8s.io/v1", "mutatingwebhookconfigurations", "MutatingWebhookConfiguration"}
	ScaledObjects = Resource{"keda.sh/v1alpha1", "scaledobjects", "ScaledObject"}
	Applications  = Resource{"argoproj.io/v1alpha1", "applications", "Application"}

	All = []Resource{
		Nodes, Namespaces, Pods, Events, Quotas, LimitRanges, Volumes, Claims, ConfigMaps, Services, Deployments,
		ReplicaSets, StatefulSets, DaemonSets, Jobs, Budgets, Autoscalers, Priorities, Endpoints, Validators, Mutators,
		CSINodes, ScaledObjects, Applications,
	}
)

// Path is the URL path of the collection, or of what the names pick out in it.
// The namespace is "" for all of them, or for a resource that has none.
func (r Resource) Path(namespace string, names ...string) string {
	root := "/api/" + r.APIVersion
	if strings.Contains(r.APIVersion, "/") {
		root = "/apis/" + r.APIVersion
	}
	if namespace != "" {
		root += "/namespaces/" + namespace
	}
	return path.Join(root, r.Name, path.Join(names...))
}

// Client is an administrator of one cluster.
type Client struct {
	URL, Token string
	// CA is the server's certificate chain, as PEM, or nil for plain HTTP.
	CA   []byte
	HTTP *http.Client
}

// Do sends body, which is JSON text or a value to encode, and decodes the reply
// into out unless that is nil. A refusal comes back as an API status error.
func (c *Client) Do(ctx context.Context, method, path string, body, out any) (err error) {
	text, raw := body.(string)
	payload := []byte(text)
	if !raw && body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if request.Header.Set("Content-Type", "application/json"); method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.HTTP.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		status := metav1.Status{Code: int32(response.StatusCode), Message: string(reply)}
		_ = json.Unmarshal(reply, &status) // Keeps the above if the reply is no status.
		return fmt.Errorf("%s %s: %w", method, path, &apierrors.StatusError{ErrStatus: status})
	}
	if out == nil || err != nil {
		return err
	}
	return json.Unmarshal(reply, out)
}

// Create adds an object.
func (c *Client) Create(ctx context.Context, r Resource, o metav1.Object) error {
	return c.Do(ctx, http.MethodPost, r.Path(o.GetNamespace()), o, nil)
}

// Patch applies a JSON merge patch to the object at path.
func (c *Client) Patch(ctx context.Context, path string, patch any) error {
	return c.Do(ctx, http.MethodPatch, path, patch, nil)
}

// Delete removes the object at path at once. One that is already gone is no error.
func (c *Client) Delete(ctx context.Context, path string) error {
	if err := c.Do(ctx, http.MethodDelete, path, `{"gracePeriodSeconds":0}`, nil); !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

// Evict asks the Eviction API for a pod, as a drain does.
func (c *Client) Evict(ctx context.Context, namespace, name string) error {
	eviction := fmt.Sprintf(`{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"namespace":%q,"name":%q}}`, namespace, name)
	return c.Do(ctx, http.MethodPost, Pods.Path(namespace, name, "eviction"), eviction, nil)
}

// Get reads the object at path.
func Get[T any](ctx context.Context, c *Client, path string) (o T, err error) {
	err = c.Do(ctx, http.MethodGet, path, nil, &o)
	return o, err
}

// List reads a resource's objects in one namespace or, for "", in all.
func List[T any](ctx context.Context, c *Client, r Resource, namespace string) ([]T, error) {
	list, err := Get[struct{ Items []T }](ctx, c, r.Path(namespace))
	return list.Items, err
}

// Kubeconfig is a kubeconfig file for the same server and token.
func (c *Client) Kubeconfig() []byte {
	ca, _ := json.Marshal(c.CA) // Base64, as a kubeconfig wants it.
	return fmt.Appendf(nil, `apiVersion: v1
kind: Config
clusters: [{name: sandbox, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: sandbox, user: {token: %q}}]
contexts: [{name: sandbox, context: {cluster: sandbox, user: sandbox}}]
current-context: sandbox
`, c.URL, ca, c.Token)
}
