// Package prometheus is Sluice's client for a Prometheus server.
package prometheus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	v1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/transport"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/prose"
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
	web := &http.Client{Transport: base}
	if cfg.Token != (config.Secret{}) {
		if _, err := cfg.Token.Read(); err != nil {
			return nil, err
		}
		web.Transport = bearer{cfg.Token, base}
		// The token would go along, to whichever server that is.
		web.CheckRedirect = func(*http.Request, []*http.Request) error {
			return errors.New("the server redirects here; check prometheus.url and its token")
		}
	}
	client, err := api.NewClient(api.Config{Address: cfg.URL, Client: web})
	if err != nil {
		return nil, err
	}
	return &Client{api: v1.NewAPI(client)}, nil
}

// bearer reads its token for each request, so that it can be rotated.
type bearer struct {
	token config.Secret
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	token, err := b.token.Read()
	if err != nil {
		return nil, err
	}
	return transport.NewBearerAuthRoundTripper(token, b.next).RoundTrip(r)
}

// Sample is one series at one instant.
type Sample struct {
	Labels map[string]string
	Value  float64
}

// Query evaluates PromQL at an instant. A partial answer gives both samples and an error.
func (c *Client) Query(ctx context.Context, promQL string, at time.Time) ([]Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	result, warnings, _, err := c.api.Query(ctx, promQL, at)
	if err != nil {
		return nil, explain(err)
	}
	samples, err := samplesOf(result)
	return samples, cmp.Or(err, whole(warnings))
}

func samplesOf(result model.Value) ([]Sample, error) {
	switch result := result.(type) {
	case nil:
		return nil, errors.New("the answer holds no result; check that prometheus.url is the root of a query API")
	case *model.Scalar:
		return []Sample{{Value: float64(result.Value)}}, nil
	case model.Vector:
		samples := make([]Sample, len(result))
		for i, s := range result {
			if s.Histogram != nil {
				return nil, errors.New("the query gives a histogram; make a number of it, as with histogram_quantile")
			}
			samples[i] = Sample{Labels: map[string]string{}, Value: float64(s.Value)}
			for name, value := range s.Metric {
				samples[i].Labels[string(name)] = string(value)
			}
		}
		return samples, nil
	}
	return nil, fmt.Errorf("the query gives a %s; write one that gives an instant vector", result.Type())
}

// whole fails if the server warns of anything but the query's own form. With a store
// down, Thanos and remote read answer from the rest, and only warn.
func whole(warnings v1.Warnings) error {
	for _, warning := range warnings {
		if !strings.HasPrefix(warning, "PromQL ") {
			return fmt.Errorf("the answer may lack some series: %s", prose.Clip(warning, 200))
		}
	}
	return nil
}

// explain adds the body of a server's error, where alone it says that a query timed out.
func explain(err error) error {
	if said, ok := errors.AsType[*v1.Error](err); ok && said.Type == v1.ErrServer && said.Detail != "" {
		return fmt.Errorf("query Prometheus: %w: %s", err, prose.Clip(strings.Join(strings.Fields(said.Detail), " "), 200))
	}
	return fmt.Errorf("query Prometheus: %w", err)
}
