// Package sandbox puts the stand-ins together into a world for Sluice to run in.
// They speak wire protocols and import no product package, so the code that ships
// is the code that is tested.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/sandbox/embedded"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
)

// The cluster of the reference incident.
const (
	Group   = "rg-platform-prod"
	Cluster = "aks-prod-weu"
	Pool    = "userpool01"
	From    = "1.33.4"
	To      = "1.34.1"
	Channel = "C0UPGRADES"
)

// The people, who go by their roles, and the approvers' user group.
const (
	OnCall         = "U0ONCALL"
	Approver       = "U0APPROVER"
	SecondApprover = "U0APPROVER2"
	Manager        = "U0MANAGER"
	// Bystander is a member on no list. Guest and External are on the approvers'.
	Bystander = "U0BYSTANDER"
	Guest     = "U0GUEST1"
	External  = "U0EXTERNAL"
	Approvers = "S0APPROVERS"
)

// podStartup is long enough for a budget to refuse an eviction meanwhile.
const podStartup = 200 * time.Millisecond

// World is Slack, Azure and the clusters.
type World struct {
	Slack *fakeslack.Workspace
	Azure *fakeazure.Azure
	// Site is the cluster of the reference incident.
	*Site
	SlackServer, AzureServer *Server
	// Dir holds the files named slack-bot, slack-app and azure.
	Dir string

	sites []*Site
}

// Site is one cluster in the world.
type Site struct {
	Kube *kube.Client
	// KubeServer is nil when the cluster is a real control plane.
	KubeServer *Server
	// Kubeconfig is the path of a file that reaches it.
	Kubeconfig string

	stopKubelet func()
}

// Start builds the world, with one pool of three nodes on a cluster. If that is nil
// it is an embedded one.
func Start(ctx context.Context, dir string, cluster *kube.Client) (w *World, err error) {
	w = &World{Slack: workspace(), Azure: &fakeazure.Azure{}, Dir: dir}
	w.SlackServer, w.AzureServer = Serve(w.Slack), Serve(w.Azure)
	w.Slack.URL = w.SlackServer.URL
	w.Site, err = w.Add(ctx, &fakeazure.Cluster{
		Group: Group, Name: Cluster, Kube: cluster, Versions: []string{From, To}, Pools: []*fakeazure.Pool{NewPool(Pool, "user", 3)},
	})
	for name, token := range map[string]string{"slack-bot": fakeslack.BotToken, "slack-app": fakeslack.AppToken, "azure": fakeazure.Token} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(token), 0o600))
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	w.StartKubelet(ctx)
	return w, nil
}

// Add registers a cluster with Azure, on an embedded API server if it has no other.
// Its pods do not start until its kubelet does.
func (w *World) Add(ctx context.Context, c *fakeazure.Cluster) (*Site, error) {
	site := &Site{Kubeconfig: filepath.Join(w.Dir, c.Name+".kubeconfig"), stopKubelet: func() {}}
	if c.Kube == nil {
		site.KubeServer = Serve(embedded.New())
		c.Kube = &kube.Client{URL: site.KubeServer.URL, HTTP: &http.Client{Transport: Loopback()}}
	}
	site.Kube, w.sites = c.Kube, append(w.sites, site)
	return site, errors.Join(w.Azure.Add(ctx, c), os.WriteFile(site.Kubeconfig, c.Kube.Kubeconfig(), 0o600))
}

// StartKubelet has the cluster's pods start and stop, until the world is closed.
func (s *Site) StartKubelet(ctx context.Context) {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { kubelet.Run(ctx, s.Kube, podStartup) })
	s.stopKubelet = func() { stop(); running.Wait() }
}

// NewPool returns a pool on the old version, across three zones, with one surge node.
func NewPool(name, mode string, count int) *fakeazure.Pool {
	return &fakeazure.Pool{
		Pool: upgrader.Pool{
			Name: name, Mode: mode, Version: From, Image: "AKSUbuntu-2204gen2containerd-202607.09.0",
			Zones: []string{"westeurope-1", "westeurope-2", "westeurope-3"},
		},
		Count: count, MaxSurge: "1", DrainTimeout: 30 * time.Minute, Reimage: 400 * time.Millisecond,
	}
}

const spareChannels = 50

// SpareChannel is one of the other channels that the bot is in, for further clusters.
func SpareChannel(n int) string { return fmt.Sprintf("C0SPARE%02d", n%spareChannels) }

func workspace() *fakeslack.Workspace {
	channels := []string{Channel}
	for n := range spareChannels {
		channels = append(channels, SpareChannel(n))
	}
	w := fakeslack.New(channels...)
	for id, name := range map[string]string{OnCall: "On-call", Approver: "Approver", SecondApprover: "Second approver", Manager: "Manager", Bystander: "Bystander"} {
		w.SetUser(fakeslack.User{ID: id, Team: fakeslack.Team, Name: name, TZ: "Europe/Amsterdam"})
	}
	w.SetUser(fakeslack.User{ID: Guest, Team: fakeslack.Team, Name: "Guest", Guest: true})
	w.SetUser(fakeslack.User{ID: External, Team: "T0ELSEWHERE", Name: "External"})
	// On-call is an approver too, so only the two-person rule stops self-approval.
	w.SetGroup(Approvers, OnCall, SecondApprover, Guest, External)
	return w
}

// Close stops everything but a real control plane.
func (w *World) Close() {
	w.Azure.Close()
	w.Slack.Disconnect()
	w.SlackServer.Close()
	w.AzureServer.Close()
	for _, site := range w.sites {
		if site.stopKubelet(); site.KubeServer != nil {
			site.KubeServer.Close()
		}
	}
}
