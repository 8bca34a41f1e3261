//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
)

// team is a namespace whose objects are applied server-side, as Flux and Helm do it.
type team struct {
	*demo.Stage
	kubeconfig, namespace string
	// seen holds the approval cards that the team has already looked at.
	seen map[string]bool
}

func (m team) try(stdin string, args ...string) (string, error) {
	cmd := exec.CommandContext(m.Context(), controlplane.Tool("kubectl"), append([]string{"--kubeconfig", m.kubeconfig, "-n", m.namespace}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (m team) kubectl(stdin string, args ...string) string {
	out, err := m.try(stdin, args...)
	m.Expect(err == nil, "kubectl %s: %s", args, out)
	return out
}

var serverSide = []string{"apply", "--server-side", "--field-manager=team", "-f", "-"}

// apply never forces, so it fails on a field that Sluice still owns.
func (m team) apply(manifests ...string) {
	m.kubectl(strings.Join(manifests, "\n---\n"), serverSide...)
}

func (m team) patch(object, patch string) {
	m.kubectl("", "patch", object, "--type=merge", "-p", patch)
}

func (m team) get(object, path string) string {
	return m.kubectl("", "get", object, "-o", "jsonpath={"+path+"}")
}

func (m team) awaits(object, path, want string) {
	m.kubectl("", "wait", object, "--timeout=90s", fmt.Sprintf("--for=jsonpath={%s}=%s", path, want))
}

func (m team) has(object, path, want string) {
	got := m.get(object, path)
	m.Expect(got == want, "%s has %s = %q, want %q", object, path, got, want)
}

// clean checks that nothing of Sluice is left, in managedFields either.
func (m team) clean(objects ...string) {
	all := m.kubectl("", append([]string{"get", "--show-managed-fields", "-o", "yaml"}, objects...)...)
	m.Expect(!strings.Contains(all, "sluice") && !strings.Contains(all, "disabled"), "a trace is left:\n%s", all)
}

func (m team) ask(kind, value string) string {
	return m.Type(sandbox.OnCall, fmt.Sprintf("change %s %s %s/app %s", sandbox.Cluster, kind, m.namespace, value))
}

// card waits for a new approval card. One that was answered keeps its buttons until
// it is redrawn.
func (m team) card(phrases ...string) (card fakeslack.Message) {
	m.Until("a new card is posted", func() bool {
		card = m.Request(append(phrases, m.namespace+"/app")...)
		return !m.seen[card.TS]
	})
	m.seen[card.TS] = true
	return card
}

// change has a change approved on a card that says the phrases, and returns the
// message that it is in force.
func (m team) change(kind, value string, phrases ...string) fakeslack.Message {
	reply := m.ask(kind, value)
	m.Says(reply, "Asked for")
	m.Approve(m.card(phrases...))
	return m.Await("Changed ", "("+regexp.MustCompile(`C-\d+`).FindString(reply)+")")
}

func (m team) end(changed fakeslack.Message) { m.Press(sandbox.OnCall, changed, "Restore now") }

func (m team) restored(phrases ...string) {
	m.Await(append(phrases, "Restored ", m.namespace+"/app")...)
}

const podTemplate = `selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}, spec: {
  containers: [{name: app, image: "example.com/app:1", resources: {requests: {cpu: 10m}}}],
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: app}}}]}}`

const fluxLabels = `, labels: {kustomize.toolkit.fluxcd.io/name: app, kustomize.toolkit.fluxcd.io/namespace: flux-system}`

func deploymentOf(replicas int, meta string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: app%s}, spec: {replicas: %d, %s}}", meta, replicas, podTemplate)
}

func budgetOf(limit, meta string) string {
	return fmt.Sprintf("{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app%s}, spec: {%s, selector: {matchLabels: {app: app}}}}", meta, limit)
}

func (m team) strictBudget(meta string) {
	m.apply(deploymentOf(3, meta), budgetOf(`minAvailable: "100%"`, meta))
	m.awaits("pdb/app", ".status.currentHealthy", "3")
}

// Each trap has a namespace of its own on one control plane, under one bot.
func TestTrapsOfTemporaryChanges(t *testing.T) {
	t.Parallel()
	plane := demotest.ControlPlane(t)
	demotest.PlayWith(t, demo.Scenario{Setup: func(*demo.Stage) {}, Play: func(s *demo.Stage) {
		for i, trap := range changeTraps {
			t.Run(trap.name, func(t *testing.T) {
				defer func() {
					if failure := recover(); failure != nil {
						t.Fatal(failure)
					}
				}()
				m := team{s, plane.KubeconfigFile, fmt.Sprintf("team-%c", 'a'+i), map[string]bool{}}
				m.kubectl("", "create", "namespace", m.namespace)
				trap.play(t, m)
			})
		}
	}}, demo.Options{Cluster: plane.Client})
}
