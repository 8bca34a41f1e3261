//go:build e2e

package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

const markerLabel = `.metadata.labels.sluice/change`

var changeTraps = []struct {
	name string
	play func(*testing.T, team)
}{
	{"a rollout undo neither wipes a marker nor brings one back", func(_ *testing.T, m team) {
		m.apply(deploymentOf(3, fluxLabels))
		m.kubectl("", "set", "image", "deploy/app", "app=example.com/app:2")
		changed := m.change("scale", "4", "is held off")
		m.kubectl("", "rollout", "undo", "deploy/app")
		m.Expect(m.get("deploy/app", markerLabel) != "", "the marker is gone")
		m.end(changed)
		m.restored()
		m.kubectl("", "rollout", "undo", "deploy/app")
		m.clean("deploy,rs")
	}},
	{"the team applies a new value without force afterwards", func(_ *testing.T, m team) {
		m.strictBudget("")
		changed := m.change("relax-budget", "2")
		out, err := m.try(budgetOf("minAvailable: 1", ""), serverSide...)
		m.Expect(err != nil && strings.Contains(out, `conflict with "sluice"`), "the trap is not there: %s", out)
		m.end(changed)
		m.restored("minAvailable")
		m.end(m.change("scale", "4"))
		m.restored("replicas")
		m.clean("deploy,pdb")
		m.has("deploy/app", ".spec.replicas", "3")
		// Only a field's owner removes it by leaving it out.
		m.apply(deploymentOf(5, ""), budgetOf("maxUnavailable: 1", ""))
		m.has("pdb/app", ".spec.minAvailable", "")
	}},
	{"a swap of fields is warned of, and goes back as a pair", func(_ *testing.T, m team) {
		m.strictBudget("")
		changed := m.change("relax-budget", "maxUnavailable=1", "own deploys of this budget fail")
		out, err := m.try(budgetOf(`minAvailable: "100%"`, ""), serverSide...)
		m.Expect(err != nil && strings.Contains(out, "cannot be both set"), "the trap is not there: %s", out)
		m.end(changed)
		m.restored()
		m.has("pdb/app", ".spec.maxUnavailable", "")
		m.apply(budgetOf("minAvailable: 2", ""))
	}},
	{"a whole number is taken back when the workload grows", func(_ *testing.T, m team) {
		m.strictBudget("")
		m.change("relax-budget", "2")
		m.apply(deploymentOf(6, ""))
		m.restored("has grown from 3 to 6")
	}},
	{"coupled fields are compared as a group, and an absent floor reads as 1", func(_ *testing.T, m team) {
		const hpa = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: app}, spec: {maxReplicas: %d, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}}}"
		m.apply(deploymentOf(1, ""), fmt.Sprintf(hpa, 2))
		m.end(m.change("raise-floor", "3", "minReplicas: 1 → 3", "maxReplicas: 2 → 3"))
		m.restored()
		m.apply(fmt.Sprintf(hpa, 1))
		m.change("raise-floor", "3", "maxReplicas: 1 → 3")
		m.patch("hpa/app", `{"spec":{"minReplicas":2}}`)
		m.Await("was not restored", m.namespace+"/app", "not as it was")
		m.has("hpa/app", ".spec.maxReplicas", "3")
		m.clean("hpa")
	}},
	{"a replace strips the marker, and the same value can be kept", func(_ *testing.T, m team) {
		m.strictBudget("")
		changed := m.change("relax-budget", "2")
		mark := m.get("pdb/app", markerLabel)
		m.kubectl(budgetOf("minAvailable: 2", ""), "replace", "-f", "-")
		m.awaits("pdb/app", markerLabel, mark)
		m.Press(sandbox.OnCall, changed, "Keep for good")
		m.Approve(m.card("for good"))
		m.Await(m.namespace+"/app keeps minAvailable: 2", "Keeping it was approved")
		m.clean("pdb")
		m.apply(budgetOf("minAvailable: 1", ""))
	}},
	{"an approval outlives a status write, but not its object", func(_ *testing.T, m team) {
		m.strictBudget("")
		m.ask("relax-budget", "2")
		card := m.card()
		m.kubectl("", "delete", "pdb/app")
		m.strictBudget("")
		m.Approve(card)
		m.Await("was not applied", m.namespace+"/app was deleted and made again")

		m.ask("relax-budget", "2")
		version := m.get("pdb/app", ".metadata.resourceVersion")
		m.kubectl("", "patch", "pdb/app", "--subresource=status", "--type=merge", "-p", `{"status":{"disruptedPods":{"gone":"2020-01-01T00:00:00Z"}}}`)
		m.Expect(m.get("pdb/app", ".metadata.resourceVersion") != version, "the trap is not there")
		m.Approve(m.card())
		m.end(m.Await("Changed ", m.namespace+"/app"))
		m.restored()
	}},
	{"a quota is compared as quantities, and goes back once its use fits", func(_ *testing.T, m team) {
		const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: app}, spec: {hard: {requests.cpu: %s, pods: '3'}}}"
		m.apply(fmt.Sprintf(quota, "1000m"), deploymentOf(3, ""))
		changed := m.change("raise-quota", "requests.cpu=2000m, pods=4", "requests.cpu: 1 → 2")
		m.awaits("quota/app", ".status.hard.pods", "4")
		m.apply(deploymentOf(4, ""))
		m.awaits("quota/app", ".status.used.pods", "4")
		m.end(changed)
		m.Await("until the use of pods fits")
		m.has("quota/app", ".spec.hard.pods", "4")
		m.apply(deploymentOf(3, ""))
		m.restored()
		m.apply(fmt.Sprintf(quota, "500m"))
	}},
	{"admission may allow a change and refuse its undo", func(_ *testing.T, m team) {
		m.strictBudget("")
		policy := func(on bool) {
			manifest := fmt.Sprintf(strictBudgetsRefused, m.namespace)
			if on {
				m.apply(manifest)
			} else {
				m.kubectl(manifest, "delete", "-f", "-")
			}
			m.Until("the policy has taken effect", func() bool {
				_, err := m.try("", "patch", "pdb/app", "--dry-run=server", "--type=merge", "-p", `{"spec":{"minAvailable":"100%"}}`)
				return (err != nil) == on
			})
		}
		policy(true)
		m.Says(m.ask("relax-budget", "2"), "could not put this back", "no strict budgets")
		policy(false)
		changed := m.change("relax-budget", "2")
		policy(true)
		m.end(changed)
		m.Await("is not restored", "no strict budgets", "kubectl -n "+m.namespace+" patch poddisruptionbudget")
		policy(false)
		m.restored()
	}},
	{"replicas stay through a drain and its cancelling", func(_ *testing.T, m team) {
		m.apply(deploymentOf(3, ""), budgetOf("minAvailable: 3", ""))
		changed := m.change("scale", "4")
		m.awaits("pdb/app", ".status.disruptionsAllowed", "1")
		node, pod := m.get("pods", ".items[0].spec.nodeName"), m.get("pods", ".items[0].metadata.name")
		m.kubectl("", "cordon", node)
		m.SetPool(func(p *fakeazure.Pool) { p.State = "Upgrading" })
		m.end(changed)
		m.Await("until AKS has finished")
		m.SetPool(func(p *fakeazure.Pool) { p.State = "Canceling" })
		m.Must(m.Kube.Evict(m.Context(), m.namespace, pod))
		m.has("deploy/app", ".spec.replicas", "4")
		m.kubectl("", "uncordon", node)
		m.SetPool(func(p *fakeazure.Pool) { p.State = "Succeeded" })
		m.restored()
		m.has("deploy/app", ".spec.replicas", "3")
	}},
	{"a StatefulSet's claims are listed, and none that was there is deleted", func(_ *testing.T, m team) {
		const claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}"
		const set = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: app}, spec: {replicas: 1, podManagementPolicy: Parallel,
			persistentVolumeClaimRetentionPolicy: {whenScaled: %s}, volumeClaimTemplates: [{metadata: {name: data}, ` + claim + "}], " + podTemplate + "}}"
		m.apply(fmt.Sprintf(set, "Retain"))
		changed := m.change("scale", "2", "leaves 1 claim behind: data-app-1")
		m.kubectl("", "wait", "--for=create", "pvc/data-app-1")
		m.end(changed)
		m.restored("data-app-1")
		m.apply(fmt.Sprintf(set, "Delete"))
		m.Says(m.ask("scale", "2"), "would delete claim data-app-1")
	}},
	{"a restore recalls no eviction, so settling is reported apart", func(_ *testing.T, m team) {
		m.strictBudget("")
		changed := m.change("relax-budget", "2")
		m.awaits("pdb/app", ".status.disruptionsAllowed", "1")
		m.kubectl("", "cordon", "-l", "agentpool")
		m.Must(m.Kube.Evict(m.Context(), m.namespace, m.get("pods", ".items[0].metadata.name")))
		m.end(changed)
		m.restored()
		m.awaits("pdb/app", ".status.desiredHealthy", "3")
		for _, said := range m.Slack.Messages() {
			m.Expect(!strings.Contains(m.Slack.Read(said.Blocks), m.namespace+"/app has settled"), "it settled with a pod missing")
		}
		m.kubectl("", "uncordon", "-l", "agentpool")
		m.Await(m.namespace + "/app has settled")
	}},
	{"a ScaledObject keeps absent apart from zero, under an Argo CD hold", func(_ *testing.T, m team) {
		m.apply(fmt.Sprintf(freeCRD, "scaledobjects", "keda.sh", "ScaledObject"), fmt.Sprintf(freeCRD, "applications", "argoproj.io", "Application"))
		m.kubectl("", "wait", "--for=condition=Established", "crd/scaledobjects.keda.sh", "crd/applications.argoproj.io")
		const target = "scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: app}"
		scaler := fmt.Sprintf(`{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, spec: {%s},
			metadata: {name: app, annotations: {argocd.argoproj.io/tracking-id: "%[2]s_shop:keda.sh/ScaledObject:%[2]s/app"}}}`, target, m.namespace)
		m.apply(deploymentOf(1, ""), scaler, "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop}, spec: {syncPolicy: {automated: {selfHeal: true}}}}")
		m.apply(fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, spec: {maxReplicas: 9, %s},
			metadata: {name: keda-hpa-app, ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject, name: app, uid: %s}]}}`, target, m.get("scaledobject/app", ".metadata.uid")))
		changed := m.change("raise-floor", "2", "minReplicaCount: (unset) → 2", "ignoreDifferences")
		m.has("application/shop", ".spec.ignoreDifferences[0].jsonPointers[0]", "/spec/minReplicaCount")
		m.end(changed)
		m.restored()
		m.has("scaledobject/app", ".spec.minReplicaCount", "")
		m.clean("scaledobjects,applications")
	}},
	{"Git is changed and changed back on a real server", realGit},
	{"markers alone restore values, holds and owners", func(t *testing.T, m team) {
		m.strictBudget(fluxLabels)
		m.change("relax-budget", "2")
		other := team{m.Stage, m.kubeconfig, "default", m.seen}
		other.apply(deploymentOf(1, fluxLabels))
		other.change("scale", "2")
		m.StopBot()
		out, err := exec.CommandContext(t.Context(), binary(t), "restore", "--all", "--yes", "--kubeconfig", m.kubeconfig).CombinedOutput()
		m.Expect(err == nil, "%s", out)
		m.has("pdb/app", ".spec.minAvailable", "100%")
		other.has("deploy/app", ".spec.replicas", "1")
		m.clean("deploy,pdb", "-A")
		m.StartBot()
		m.Await("restored outside Sluice", m.namespace+"/app")
		m.Await("restored outside Sluice", "default/app")
		m.apply(budgetOf("minAvailable: 1", fluxLabels))
		other.apply(deploymentOf(3, fluxLabels))
	}},
}

const strictBudgetsRefused = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: budgets}
spec:
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}
    resourceRules: [{apiGroups: [policy], apiVersions: [v1], operations: [UPDATE], resources: [poddisruptionbudgets]}]
  validations: [{expression: "string(object.spec.minAvailable) != '100%%'", message: no strict budgets}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: budgets}
spec: {policyName: budgets, validationActions: [Deny]}`

// freeCRD defines a kind that takes any fields. No controller acts on it.
const freeCRD = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[1]s.%[2]s}, spec: {
  group: %[2]s, scope: Namespaced, names: {plural: %[1]s, kind: %[3]s},
  versions: [{name: v1alpha1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`
