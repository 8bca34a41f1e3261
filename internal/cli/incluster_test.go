package cli_test

import (
	"context"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
)

// asSluice has the test binary run as the command.
const asSluice = "SLUICE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asSluice) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], nil, os.Stdout, os.Stdout))
	}
	m.Run()
}

// inPod runs sluice with the files in account where a kubelet would put them. That path
// is fixed, so the process gets mounts of its own.
func inPod(t *testing.T, account string, env []string, args ...string) string {
	const mount = `to=/var/run/secrets/kubernetes.io; mount -t tmpfs none /var/run && mkdir -p $to && cp -r "$0" $to/serviceaccount && exec "$@"`
	cmd := exec.CommandContext(t.Context(), "unshare", append([]string{"--map-root-user", "--mount", "sh", "-c", mount, account, os.Args[0]}, args...)...)
	cmd.Env = append([]string{asSluice + "=1", "PATH=" + os.Getenv("PATH")}, env...)
	out, _ := cmd.CombinedOutput() // The caller reads what it said.
	return string(out)
}

func TestRestoreInClusterUsesThePodsAccountAndNothingElse(t *testing.T) {
	if out, err := exec.CommandContext(t.Context(), "unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "none", "/var/run").CombinedOutput(); err != nil {
		t.Skipf("this needs Linux user namespaces: %v %s", err, out)
	}
	demotest.Play(t, func(s *demo.Stage) { s.DeployOrders("100%") }, func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Change("relax-budget", "2 for 2h"))
		s.Approve(s.Request())
		s.Await("Changed PodDisruptionBudget")
		s.StopBot()

		api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer of-the-pod" {
				http.Error(w, "Unauthorized", http.StatusUnauthorized)
				return
			}
			s.KubeServer.Config.Handler.ServeHTTP(w, r)
		}))
		defer api.Close()
		host, port, _ := net.SplitHostPort(api.Listener.Addr().String())
		account, args := t.TempDir(), []string{"restore", "--all", "--in-cluster", "--yes"}
		env := []string{"KUBECONFIG=" + s.Kubeconfig, "KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port}

		s.Says(inPod(t, account, env[:1], args...), "works only in a pod")
		s.Says(inPod(t, account, env, args...), "mounts its service account")
		s.Expect(s.Budget().Spec.MinAvailable.String() == "2", "with no account, the kubeconfig was used")

		s.Must(os.WriteFile(filepath.Join(account, "token"), []byte("of-the-pod"), 0o600))
		s.Must(os.WriteFile(filepath.Join(account, "ca.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw}), 0o600))
		s.Says(inPod(t, account, env[1:], args...), "✓ C-1")
		s.Expect(s.Budget().Spec.MinAvailable.String() == "100%", "the budget was left at %v", s.Budget().Spec)
	})
}
