// Package cluster is Sluice's client for one Kubernetes API server.
package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/snapshot"
)

// RequestTimeout bounds a read or a write of one object.
const RequestTimeout = 10 * time.Second

// Client reads, watches and patches. It has no way to delete, evict or cordon.
type Client struct {
	rest *rest.RESTClient
}

// Connect returns a client for a configured cluster. It makes no request.
func Connect(k config.Kubernetes) (*Client, error) {
	load := rest.InClusterConfig
	if !k.InCluster {
		// Not deferred loading, which turns to the pod's own cluster if the file is empty.
		file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: k.Kubeconfig}).Load()
		if err != nil {
			return nil, err
		}
		load = clientcmd.NewNonInteractiveClientConfig(*file, k.Context, &clientcmd.ConfigOverrides{}, nil).ClientConfig
	}
	cfg, err := load()
	if err != nil {
		return nil, err
	}
	return New(cfg)
}

// New returns a client for the server in cfg.
func New(cfg *rest.Config) (*Client, error) {
	cfg = rest.CopyConfig(cfg)
	cfg.UserAgent = "sluice"
	cfg.QPS = -1 // The server's priority and fairness does the pacing.
	cfg.GroupVersion = &schema.GroupVersion{Version: "v1"}
	cfg.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	cfg.NegotiatedSerializer = serializer.NewCodecFactory(snapshot.Scheme).WithoutConversion()
	cfg.WarningHandler = rest.NoWarnings{}
	client, err := rest.RESTClientFor(cfg)
	if err != nil {
		return nil, fmt.Errorf("set up the Kubernetes client: %w", err)
	}
	return &Client{rest: client}, nil
}

// collection is the path of a kind's objects, in one namespace or in all.
func collection(kind snapshot.Kind, namespace string) string {
	root := "/api"
	if strings.Contains(kind.APIVersion, "/") {
		root = "/apis"
	}
	if namespace == "" || !kind.Namespaced {
		return path.Join(root, kind.APIVersion, kind.Resource)
	}
	return path.Join(root, kind.APIVersion, "namespaces", namespace, kind.Resource)
}

// askJSON sends a request, and decodes its answer into reply.
func askJSON[T any](ctx context.Context, request *rest.Request, reply *T) error {
	result := request.SetHeader("Accept", runtime.ContentTypeJSON).Timeout(RequestTimeout).Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // Its error is the one above.
	return json.Unmarshal(body, reply)
}
