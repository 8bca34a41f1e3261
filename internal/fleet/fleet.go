// Package fleet pairs each configured cluster with its clients.
package fleet

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prometheus"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
	"github.com/sluice/sluice/internal/work"
)

// Fleet is every cluster, in the order of the configuration.
type Fleet []*Site

// Site is one cluster: its settings and the ways to reach it.
type Site struct {
	*config.Cluster
	Kube  *cluster.Client
	Azure *aks.Client
	// Metrics is nil if the cluster has no Prometheus configured.
	Metrics *prometheus.Client

	mu    sync.Mutex
	watch *cluster.Watch
}

// Connect builds the clients of every cluster. It makes no request, so a cluster
// that is down does not keep Sluice from starting.
func Connect(cfg *config.Config, transport http.RoundTripper) (Fleet, error) {
	account, err := aks.SignIn(cfg.Azure, transport)
	if err != nil {
		return nil, err
	}
	var f Fleet
	for i := range cfg.Clusters {
		site := &Site{Cluster: &cfg.Clusters[i]}
		if site.Azure, err = account.Cluster(site.Cluster); err != nil {
			return nil, fmt.Errorf("clusters[%d]: %w", i, err)
		}
		if site.Kube, err = site.connect(); err != nil {
			return nil, fmt.Errorf("clusters[%d].kubernetes: %w", i, err)
		}
		if site.Metrics, err = prometheus.New(site.Prometheus, transport); err != nil {
			return nil, fmt.Errorf("clusters[%d].prometheus: %w", i, err)
		}
		f = append(f, site)
	}
	return f, nil
}

func (s *Site) connect() (*cluster.Client, error) {
	if !s.Kubernetes.Entra {
		return cluster.Connect(s.Kubernetes)
	}
	server, err := s.Azure.APIServer()
	if err != nil {
		return nil, err
	}
	return cluster.New(server)
}

// AtBaseline refuses unless each of the cluster's signals is within its bounds. A
// signal that cannot be read is a fault, which may pass. With no signals it is nil.
func (s *Site) AtBaseline(ctx context.Context) error {
	var unread error
	for _, r := range s.Metrics.Read(ctx, s.Prometheus, nil) {
		if r.Breach != "" {
			return model.Refuse("%s", r.Breach)
		}
		unread = cmp.Or(unread, r.Err)
	}
	return unread
}

// Names lists the clusters.
func (f Fleet) Names() []string {
	names := make([]string, len(f))
	for i, site := range f {
		names[i] = site.Name
	}
	return names
}

// Site finds a cluster by name, or refuses with the nearest match.
func (f Fleet) Site(typed string) (*Site, error) {
	name, err := suggest.Pick("cluster", typed, f.Names())
	for _, site := range f {
		if site.Name == name {
			return site, nil
		}
	}
	return nil, err
}

// Follow turns the cluster's watch on or off. It is on while a run is open.
func (s *Site) Follow(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case on && s.watch == nil:
		s.watch = s.Kube.Watch()
	case !on && s.watch != nil:
		s.watch.Close()
		s.watch = nil
	}
}

// Watching reports whether Snapshot is served from the watch, and so costs no request.
func (s *Site) Watching() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.watch != nil
}

// Snapshot returns the cluster: from the watch while that is on, else freshly read.
func (s *Site) Snapshot(ctx context.Context) (*snapshot.Snapshot, error) {
	s.mu.Lock()
	watch := s.watch
	s.mu.Unlock()
	if watch == nil {
		return s.Kube.Read(ctx)
	}
	// A watch answers only once it has listed, which a hung server drags out for a minute.
	var snap *snapshot.Snapshot
	done := make(chan error, 1)
	go func() {
		done <- work.Safely(func() (err error) {
			snap, err = watch.Snapshot()
			return err
		})
	}()
	select {
	case err := <-done:
		return snap, err
	case <-ctx.Done():
		return nil, fmt.Errorf("%s has not answered: %w", s.Name, ctx.Err())
	}
}
