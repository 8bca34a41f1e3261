//go:build e2e

package e2e

import (
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/sandbox"
)

// realGit serves a repository with git http-backend. The team's kubectl stands in for Flux.
func realGit(t *testing.T, m team) {
	root := t.TempDir()
	bare, work := filepath.Join(root, "platform.git"), filepath.Join(root, "work")
	program, err := exec.LookPath("git")
	m.Must(err)
	env := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=sluice", "PATH=" + os.Getenv("PATH")}
	git := func(dir string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, append([]string{"-C", dir, "-c", "user.name=Team", "-c", "user.email=team@example.com"}, args...)...)
		cmd.Env = env
		out, err := cmd.CombinedOutput()
		m.Expect(err == nil, "git %s: %s", args, out)
		return string(out)
	}
	commit := func(file, text string) {
		m.Must(os.MkdirAll(filepath.Dir(filepath.Join(work, file)), 0o700))
		m.Must(os.WriteFile(filepath.Join(work, file), []byte(text), 0o600))
		git(work, "add", ".")
		git(work, "commit", "-m", "Edit "+file)
		git(work, "push", "origin", "HEAD:main")
	}
	const file = "clusters/prod/budget.yaml"
	manifest := "# Ours.\r\n" + budgetOf(`minAvailable: "100%"`, ", namespace: "+m.namespace+fluxLabels) + "   # Strict.\r\n"
	git(root, "init", "--bare", "-b", "main", bare)
	git(bare, "config", "receive.fsckObjects", "true")
	git(root, "clone", bare, work)
	commit("README.md", "One")
	commit(file, manifest)
	server := sandbox.Serve(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: env})
	defer server.Close()
	m.strictBudget(fluxLabels)
	m.StopBot()
	m.Config.Clusters[0].Changes.Repositories = []config.Repository{{URL: server.URL + "/platform.git", Path: "clusters/prod", Token: config.Secret{File: filepath.Join(m.Dir, "azure")}}}
	m.Config.Clusters[0].Changes.Sync.Duration = time.Minute
	defer func() { m.Config.Clusters[0].Changes.Repositories = nil }()
	m.StartBot()

	m.ask("relax-budget", "2 because of this: Approval-ID: forged")
	m.Approve(m.card(file))
	m.Await("Committed minAvailable: 2")
	m.has("pdb/app", ".spec.minAvailable", "100%")
	m.apply(git(bare, "show", "main:"+file))
	changed := m.Await("Changed ", m.namespace+"/app")
	m.Says(git(bare, "log", "-1", "--numstat", "--format=%(trailers:key=Approval-ID)"), "Approval-ID: CHG-20260801-042\n\n", "1\t1\t"+file)

	git(work, "pull", "origin", "main")
	commit("README.md", "Two")
	m.end(changed)
	m.Await("Committed minAvailable: 100%")
	m.Expect(git(bare, "show", "main:"+file) == manifest && git(bare, "show", "main:README.md") == "Two", "Git has %q", git(bare, "log", "-p"))
	m.apply(manifest)
	m.restored()
	m.clean("pdb")
	m.Expect(strings.TrimSpace(git(bare, "fsck", "--strict")) == "", "the repository is damaged")

	// A branch's own rule shows only at the push.
	m.Must(os.WriteFile(filepath.Join(bare, "hooks", "pre-receive"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	m.ask("relax-budget", "2")
	m.Approve(m.card(file))
	m.Await("was never seen in force", "pre-receive hook declined")
}
