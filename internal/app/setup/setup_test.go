package setup_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/app/setup"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/view"
)

// grants is what the stand-ins say that Sluice has. The real API server's answers are tested in e2e.
type grants struct {
	scopes, azure string
	// denied holds texts that get an access review denied.
	denied []string
}

func role(t *testing.T, name string) string {
	text, err := os.ReadFile("../../../deploy/azure/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (g *grants) install(s *demo.Stage) {
	s.SlackServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("X-OAuth-Scopes", g.scopes)
		next.ServeHTTP(w, r)
	})
	s.AzureServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/providers/Microsoft.Authorization/permissions") {
			next.ServeHTTP(w, r)
			return
		}
		fmt.Fprintf(w, `{"value":[%s]}`, g.azure)
	})
	s.KubeServer.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/apis":
			fmt.Fprint(w, `{"groups":[{"name":"apps"},{"name":"policy"}]}`)
		case strings.HasSuffix(r.URL.Path, "/selfsubjectaccessreviews"):
			review, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, `{"status":{"allowed":%t}}`, !slices.ContainsFunc(g.denied, func(text string) bool { return bytes.Contains(review, []byte(text)) }))
		case r.URL.Query().Has("dryRun"):
			w.WriteHeader(http.StatusUnprocessableEntity)
			fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","code":422,"reason":"Invalid","message":"Sluice may change only replicas"}`)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// check runs setup check on a sound installation, after spoil has been at it.
func check(t *testing.T, spoil func(*demo.Stage, *grants)) (report setup.Report, text string) {
	t.Helper()
	g := &grants{
		scopes: "commands,chat:write,files:write,im:write,users:read,usergroups:read", azure: role(t, "reader") + "," + role(t, "upgrader"),
		denied: []string{`"secrets"`, `"delete"`, `"verb":"patch","resource":"nodes"`},
	}
	demotest.Play(t, func(s *demo.Stage) {
		s.DeployOrders("2")
		sound, err := config.Load(s.ConfigFile())
		s.Must(err)
		g.install(s)
		spoil(s, g)
		cfg, err := config.Load(s.ConfigFile())
		s.Must(err)
		report = setup.Check(t.Context(), cfg, sandbox.Loopback())
		s.Expect(s.Pool().Puts == 0 && s.Budget().Generation == 1, "setup check changed something")

		s.Config = *sound
		s.KubeServer.Break(nil)
	}, func(*demo.Stage) {})
	var out strings.Builder
	if err := (view.Terminal{}).Write(&out, report.View()); err != nil {
		t.Fatal(err)
	}
	return report, out.String()
}

func changeSystem(t *testing.T, status int) func(*demo.Stage, *grants) {
	return func(s *demo.Stage, _ *grants) {
		server := sandbox.Serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "approved: none", status) }))
		t.Cleanup(server.Close)
		s.Config.Clusters[0].Approvals.Verify = config.Verify{URL: server.URL + "/{id}", Match: "approved"}
	}
}

func TestEachFaultIsNamedWithItsFix(t *testing.T) {
	for name, c := range map[string]struct {
		spoil            func(*demo.Stage, *grants)
		failed, warnings int
		says             []string
	}{
		"none, with the shipped roles": {func(*demo.Stage, *grants) {}, 0, 0, []string{"has what it needs", "U0ONCALL is On-call", "Posted a line in C0UPGRADES"}},
		"two scopes": {func(_ *demo.Stage, g *grants) { g.scopes = "commands, chat:write, users:read, im:write" },
			2, 0, []string{"lacks files:write", "lacks usergroups:read", "reinstall", "not ready"}},
		"swapped tokens": {func(s *demo.Stage, _ *grants) {
			s.Config.Slack.BotToken, s.Config.Slack.AppToken = s.Config.Slack.AppToken, s.Config.Slack.BotToken
		}, 2, 0, []string{"xoxb-", "xapp-", "can read 1 pool"}},
		"the channel and the people": {func(s *demo.Stage, _ *grants) {
			s.Config.Slack.Channel, s.Config.Audit.Readers = "C0ELSEWHERE", []string{sandbox.Guest, "U0NOBODY", "S0NOGROUP"}
		}, 3, 1, []string{"/invite", "Cannot find U0NOBODY", "user group S0NOGROUP", "is a guest"}},
		"no upgrader role": {func(_ *demo.Stage, g *grants) { g.azure = role(t, "reader") },
			4, 0, []string{"agentPools/write", "abort/action", "subnets/join", "upgrader.json", "/managedClusters/" + sandbox.Cluster}},
		"a wide role with a hole": {func(_ *demo.Stage, g *grants) {
			g.azure = `{"actions":["microsoft.containerservice/*"],"notActions":["*/action"]},{"actions":["*/abort/action","Microsoft.Network/*"]}`
		}, 1, 0, []string{"lacks Microsoft.ContainerService/managedClusters/agentPools/upgradeNodeImageVersion/action"}},
		"a read-only cluster needs no write": {func(s *demo.Stage, g *grants) {
			s.Config.Clusters[0].Approvals, g.azure, g.denied = config.Approvals{}, role(t, "reader"), append(g.denied, `"patch"`)
		}, 0, 0, []string{"Read-only"}},
		"RBAC": {func(_ *demo.Stage, g *grants) { g.denied = append(g.denied, `"poddisruptionbudgets"`, `"/metrics"`) },
			2, 1, []string{"list/watch poddisruptionbudgets.policy", "get/patch poddisruptionbudgets.policy", "get /metrics", "rbac.users"}},
		"a cluster that is down": {func(s *demo.Stage, _ *grants) {
			down := sandbox.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { sandbox.Down(w, r, nil) }))
			t.Cleanup(down.Close)
			elsewhere := *s.Kube
			elsewhere.URL = down.URL
			s.Config.Clusters[0].Kubernetes.Kubeconfig, s.Config.Clusters[0].Prometheus.URL = filepath.Join(s.Dir, "down"), down.URL
			s.Must(os.WriteFile(filepath.Join(s.Dir, "down"), elsewhere.Kubeconfig(), 0o600))
		}, 2, 0, []string{"API server can be reached", "prometheus.url"}},
		"Git": {func(s *demo.Stage, _ *grants) {
			host := sandbox.Serve(fakegit.New(map[string]string{"prod/budget.yaml": "kind: PodDisruptionBudget"}))
			t.Cleanup(host.Close)
			repository := func(branch, path, token string) config.Repository {
				s.Must(os.WriteFile(filepath.Join(s.Dir, token), []byte(token), 0o600))
				return config.Repository{URL: host.URL + "/fleet.git", Branch: branch, Path: path, Token: config.Secret{File: filepath.Join(s.Dir, token)}}
			}
			s.Config.Clusters[0].Changes.Repositories = []config.Repository{
				repository("main", "prod", fakegit.Token), repository("main", "prod", fakegit.ReadOnlyToken),
				repository("trunk", "prod", fakegit.Token), repository("main", "prdo", fakegit.Token),
			}
		}, 3, 0, []string{"the token may push", "does not accept Sluice's token", "no branch trunk", "read prdo"}},
		"a sound change system":          {changeSystem(t, http.StatusNotFound), 0, 0, []string{"turns down a made-up ID"}},
		"a change system that says yes":  {changeSystem(t, http.StatusOK), 1, 0, []string{"would pass for an approved one"}},
		"a change system that is closed": {changeSystem(t, http.StatusUnauthorized), 1, 0, []string{"answered 401", "approvals.verify"}},
		"a signal out of bounds": {func(s *demo.Stage, _ *grants) {
			_, server := s.Gauge("errors", 5)
			s.Config.Clusters[0].Prometheus = config.Prometheus{URL: server.URL, Signals: []config.Signal{
				{Name: "calm", Query: "errors", Max: new(9.0)}, {Name: "loud", Query: "errors", Max: new(1.0)},
			}}
		}, 0, 1, []string{"calm is within its bounds", "loud is 5"}},
		"one cluster's missing file": {func(s *demo.Stage, _ *grants) {
			other := s.Config.Clusters[0]
			other.Name, other.Kubernetes.Kubeconfig = "other", filepath.Join(s.Dir, "missing")
			s.Config.Clusters = append(s.Config.Clusters, other)
		}, 1, 0, []string{"Cannot connect: kubernetes:", "can forecast an upgrade"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			report, text := check(t, c.spoil)
			if report.Count(setup.Failed) != c.failed || report.Count(setup.Warning) != c.warnings || strings.Count(text, "Fix: ") != c.failed+c.warnings {
				t.Errorf("want %d failures and %d warnings, each with a fix:\n%s", c.failed, c.warnings, text)
			}
			for _, phrase := range c.says {
				if !strings.Contains(text, phrase) {
					t.Errorf("no %q in:\n%s", phrase, text)
				}
			}
			if strings.Contains(text, fakeslack.BotToken) || strings.Contains(text, fakeslack.AppToken) {
				t.Errorf("a token was printed:\n%s", text)
			}
		})
	}
}
