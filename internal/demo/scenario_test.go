package demo_test

import (
	"flag"
	"os"
	"testing"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
)

// Scenarios spend their time waiting, so more of them can run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6")
	os.Exit(m.Run())
}

func TestScenarios(t *testing.T) {
	for _, scenario := range demo.Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			demotest.PlayWith(t, scenario, demo.Options{})
		})
	}
}
