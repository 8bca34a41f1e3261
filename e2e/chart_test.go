//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/sluice/sluice/internal/app/setup"
	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
)

const chart = "../deploy/chart"

// wholeBot is the least that installs everything, as in docs/setup.md.
var wholeBot = []string{"--set", "image.repository=example.com/sluice", "--set-file", "bot.config=../deploy/sluice.example.yaml"}

// helm runs helm with the kubeconfig, and with none of the user's own settings.
func helm(t *testing.T, kubeconfig string, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), controlplane.Tool("helm"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + kubeconfig}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func mustHelm(t *testing.T, kubeconfig string, args ...string) string {
	t.Helper()
	out, err := helm(t, kubeconfig, args...)
	if err != nil {
		t.Fatalf("helm %v: %v\n%s", args, err, out)
	}
	return out
}

// rendered returns the chart's objects of the given kinds.
func rendered[T any](t *testing.T, values string, kinds ...string) (objects []T) {
	t.Helper()
	text := mustHelm(t, os.DevNull, append([]string{"template", "sluice", chart, "--set", values}, wholeBot...)...)
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw json.RawMessage
		var head struct{ Kind string }
		var object T
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects
		} else if err != nil {
			t.Fatal(err)
		}
		if json.Unmarshal(raw, &head) == nil && slices.Contains(kinds, head.Kind) && json.Unmarshal(raw, &object) == nil {
			objects = append(objects, object)
		}
	}
}

func TestTheChartLintsAndRefusesUnsafeOrMistypedValues(t *testing.T) {
	t.Parallel()
	mustHelm(t, os.DevNull, append([]string{"lint", "--strict", chart, "--set", "monitoring.enabled=true,bot.azureClientID=id"}, wholeBot...)...)
	for values, want := range map[string]string{
		"bot.config=x":        "image.repository",
		"image.repository=x":  "--set-file bot.config",
		"rbac.readonly=true":  "readonly",
		"rbac.readOnly=maybe": "boolean",
		"image.repository=x,bot.config=x,bot.storage.className=azurefile-csi": "Use a disk",
	} {
		if out, err := helm(t, os.DevNull, "template", chart, "--set", values); err == nil || !strings.Contains(out, want) {
			t.Errorf("with %s: got %v and %.300q, want a refusal with %q", values, err, out, want)
		}
	}
}

func TestTheChartGrantsExactlyWhatSetupCheckTries(t *testing.T) {
	t.Parallel()
	for values, writes := range map[string]bool{"rbac.argoNamespace=argocd": true, "rbac.argoNamespace=argocd,rbac.readOnly=true": false} {
		needed, granted := map[cluster.Permission]bool{}, map[cluster.Permission]bool{}
		for _, need := range setup.Needs("argocd") {
			for _, p := range need.Permissions {
				if writes || !need.Writes {
					needed[p] = true
				}
			}
		}
		for _, role := range rendered[rbacv1.Role](t, values, "Role", "ClusterRole") {
			for _, rule := range role.Rules {
				for _, resource := range slices.Concat(rule.Resources, rule.NonResourceURLs) {
					for _, verb := range rule.Verbs {
						// Joined, a rule with several groups or names matches nothing that is needed.
						group, name := strings.Join(rule.APIGroups, ","), strings.Join(rule.ResourceNames, ",")
						granted[cluster.Permission{Verb: verb, Group: group, Resource: resource, Namespace: role.Namespace, Name: name}] = true
					}
				}
			}
		}
		if diff := cmp.Diff(needed, granted); diff != "" {
			t.Errorf("with %s (-needed +granted):\n%s", values, diff)
		}
	}
}

func TestPrometheusTakesTheAlertsAndMissesAnAbsentBot(t *testing.T) {
	t.Parallel()
	rules, dir := rendered[struct{ Spec json.RawMessage }](t, "monitoring.enabled=true", "PrometheusRule"), t.TempDir()
	if len(rules) != 1 {
		t.Fatalf("the chart has %d PrometheusRules", len(rules))
	}
	for name, content := range map[string][]byte{"rules.json": rules[0].Spec, "prometheus.yml": []byte("{global: {evaluation_interval: 100ms}, rule_files: [rules.json]}")} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	address := freeAddress(t)
	server := exec.CommandContext(t.Context(), controlplane.Tool("prometheus"), "--web.listen-address", address, "--log.level=error")
	server.Dir, server.Stderr = dir, t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if _, alerts := fetch(address, "/api/v1/alerts"); bytes.Contains(alerts, []byte("SluiceAbsent")) {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("SluiceAbsent is not among the alerts: %s", alerts)
		}
	}
}
