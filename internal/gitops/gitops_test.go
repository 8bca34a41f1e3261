package gitops_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/gitops"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakegit"
)

const (
	file  = "prod/shop/cart.yaml"
	head  = "kind: PodDisruptionBudget\nmetadata:\n  name: cart\n  namespace: shop\n"
	plain = head + "spec:\n  minAvailable: 100%\n"
)

var relax = model.Patch{
	Object: model.Ref{Kind: model.KindBudget, Namespace: "shop", Name: "cart"},
	Fields: []model.Field{{Path: []string{"spec", "minAvailable"}, Old: model.Text("100%"), New: model.Int(2)}},
}

func host(t *testing.T, files map[string]string) (*fakegit.Host, *sandbox.Server, gitops.Repository) {
	t.Helper()
	h := fakegit.New(files)
	server := sandbox.Serve(h)
	t.Cleanup(server.Close)
	token := config.Secret{File: filepath.Join(t.TempDir(), "token")}
	if err := os.WriteFile(token.File, []byte(fakegit.Token), 0o600); err != nil {
		t.Fatal(err)
	}
	return h, server, gitops.Repository{Repository: config.Repository{URL: server.URL + "/r.git", Branch: "main", Path: "prod", Token: token}, Transport: sandbox.Loopback()}
}

func TestOnlyTheFieldChangesAndTheUndoGivesBackTheSameBytes(t *testing.T) {
	raise := model.Patch{Object: model.Ref{Kind: model.KindQuota, Namespace: "shop", Name: "cart"}, Fields: []model.Field{
		{Path: []string{"spec", "hard", "pods"}, Old: model.Text("9"), New: model.Text("12")},
		{Path: []string{"spec", "hard", "requests.cpu"}, Old: model.Text("1"), New: model.Text("2")},
	}}
	for name, c := range map[string]struct {
		text, from, to string
		patch          model.Patch
	}{
		"plain":          {plain, "100%", "2", relax},
		"comments":       {"# 100% ours\n" + head + "\n\nspec:\n      minAvailable:   '100%'   # was 100%\n# end", "'100%'", "2", relax},
		"BOM and CRLF":   {"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "100%", "2", relax},
		"flow":           {head + `spec: {note: "é ✓", minAvailable: "100%"}`, `"100%"`, "2", relax},
		"many documents": {"---\n" + strings.Replace(plain, "shop", "other", 1) + "---\n---\n" + head + "spec: {minAvailable: 100%}\n", "{minAvailable: 100%", "{minAvailable: 2", relax},
		"quantities":     {"kind: ResourceQuota\nmetadata: {name: cart, namespace: shop}\nspec: {hard: {pods: 9, requests.cpu: '1000m'}}", "9, requests.cpu: '1000m'", "12, requests.cpu: '2'", raise},
	} {
		t.Run(name, func(t *testing.T) {
			h, _, repo := host(t, map[string]string{file: c.text, "staging/cart.yaml": c.text, "prod/chart.yaml": "cart: {{ .Values }}: ["})
			route, err := gitops.Locate(t.Context(), []gitops.Repository{repo}, c.patch)
			if err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if _, err := repo.Push(t.Context(), gitops.Edit{Patch: c.patch, File: route.File}); err != nil || h.File(file) != strings.Replace(c.text, c.from, c.to, 1) {
					t.Fatalf("got %q, %v", h.File(file), err)
				}
			}
			if _, err := repo.Push(t.Context(), gitops.Edit{Patch: c.patch.Reversed(), Spelling: route.Was}); err != nil || h.File(file) != c.text {
				t.Fatalf("the undo gave %q, %v", h.File(file), err)
			}
			if len(h.Log()) != 3 || h.File("staging/cart.yaml") != c.text {
				t.Errorf("%d commits, and staging has %q", len(h.Log()), h.File("staging/cart.yaml"))
			}
		})
	}
}

func TestAManifestThatCannotBeEditedSafelyIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"two":            {map[string]string{file: plain, "prod/patch.yml": plain}, "both"},
		"another value":  {map[string]string{file: head + "spec: {minAvailable: 3}"}, "does not have"},
		"a variable":     {map[string]string{file: head + "spec:\n  minAvailable: ${FLOOR}"}, "does not have"},
		"an anchor":      {map[string]string{file: head + "spec:\n  minAvailable: &all 100%\nother: *all"}, "not a plain value"},
		"an alias":       {map[string]string{file: head + "all: &all 100%\nspec:\n  minAvailable: *all"}, "does not have"},
		"a shared block": {map[string]string{file: head + "spec: &all\n  minAvailable: 100%\nother: *all"}, "does not have"},
		"no namespace":   {map[string]string{file: strings.Replace(plain, "  namespace: shop\n", "", 1)}, "no plain manifest"},
		"overridden":     {map[string]string{file: plain, "prod/shop/kustomization.yaml": "namespace: other"}, "no plain manifest"},
	} {
		_, _, repo := host(t, c.files)
		if _, err := gitops.Locate(t.Context(), []gitops.Repository{repo}, relax); !model.Refused(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestTheUndoFollowsAMovedFileAndLeavesAnEditAlone(t *testing.T) {
	h, _, repo := host(t, map[string]string{file: plain})
	bare := "kind: PodDisruptionBudget\nmetadata: {name: cart}\nspec: {minAvailable: "
	h.Commit("Move", map[string]string{file: "", "prod/new/pdb.yaml": bare + "2}", "prod/new/kustomization.yaml": "namespace: shop"})
	undo := gitops.Edit{Patch: relax.Reversed(), File: file}
	if _, err := repo.Push(t.Context(), undo); err != nil || h.File("prod/new/pdb.yaml") != bare+"100%}" {
		t.Fatalf("got %q, %v", h.File("prod/new/pdb.yaml"), err)
	}
	h.Commit("Edit", map[string]string{"prod/new/pdb.yaml": bare + "1}"})
	if _, err := repo.Push(t.Context(), undo); !errors.Is(err, gitops.ErrEdited) {
		t.Fatalf("got %v", err)
	}
}

func TestALostRaceIsRetriedAndLosesNobodysCommit(t *testing.T) {
	h, server, repo := host(t, map[string]string{file: plain})
	var once sync.Once
	server.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "git-receive-pack") {
			once.Do(func() { h.Commit("First", map[string]string{"prod/README.md": "theirs"}) })
		}
		next.ServeHTTP(w, r)
	})
	if _, err := repo.Push(t.Context(), gitops.Edit{Patch: relax}); err == nil || model.Refused(err) {
		t.Fatalf("got %v, want a fault that is retried", err)
	}
	if _, err := repo.Push(t.Context(), gitops.Edit{Patch: relax}); err != nil || h.File("prod/README.md") != "theirs" || len(h.Log()) != 3 {
		t.Fatalf("got %q, %v", h.Log(), err)
	}
}
