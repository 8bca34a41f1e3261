//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

func TestTheSetupPagesHelmAndKubectlCommandsRunAsWritten(t *testing.T) {
	t.Parallel()
	plane, err := controlplane.StartAPIServer(t.Context(), t.TempDir())
	noError(t, err)
	t.Cleanup(plane.Stop)
	page, err := os.ReadFile("../docs/setup.md")
	noError(t, err)
	clone := t.TempDir()
	noError(t, os.CopyFS(filepath.Join(clone, "deploy"), os.DirFS("../deploy")))
	noError(t, os.WriteFile(filepath.Join(clone, "sluice.yaml"), regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1], 0o600))

	var said string
	for _, block := range regexp.MustCompile("(?s)```sh\n((?:helm|kubectl) .*?)```").FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(block[1], " exec ") { // That takes a kubelet.
			continue
		}
		shell := exec.CommandContext(t.Context(), "sh", "-euc", block[1])
		shell.Dir, shell.Env = clone, []string{
			"PATH=" + os.Getenv(controlplane.BinEnv) + ":" + os.Getenv("PATH"), "HOME=" + clone, "KUBECONFIG=" + plane.KubeconfigFile,
			"IMAGE=example.com/sluice", "CLIENT_ID=client", "PRINCIPAL=principal", "SLACK_BOT_TOKEN=xoxb-none", "SLACK_APP_TOKEN=xapp-none",
		}
		out, err := shell.CombinedOutput()
		if said += string(out); err != nil {
			t.Fatalf("%s: %v\n%s", block[1], err, out)
		}
	}
	for _, phrase := range []string{"sluice setup check", "This cluster now admits Sluice", "uninstalled"} {
		if !strings.Contains(said, phrase) {
			t.Errorf("no %q in:\n%s", phrase, said)
		}
	}
	if claim, err := kube.Get[corev1.PersistentVolumeClaim](t.Context(), plane.Client, kube.Claims.Path("sluice", "sluice")); err != nil || claim.DeletionTimestamp != nil {
		t.Errorf("the audit trail's disk did not outlive the release: %v", err)
	}
}
