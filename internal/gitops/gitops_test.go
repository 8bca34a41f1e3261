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

func host(t *testing.T, all files) (*fakegit.Host, *sandbox.Server, gitops.Repository) {
	t.Helper()
	h := fakegit.New(all)
	server := sandbox.Serve(h)
	t.Cleanup(server.Close)
	token := config.Secret{File: filepath.Join(t.TempDir(), "token")}
	if err := os.WriteFile(token.File, []byte(fakegit.Token), 0o600); err != nil {
		t.Fatal(err)
	}
	return h, server, gitops.Repository{Repository: config.Repository{URL: server.URL + "/r.git", Branch: "main", Path: "prod", Token: token}, Transport: sandbox.Loopback()}
}

// files is a repository, by path.
type files = map[string]string

// bare names no namespace.
var bare = strings.Replace(plain, "  namespace: shop\n", "", 1)

// edits checks that a patch replaces from with to in file, and that its undo gives back the same bytes.
func edits(t *testing.T, all files, patch model.Patch, from, to string) {
	t.Helper()
	h, _, repo := host(t, all)
	route, err := gitops.Locate(t.Context(), []gitops.Repository{repo}, patch)
	if err != nil {
		t.Fatal(err)
	}
	for range 2 {
		if _, err := repo.Push(t.Context(), gitops.Edit{Patch: patch, File: route.File}); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range all {
		if name == file {
			want = strings.Replace(want, from, to, 1)
		}
		if h.File(name) != want {
			t.Fatalf("%s has %q, want %q", name, h.File(name), want)
		}
	}
	if _, err := repo.Push(t.Context(), gitops.Edit{Patch: patch.Reversed(), Was: route.Was}); err != nil || h.File(file) != all[file] || len(h.Log()) != 3 {
		t.Fatalf("the undo gave %q in %d commits, %v", h.File(file), len(h.Log()), err)
	}
}

func TestOnlyTheFieldChangesAndTheUndoGivesBackTheSameBytes(t *testing.T) {
	raise := model.Patch{Object: model.Ref{Kind: model.KindQuota, Namespace: "shop", Name: "cart"}, Fields: []model.Field{
		{Path: []string{"spec", "hard", "pods"}, Old: model.Text("9"), New: model.Text("12")},
		{Path: []string{"spec", "hard", "requests.cpu"}, Old: model.Text("1"), New: model.Text("2")},
	}}
	halve := model.Patch{Object: relax.Object, Fields: []model.Field{{Path: relax.Fields[0].Path, Old: model.Int(4), New: model.Text("50%")}}}
	const json = `{"kind": "PodDisruptionBudget", "metadata": {"name": "cart", "namespace": "shop"}, "spec": {"minAvailable": 4}}`
	for name, c := range map[string]struct {
		text, from, to string
		patch          model.Patch
	}{
		"plain":            {plain, "100%", "2", relax},
		"comments":         {"# 100% ours\n" + head + "\n\nspec:\n      minAvailable:   '100%'   # was 100%\n# end", "'100%'", "2", relax},
		"BOM and CRLF":     {"\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"), "100%", "2", relax},
		"CR":               {strings.ReplaceAll(plain, "\n", "\r"), "100%", "2", relax},
		"a pasted break":   {"# Ours\u2028\n" + plain + "  anotherField: 100%\n", "100%", "2", relax},
		"on the next line": {head + "spec:\n  \"minAvailable\":\n    # All.\n    100%\n", "100%", "2", relax},
		"flow":             {head + `spec: {note: "é ✓", minAvailable: "100%"}`, `"100%"`, "2", relax},
		"JSON with a BOM":  {"\ufeff" + json, "4", `"50%"`, halve},
		"a percentage":     {head + "spec:\n  minAvailable:\t4\n", "4", "50%", halve},
		"another anchor":   {strings.Replace(plain, "name: cart", "name: &app cart", 1) + "  selector: {matchLabels: {app: *app}}\n", "100%", "2", relax},
		"many documents": {"---\n" + strings.Replace(plain, "shop", "other", 1) + "---\n# Empty.\n---\n- a list\n--- # Ours.\n" + head + "spec: {minAvailable: 100%}\n...\n",
			"{minAvailable: 100%", "{minAvailable: 2", relax},
		"quantities": {"kind: ResourceQuota\nmetadata: {name: cart, namespace: shop}\nspec: {hard: {pods: 9, requests.cpu: '1000m'}}", "9, requests.cpu: '1000m'", "12, requests.cpu: '2'", raise},
	} {
		t.Run(name, func(t *testing.T) {
			edits(t, files{file: c.text, "staging/cart.yaml": c.text, "prod/chart.yaml": "cart: {{ .Values }}: ["}, c.patch, c.from, c.to)
		})
	}
}

func TestKustomizationsSayWhichFileIsTheObject(t *testing.T) {
	const beside = "prod/shop/kustomization.yaml"
	for name, all := range map[string]files{
		"a namespace beside it": {file: bare, beside: "\ufeffnamespace: \"shop\" # Ours.\r\nresources:\r\n- ./cart.yaml\r\n"},
		"a namespace above it":  {file: bare, beside: "resources: [cart.yaml]", "clusters/prod/Kustomization": "namespace: shop\nresources: [../../prod/shop/]"},
		"a prefix":              {file: strings.Replace(plain, "cart", "art", 1), beside: "namePrefix: c\nresources: [cart.yaml]"},
		"two overlays in two namespaces": {
			file: plain, beside: "resources: [cart.yaml]",
			"prod/eu/budgets/cart.yaml": plain, "prod/eu/kustomization.yml": "namespace: shop-eu\nresources: [budgets/cart.yaml]",
		},
		"a patch on a shared base": {
			"base/cart.yaml": bare, "base/kustomization.yaml": "resources: [cart.yaml]", "staging/kustomization.yaml": "resources: [../base]",
			file: bare, beside: "namespace: shop\nresources: [../../base]\npatches: [{path: cart.yaml, target: {name: cart}}]",
		},
		"a cycle": {file: plain, beside: "resources: [cart.yaml, .]"},
	} {
		t.Run(name, func(t *testing.T) { edits(t, all, relax, "100%", "2") })
	}
}

func TestAManifestThatCannotBeEditedSafelyIsRefused(t *testing.T) {
	const beside, listed = "prod/shop/kustomization.yaml", "resources: [cart.yaml]\n"
	for name, c := range map[string]struct {
		files files
		want  string
	}{
		"two":            {files{file: plain, "prod/patch.yml": plain}, "both prod/patch.yml and " + file},
		"another value":  {files{file: head + "spec: {minAvailable: 3}"}, "has minAvailable: 3, and the cluster has minAvailable: 100%"},
		"a variable":     {files{file: head + "spec:\n  minAvailable: ${FLOOR}"}, "has minAvailable: ${FLOOR}"},
		"an anchor":      {files{file: head + "spec:\n  minAvailable: &all 100%\nother: *all"}, "under an anchor"},
		"an alias":       {files{file: head + "all: &all 100%\nspec:\n  minAvailable: *all"}, "under an anchor"},
		"a shared block": {files{file: head + "spec: &all\n  minAvailable: 100%\nother: *all"}, "under an anchor"},
		"a tag":          {files{file: head + "spec:\n  minAvailable: !!str 100%"}, "not a plain value"},
		"a block":        {files{file: head + "spec:\n  minAvailable: >-\n    100%"}, "not a plain value"},
		"a key twice":    {files{file: plain + "  minAvailable: 100%\n"}, `"minAvailable" already defined`},
		"broken further": {files{file: plain + "---\n{{ end }}: ["}, file + " cannot be read"},
		"SOPS":           {files{file: plain + "sops: {mac: sealed}"}, "SOPS"},
		"a template":     {files{file: "{{- if .Values.pdb }}\n" + plain + "{{- end }}"}, file + " cannot be read"},
		"a chart":        {files{"prod/cart/templates/policy/pdb.yaml": plain, "prod/cart/Chart.yaml": "name: cart"}, "is a Helm template"},
		"no namespace":   {files{file: bare}, "kind, namespace and name"},
		"overridden":     {files{file: plain, beside: listed + "namespace: other"}, "kind, namespace and name"},
		"from above":     {files{file: plain, "prod/kustomization.yaml": "resources: [shop/cart.yaml]\nnamespace: other"}, "kind, namespace and name"},
		"renamed":        {files{file: plain, beside: listed + "nameSuffix: -canary"}, "kind, namespace and name"},
		"not listed":     {files{file: plain, beside: "resources: [other.yaml]"}, "does not list"},
		"a wide patch":   {files{file: plain, beside: "patches: [{path: cart.yaml, target: {kind: PodDisruptionBudget}}]"}, "to other objects"},
		"a base of two overlays": {files{
			file: plain, beside: listed, "prod/us/kustomization.yaml": "resources: [../shop]", "prod/eu/kustomization.yaml": "bases: [../shop]\nnamespace: shop-eu",
		}, "used by both prod/eu/kustomization.yaml and prod/us/kustomization.yaml"},
		"a base of another cluster": {files{
			file: plain, beside: listed, "prod/kustomization.yaml": "resources: [shop]", "staging/kustomization.yaml": "resources: [../prod/shop]",
		}, "and staging/kustomization.yaml"},
	} {
		h, _, repo := host(t, c.files)
		if _, err := gitops.Locate(t.Context(), []gitops.Repository{repo}, relax); !model.Refused(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
		if _, err := repo.Push(t.Context(), gitops.Edit{Patch: relax}); err == nil || len(h.Log()) != 1 {
			t.Errorf("%s: it was pushed all the same", name)
		}
	}
}

func TestTheUndoFollowsAMovedFileAndLeavesAnEditAlone(t *testing.T) {
	const moved = "prod/new/pdb.yaml"
	h, _, repo := host(t, files{file: plain})
	// No new change would go into a file that is not listed, but the old value must.
	h.Commit("Move", files{file: "", moved: strings.Replace(bare, "100%", "2", 1), "prod/new/kustomization.yaml": "namespace: shop"})
	undo := gitops.Edit{Patch: relax.Reversed(), File: file, Was: []string{"100%"}}
	if _, err := repo.Push(t.Context(), undo); err != nil || h.File(moved) != bare {
		t.Fatalf("got %q, %v", h.File(moved), err)
	}
	h.Commit("Edit", files{moved: strings.Replace(bare, "100%", "1", 1)})
	if _, err := repo.Push(t.Context(), undo); !errors.Is(err, gitops.ErrEdited) {
		t.Fatalf("got %v", err)
	}
}

func TestALostRaceIsRetriedAndLosesNobodysCommit(t *testing.T) {
	h, server, repo := host(t, files{file: plain})
	var once sync.Once
	server.Break(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "git-receive-pack") {
			once.Do(func() { h.Commit("First", files{"prod/README.md": "theirs"}) })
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
