// Package fakeazure stands in for Azure Resource Manager. Its upgrades really
// surge, cordon and evict, through the Kubernetes API.
package fakeazure

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// The stand-in's one subscription and the token that it accepts.
const (
	Subscription = "00000000-0000-4000-8000-000000000001"
	Token        = "sandbox-arm-token"
)

// Azure is one subscription.
type Azure struct {
	mu         sync.Mutex
	clusters   []*Cluster
	operations sync.WaitGroup
}

// Cluster is a managed cluster.
type Cluster struct {
	Group, Name string
	Kube        *kube.Client
	// Versions lists what AKS offers, oldest first. The control plane runs the last.
	Versions []string
	Pools    []*Pool
}

// Pool is an agent pool. Once it is added, read and change it through Azure.With.
type Pool struct {
	upgrader.Pool
	Count                    int
	MaxSurge, MaxUnavailable string
	// DrainTimeout and Reimage stand for the minutes that these take in AKS.
	DrainTimeout, Reimage time.Duration

	State, Failure string
	// Puts counts the PUTs that were accepted.
	Puts int

	cluster *Cluster
	etag    int
	abort   context.CancelFunc
}

// Add registers a cluster, and creates its pools' nodes.
func (a *Azure) Add(ctx context.Context, c *Cluster) (err error) {
	for _, p := range c.Pools {
		p.cluster, p.State = c, "Succeeded"
		for n := range p.Count {
			err = errors.Join(err, c.Kube.Create(ctx, kube.Nodes, p.Node(n)))
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clusters = append(a.clusters, c)
	return err
}

// With calls fn on a pool, under the lock.
func (a *Azure) With(cluster, pool string, fn func(*Pool)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fn(a.cluster(cluster).pool(pool))
}

// Upgrade starts an upgrade, as someone in the portal would.
func (a *Azure) Upgrade(cluster, pool, version string) {
	a.With(cluster, pool, func(p *Pool) { a.upgrade(p, version) })
}

// Close stops every operation.
func (a *Azure) Close() {
	a.mu.Lock()
	for _, c := range a.clusters {
		for _, p := range c.Pools {
			if p.abort != nil {
				p.abort()
			}
		}
	}
	a.mu.Unlock()
	a.operations.Wait()
}

func (a *Azure) cluster(name string) *Cluster {
	if i := slices.IndexFunc(a.clusters, func(c *Cluster) bool { return strings.EqualFold(c.Name, name) }); i >= 0 {
		return a.clusters[i]
	}
	return nil
}

func (c *Cluster) pool(name string) *Pool {
	if i := slices.IndexFunc(c.Pools, func(p *Pool) bool { return strings.EqualFold(p.Name, name) }); i >= 0 {
		return c.Pools[i]
	}
	return nil
}

func (p *Pool) busy() bool {
	return !slices.Contains([]string{"Succeeded", "Failed", "Canceled"}, p.State)
}

func (p *Pool) offered() []string {
	return p.cluster.Versions[slices.Index(p.cluster.Versions, p.Version)+1:]
}

func (p *Pool) become(state string) { p.State, p.etag = state, p.etag+1 }

// upgrade starts an operation. As in AKS, the pool shows the new version from now on.
func (a *Azure) upgrade(p *Pool, version string) {
	ctx, abort := context.WithCancel(context.Background())
	p.Version, p.Failure, p.abort = version, "", abort
	p.become("Upgrading")
	nodes := func(setting string) int {
		n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(setting)), p.Count, true)
		return n
	}
	u := upgrader.Upgrade{
		Kube: p.cluster.Kube, Pool: p.Pool, Count: p.Count, DrainTimeout: p.DrainTimeout,
		MaxSurge: nodes(p.MaxSurge), MaxUnavailable: nodes(p.MaxUnavailable),
		Reimage: func(ctx context.Context) {
			a.mu.Lock()
			done := time.After(p.Reimage)
			a.mu.Unlock()
			select {
			case <-done:
			case <-ctx.Done():
			}
		},
	}
	a.operations.Go(func() {
		defer abort()
		err := u.Run(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			p.become("Canceled")
		case err != nil:
			p.Failure = err.Error()
			p.become("Failed")
		default:
			p.become("Succeeded")
		}
	})
}
