package cli_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/store"
)

func TestACommandLineIsAnsweredOrToldWhatToType(t *testing.T) {
	dir := t.TempDir()
	db, err := store.Create(dir)
	if err != nil || db.Close() != nil {
		t.Fatal(err)
	}
	t.Setenv("SLUICE_DATA", dir)
	t.Setenv("KUBECONFIG", filepath.Join(dir, "none"))
	for line, want := range map[string]string{
		"upgrade aks userpool01 --now": "type there: /sluice upgrade CLUSTER POOL",
		"check userpool01":             `"userpool01" is one word too many`,
		"check":                        "give --kubeconfig, or --from",
		"check --context prod":         `There is no context "prod"`,
		"restore --all":                "give --kubeconfig\n",
		"backup load":                  "the command is: sluice backup load FILE",
		"backup load " + dir:           "name one file in it: sluice.db",
		"stop --help":                  "RUN is the run's ID",
		"status -o yaml":               "use text or json",
		"status -o JSON":               `"runs": []`,
		"audit run=1 --run 2":          "given twice",
		"audit export -o json":         "Leave out -o json",
		"audit verify head=abc":        "is not a head",
	} {
		var out strings.Builder
		if cli.Run(t.Context(), strings.Fields(line), nil, &out, &out); !strings.Contains(out.String(), want) {
			t.Errorf("%s: want %q, got: %s", line, want, &out)
		}
	}
}
