//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

var binDir string

func TestMain(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "sluice-e2e-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

var build = sync.OnceValue(func() error {
	if out, err := exec.Command("go", "build", "-o", binDir, "..").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// binary returns the path of sluice, built once.
func binary(t testing.TB) string {
	t.Helper()
	if err := build(); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(binDir, "sluice")
}

func TestScenarios(t *testing.T) {
	for _, scenario := range demo.Scenarios() {
		t.Run(scenario.Name, func(t *testing.T) {
			t.Parallel()
			demotest.PlayWith(t, scenario, demo.Options{Cluster: demotest.ControlPlane(t).Client})
		})
	}
}

func TestAChangeOutlivesSIGKILLButNotItsExpiry(t *testing.T) {
	t.Parallel()
	demotest.PlayWith(t, demo.Scenario{
		Setup: func(s *demo.Stage) {
			s.DeployOrders("100%")
			s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = time.Hour })
		},
		Play: func(s *demo.Stage) {
			s.Type(sandbox.OnCall, demo.Upgrade+" now for 15s")
			expired := time.After(15 * time.Second)
			s.Approve(s.Request())
			s.Await("Changed PodDisruptionBudget")
			s.StopBot()
			<-expired
			s.Expect(s.Budget().Spec.MinAvailable.String() == "2", "the change ended without the bot")
			s.StartBot()
			s.Await("Restored PodDisruptionBudget", "It expired")
			s.Await("closed as deferred")
			s.AsItWas("100%")
		},
	}, demo.Options{Cluster: demotest.ControlPlane(t).Client, Serve: newProcess(t).serve})
}
