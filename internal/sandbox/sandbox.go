// Package sandbox puts the stand-ins together into a world for Sluice to run in.
// They speak wire protocols and import no product package, so the code that ships
// is the code that is tested.
package sandbox

import (
	"context"
	"errors"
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

// World is Slack, Azure and one cluster with one pool of three nodes.
type World struct {
	Slack *fakeslack.Workspace
	Azure *fakeazure.Azure
	Kube  *kube.Client
	// KubeServer is nil when the cluster is a real control plane.
	SlackServer, AzureServer, KubeServer *Server
	// Dir holds the files named kubeconfig, slack-bot, slack-app and azure.
	Dir string

	stop    context.CancelFunc
	kubelet sync.WaitGroup
}

// Start builds the world on a cluster, or on an embedded one if that is nil.
func Start(ctx context.Context, dir string, cluster *kube.Client) (*World, error) {
	w := &World{Slack: workspace(), Azure: &fakeazure.Azure{}, Kube: cluster, Dir: dir}
	w.SlackServer, w.AzureServer = Serve(w.Slack), Serve(w.Azure)
	w.Slack.URL = w.SlackServer.URL
	if cluster == nil {
		w.KubeServer = Serve(embedded.New())
		w.Kube = &kube.Client{URL: w.KubeServer.URL, HTTP: &http.Client{Transport: Loopback()}}
	}
	ctx, w.stop = context.WithCancel(ctx)
	w.kubelet.Go(func() { kubelet.Run(ctx, w.Kube, podStartup) })

	err := w.Azure.Add(ctx, &fakeazure.Cluster{
		Group: Group, Name: Cluster, Kube: w.Kube, Versions: []string{From, To}, Pools: []*fakeazure.Pool{NewPool(Pool, "user", 3)},
	})
	for name, content := range map[string]string{
		"kubeconfig": string(w.Kube.Kubeconfig()), "slack-bot": fakeslack.BotToken, "slack-app": fakeslack.AppToken, "azure": fakeazure.Token,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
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

func workspace() *fakeslack.Workspace {
	w := fakeslack.New(Channel)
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
	w.stop()
	w.kubelet.Wait()
	w.Slack.Disconnect()
	for _, s := range []*Server{w.SlackServer, w.AzureServer, w.KubeServer} {
		if s != nil {
			s.Close()
		}
	}
}
