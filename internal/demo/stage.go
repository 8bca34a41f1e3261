// Package demo plays scenarios on the sandbox, through the real bot and its real
// clients. The same scenarios are the demo and the end-to-end tests.
package demo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/sluice/sluice/internal/app"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/store"
)

// Options says where a scenario is played. The zero value plays it silently on the
// embedded cluster.
type Options struct {
	// Cluster is a real control plane to play on.
	Cluster *kube.Client
	// DataDir keeps the database afterwards.
	DataDir string
	// Out gets the channel as it happens, and Log the bot's log.
	Out, Log io.Writer
	Colour   bool
	// Serve runs the bot until ctx ends. The default runs it in this process.
	Serve func(ctx context.Context, configFile, dataDir string) error
}

// Stage is a world and a bot, and what a scenario can do to them. A step that
// fails ends the scenario there, as t.Fatal ends a test.
type Stage struct {
	*sandbox.World
	// Config is written out each time that the bot starts.
	Config config.Config
	Options

	ctx     context.Context
	stopBot func() error
	screen  *screen
}

// failure carries a failed step out of the scenario.
type failure struct{ error }

// Play builds a world, plays the scenario in it, and checks what must hold after
// every scenario.
func Play(ctx context.Context, scenario Scenario, o Options) (err error) {
	// A real bot's changes must never be restored against the sandbox.
	if _, err := os.Stat(filepath.Join(o.DataDir, store.FileName)); o.DataDir != "" && err == nil {
		return fmt.Errorf("%s already holds a database; give the demo a new directory", o.DataDir)
	}
	dir, err := os.MkdirTemp("", "sluice-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	world, err := sandbox.Start(ctx, dir, o.Cluster)
	if err != nil {
		return err
	}
	defer world.Close()
	o.DataDir, o.Out, o.Log = cmp.Or(o.DataDir, filepath.Join(dir, "data")), cmp.Or(o.Out, io.Discard), cmp.Or(o.Log, io.Discard)
	s := &Stage{World: world, Options: o, Config: configFor(world), ctx: ctx, screen: newScreen(world.Slack, o)}
	if s.Serve == nil {
		s.Serve = s.serveHere
	}
	defer func() {
		cause := recover()
		if failed, ok := cause.(failure); ok {
			err = failed.error
		} else if cause != nil {
			panic(cause)
		}
		if s.stopBot != nil {
			err = errors.Join(err, s.stopBot())
		}
	}()
	s.Say(scenario.Story)
	scenario.Setup(s)
	s.StartBot()
	scenario.Play(s)
	s.Sound()
	return nil
}

// configFor names only the sandbox's own files and ports, so no real kubeconfig,
// token or credential is ever read.
func configFor(w *sandbox.World) config.Config {
	secret := func(name string) config.Secret { return config.Secret{File: filepath.Join(w.Dir, name)} }
	return config.Config{
		Slack: config.Slack{Channel: sandbox.Channel, APIURL: w.SlackServer.URL + "/api/", BotToken: secret("slack-bot"), AppToken: secret("slack-app")},
		Azure: config.Azure{
			Credential: config.BearerToken, Secret: secret("azure"), Endpoint: w.AzureServer.URL,
			Poll: config.Duration{Duration: 150 * time.Millisecond},
		},
		Audit: config.Audit{Readers: []string{sandbox.Manager}},
		Clusters: []config.Cluster{{
			Name: sandbox.Cluster, Subscription: fakeazure.Subscription, ResourceGroup: sandbox.Group,
			Kubernetes: config.Kubernetes{Kubeconfig: w.Kubeconfig},
			Approvals:  config.Approvals{Requesters: []string{sandbox.OnCall}, Approvers: []string{sandbox.Approver, sandbox.Approvers}},
			Upgrade:    config.Upgrade{Patience: config.Duration{Duration: 3 * time.Second}},
		}},
	}
}

func (s *Stage) serveHere(ctx context.Context, configFile, dataDir string) error {
	cfg, err := config.Load(configFile)
	if err != nil {
		return err
	}
	transport := sandbox.Loopback()
	defer transport.CloseIdleConnections()
	return app.Serve(ctx, app.Options{Config: cfg, DataDir: dataDir, Log: slog.New(slog.NewJSONHandler(s.Log, nil)), Transport: transport})
}

// AddCluster puts another cluster into the world and the configuration, with the
// first one's rules and a channel of its own.
func (s *Stage) AddCluster(c *fakeazure.Cluster) *sandbox.Site {
	c.Group = sandbox.Group
	site, err := s.Add(s.ctx, c)
	s.Must(err)
	settings := s.Config.Clusters[0]
	settings.Name, settings.Channel = c.Name, sandbox.SpareChannel(len(s.Config.Clusters))
	settings.Kubernetes = config.Kubernetes{Kubeconfig: site.Kubeconfig}
	s.Config.Clusters = append(s.Config.Clusters, settings)
	return site
}

// ConfigFile writes the configuration out, and returns its path.
func (s *Stage) ConfigFile() string {
	file := filepath.Join(s.Dir, "sluice.json")
	settings, err := json.Marshal(s.Config)
	s.Must(err)
	s.Must(os.WriteFile(file, settings, 0o600))
	return file
}

// StartBot starts the bot and waits until it is connected to Slack.
func (s *Stage) StartBot() {
	ended := s.launchBot()
	s.Until("the bot connects", func() bool { return s.Slack.Connected() || len(ended) > 0 })
	s.Expect(len(ended) == 0, "the bot did not start")
}

// launchBot starts the bot, and does not wait for it to reach Slack.
func (s *Stage) launchBot() chan error {
	ctx, cancel := context.WithCancel(s.ctx)
	file, ended := s.ConfigFile(), make(chan error, 1)
	go func() { ended <- s.Serve(ctx, file, s.DataDir) }()
	s.stopBot = func() error { cancel(); return <-ended }
	return ended
}

// StopBot ends the bot. It gets no chance to restore anything.
func (s *Stage) StopBot() {
	stop := s.stopBot
	s.stopBot = nil
	s.Must(stop())
	s.Slack.Disconnect()
}

// Context ends when the scenario is interrupted.
func (s *Stage) Context() context.Context { return s.ctx }

// Must ends the scenario if err is not nil.
func (s *Stage) Must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

// Expect ends the scenario unless ok.
func (s *Stage) Expect(ok bool, format string, args ...any) {
	if !ok {
		s.Must(fmt.Errorf(format, args...))
	}
}

// Until waits for something to come true. Its limit only keeps a broken scenario
// from hanging, and is far above what any step needs.
func (s *Stage) Until(what string, holds func() bool) {
	deadline := time.Now().Add(90 * time.Second)
	for pause := time.Millisecond; ; time.Sleep(pause) {
		done := holds()
		if s.screen.refresh(); done {
			return
		}
		s.Must(s.ctx.Err())
		pause = min(pause+time.Millisecond, 20*time.Millisecond)
		s.Expect(time.Now().Before(deadline), "gave up waiting until %s", what)
	}
}

// Say adds a line of narration.
func (s *Stage) Say(line string) { s.screen.narrate(line) }
