package cluster

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// What can be wrong with the metrics API itself, as against the way to it.
var (
	ErrNoMetrics   = errors.New("the cluster has no metrics API")
	ErrMetricsDown = errors.New("the metrics API is registered but does not answer")
)

type usage struct{ CPU, Memory resource.Quantity }

func (u usage) amount() model.Amount {
	return model.Amount{CPU: u.CPU.MilliValue(), Memory: u.Memory.Value()}
}

// measured is a PodMetrics or a NodeMetrics.
type measured struct {
	Metadata   struct{ Namespace, Name string }
	Usage      usage
	Containers []struct {
		Name  string
		Usage usage
	}
}

// PodUse reads what each container uses, in one namespace or, for "", in all.
func (c *Client) PodUse(ctx context.Context, namespace string) (map[model.Ref][]model.ContainerUse, error) {
	pods, err := c.measure(ctx, "pods", namespace)
	use := make(map[model.Ref][]model.ContainerUse, len(pods))
	for _, p := range pods {
		ref := model.Ref{Kind: model.KindPod, Namespace: p.Metadata.Namespace, Name: p.Metadata.Name}
		for _, container := range p.Containers {
			use[ref] = append(use[ref], model.ContainerUse{Name: container.Name, Amount: container.Usage.amount()})
		}
	}
	return use, err
}

// NodeUse reads what each node uses.
func (c *Client) NodeUse(ctx context.Context) (map[string]model.Amount, error) {
	nodes, err := c.measure(ctx, "nodes", "")
	use := make(map[string]model.Amount, len(nodes))
	for _, n := range nodes {
		use[n.Metadata.Name] = n.Usage.amount()
	}
	return use, err
}

func (c *Client) measure(ctx context.Context, resource, namespace string) ([]measured, error) {
	kind := snapshot.Kind{APIVersion: "metrics.k8s.io/v1beta1", Resource: resource, Namespaced: true}
	var list struct{ Items []measured }
	switch err := askJSON(ctx, c.rest.Get().AbsPath(collection(kind, namespace)).MaxRetries(0), &list); {
	case apierrors.IsNotFound(err):
		return nil, ErrNoMetrics
	case apierrors.IsServiceUnavailable(err):
		return nil, ErrMetricsDown
	case err != nil:
		return nil, fmt.Errorf("read the metrics API: %w", err)
	}
	return list.Items, nil
}
