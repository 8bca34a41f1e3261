// Package fakeazure stands in for Azure Resource Manager. Its upgrades really
// surge, cordon and evict, through the Kubernetes API.
package fakeazure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// The stand-in's usual subscription, and the token that it accepts.
const (
	Subscription = "00000000-0000-4000-8000-000000000001"
	Token        = "sandbox-arm-token"
)

// LatestImage is the node image that an image upgrade goes to.
const LatestImage = "AKSUbuntu-2204gen2containerd-202608.06.0"

// Azure answers alike for every subscription.
type Azure struct {
	mu         sync.Mutex
	clusters   []*Cluster
	room       *Room
	operations sync.WaitGroup
}

// Cluster is a managed cluster.
type Cluster struct {
	Group, Name string
	Kube        *kube.Client
	// Versions lists what AKS offers, oldest first.
	Versions []string
	// ControlPlane is the version that it runs. Empty means the last.
	ControlPlane string
	Pools        []*Pool
}

// Pool is an agent pool. Once it is added, read and change it through Azure.With.
type Pool struct {
	upgrader.Pool
	Count                    int
	MaxSurge, MaxUnavailable string
	// DrainTimeout and Reimage stand for the minutes that these take in AKS.
	DrainTimeout, Reimage time.Duration
	// Spot, Quarantine and SickSurge are as in upgrader.Upgrade.
	Spot, Quarantine, SickSurge bool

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
		err = errors.Join(err, c.create(ctx, p))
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

// WithCluster calls fn on a cluster, under the lock.
func (a *Azure) WithCluster(name string, fn func(*Cluster)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	fn(a.cluster(name))
}

// AddPool adds a pool to a cluster, and creates its nodes.
func (a *Azure) AddPool(ctx context.Context, cluster string, p *Pool) (err error) {
	a.WithCluster(cluster, func(c *Cluster) { c.Pools, err = append(c.Pools, p), c.create(ctx, p) })
	return err
}

func (c *Cluster) create(ctx context.Context, p *Pool) (err error) {
	p.cluster, p.State = c, "Succeeded"
	for n := range p.Count {
		err = errors.Join(err, c.Kube.Create(ctx, kube.Nodes, p.Node(n)))
	}
	return err
}

// Upgrade starts an upgrade, as someone in the portal would.
func (a *Azure) Upgrade(cluster, pool, version string) {
	a.With(cluster, pool, func(p *Pool) { a.upgrade(p, version) })
}

// Fail ends the pool's latest operation with that reason.
func (p *Pool) Fail(reason string) {
	p.Failure = reason
	p.become("Failed")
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

func (c *Cluster) busy() bool { return slices.ContainsFunc(c.Pools, (*Pool).busy) }

func (c *Cluster) version() string { return cmp.Or(c.ControlPlane, c.Versions[len(c.Versions)-1]) }

// offered leaves out what would skip a minor version.
func (c *Cluster) offered() []string {
	minor := func(v string) uint { return version.MustParse(v).Minor() }
	later := slices.Clone(c.Versions[slices.Index(c.Versions, c.version())+1:])
	return slices.DeleteFunc(later, func(v string) bool { return minor(v) > minor(c.version())+1 })
}

// offered stops at the control plane's version.
func (p *Pool) offered() []string {
	all := p.cluster.Versions
	return all[slices.Index(all, p.Version)+1 : slices.Index(all, p.cluster.version())+1]
}

// nodes resolves a count or a percentage.
func (p *Pool) nodes(setting string) int {
	n, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(setting)), p.Count, true)
	return n
}

func (p *Pool) become(state string) { p.State, p.etag = state, p.etag+1 }

// upgrade starts an operation. As in AKS, the pool shows the new version from now on.
func (a *Azure) upgrade(p *Pool, version string) {
	ctx, abort := context.WithCancel(context.Background())
	p.Version, p.Failure, p.abort = version, "", abort
	p.become("Upgrading")
	u := upgrader.Upgrade{
		Kube: p.cluster.Kube, Pool: p.Pool, Count: p.Count, DrainTimeout: p.DrainTimeout,
		MaxSurge: p.nodes(cmp.Or(p.MaxSurge, "10%")), MaxUnavailable: p.nodes(p.MaxUnavailable),
		Spot: p.Spot, Quarantine: p.Quarantine, SickSurge: p.SickSurge,
		Reimage: func(ctx context.Context) {
			// Read again and again, so that a scenario can hold a node away and then let it go.
			began := time.Now()
			_ = wait.PollUntilContextCancel(ctx, 20*time.Millisecond, true, func(context.Context) (bool, error) {
				a.mu.Lock()
				defer a.mu.Unlock()
				return time.Since(began) >= p.Reimage, nil
			})
		},
	}
	run := u.Run
	if !p.Spot && u.MaxSurge*(maxPods+1) > a.left().Addresses {
		run = func(context.Context) error {
			return errors.New("VMSS scale-out failed: Code='SubnetIsFull' Message='Subnet snet-aks does not have enough capacity.'")
		}
	}
	a.operations.Go(func() {
		defer abort()
		err := run(ctx)
		a.mu.Lock()
		defer a.mu.Unlock()
		switch {
		case ctx.Err() != nil:
			p.become("Canceled")
		case errors.Is(err, upgrader.ErrNoSurgeLeft):
			p.Failure = err.Error()
			p.become("Canceled")
		case err != nil:
			p.Fail(err.Error())
		default:
			p.become("Succeeded")
		}
	})
}
