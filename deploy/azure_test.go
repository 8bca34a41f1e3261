package deploy

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/sandbox"
)

func TestTheAzureRolesHoldExactlyWhatSetupCheckTries(t *testing.T) {
	t.Parallel()
	var reads, writes []string
	demotest.Play(t, func(*demo.Stage) {}, func(s *demo.Stage) {
		cfg, err := config.Load(s.ConfigFile())
		s.Must(err)
		sites, err := fleet.Connect(cfg, sandbox.Loopback())
		s.Must(err)
		pools, err := sites[0].Azure.Pools(t.Context())
		s.Must(err)
		for _, probe := range sites[0].Azure.Probe(t.Context()) {
			reads = append(reads, probe.Action)
		}
		for _, action := range sites[0].Azure.Writes(pools) {
			writes = append(writes, action.Name)
		}
	})
	for file, tried := range map[string][]string{"azure/reader.json": reads, "azure/upgrader.json": writes} {
		var role struct{ Actions []string }
		if text, err := os.ReadFile(file); err != nil || json.Unmarshal(text, &role) != nil {
			t.Fatalf("%s cannot be read as JSON: %v", file, err)
		}
		slices.Sort(tried)
		slices.Sort(role.Actions)
		if diff := cmp.Diff(tried, role.Actions); diff != "" {
			t.Errorf("%s (-tried +granted):\n%s", file, diff)
		}
	}
}
