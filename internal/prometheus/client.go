// Package prometheus is Sluice's client for a Prometheus server.
package prometheus

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/transport"

	"github.com/sluice/sluice/internal/config"
)

const queryTimeout = 30 * time.Second

// Client runs queries.
type Client struct {
	api v1.API
}

// New returns a client, or nil if no server is configured. It makes no request.
func New(cfg config.Prometheus, base http.RoundTripper) (*Client, error) {
	if cfg.URL == "" {
		return nil, nil
	}
	if cfg.Token != (config.Secret{}) {
		token, err := cfg.Token.Read()
		if err != nil {
			return nil, err
		}
		base = transport.NewBearerAuthRoundTripper(token, base)
	}
	client, err := api.NewClient(api.Config{Address: cfg.URL, RoundTripper: base})
	if err != nil {
		return nil, err
	}
	return &Client{api: v1.NewAPI(client)}, nil
}

// Sample is one series at one instant.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Query evaluates PromQL at an instant.
func (c *Client) Query(ctx context.Context, promQL string, at time.Time) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	result, _, _, err := c.api.Query(ctx, promQL, at)
	if err != nil {
		return nil, fmt.Errorf("query Prometheus: %w", err)
	}
	switch result := result.(type) {
	case *model.Scalar:
		return []Sample{{Value: float64(result.Value)}}, nil
	case model.Vector:
		samples := make([]Sample, len(result))
		for i, s := range result {
			samples[i] = Sample{Labels: map[string]string{}, Value: float64(s.Value)}
			for name, value := range s.Metric {
				samples[i].Labels[string(name)] = string(value)
			}
		}
		return samples, nil
	}
	return nil, fmt.Errorf("the query gives a %s; write one that gives an instant vector", result.Type())
}
