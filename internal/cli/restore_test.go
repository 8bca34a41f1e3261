package cli_test

import (
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
)

func TestRestoreAllPreviewsAndThenRestoresWithoutTheBot(t *testing.T) {
	demotest.Play(t, func(s *demo.Stage) { s.DeployOrders("100%") }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Change("relax-budget", "2 for 2h"))
		s.Approve(s.Request())
		s.Await("Changed PodDisruptionBudget")
		s.StopBot()
		for _, c := range []struct {
			args, says, budget string
			status             int
		}{
			{"--all C-1", "not both", "2", 2},
			{"C-1 --yes", "go with --all", "2", 2},
			{"--expired --yes", "Found 0 temporary changes", "2", 0},
			{"--all", "minAvailable: 2 → minAvailable: 100%", "2", 1},
			{"--all --yes -o json", `"restored": true`, "100%", 0},
			{"--all", "surge is not covered", "100%", 0},
		} {
			var out strings.Builder
			args := append([]string{"restore", "--kubeconfig", s.Config.Clusters[0].Kubernetes.Kubeconfig}, strings.Fields(c.args)...)
			status := cli.Run(t.Context(), args, nil, &out, &out)
			s.Says(out.String(), c.says)
			s.Expect(status == c.status && s.Budget().Spec.MinAvailable.String() == c.budget, "restore %s gave status %d and left %v", c.args, status, s.Budget().Spec)
		}
	})
}
