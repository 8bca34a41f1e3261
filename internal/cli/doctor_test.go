package cli_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/cli"
)

// One full node, a Pending pod, and an autoscaler that was at its maximum years ago.
const fullCluster = `
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: aks-user-1-vmss000000, labels: {agentpool: user}}
  status: {allocatable: {cpu: 2, memory: 3319Mi, pods: 30}, conditions: [{type: Ready, status: "True", lastHeartbeatTime: "2020-01-01T00:00:30Z"}]}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: db}
  spec: {nodeName: aks-user-1-vmss000000, containers: [{name: app, resources: {requests: {memory: 3286Mi}}}]}
  status: {phase: Running, conditions: [{type: Ready, status: "True"}]}
- apiVersion: v1
  kind: Pod
  metadata: {namespace: shop, name: cart}
  spec: {containers: [{name: app, resources: {requests: {memory: 384Mi}}}]}
  status: {phase: Pending, conditions: [{type: PodScheduled, status: "False", message: "0/1 nodes are available: 1 Insufficient memory.\e[2J"}]}
- apiVersion: v1
  kind: ConfigMap
  metadata: {namespace: kube-system, name: cluster-autoscaler-status}
  data:
    status: |
      Cluster-autoscaler status at 2020-01-01 00:00:00 +0000 UTC:
      Cluster-wide:
        Health: Healthy (ready=1 unready=0)
      NodeGroups:
        Name: aks-user-1-vmss
        Health: Healthy (ready=1 cloudProviderTarget=1 (minSize=1, maxSize=1))
        ScaleUp: NoActivity (ready=1 cloudProviderTarget=1)
`

func TestWhyAndDoctorNeedOnlyADump(t *testing.T) {
	for typed, want := range map[string]struct {
		status int
		says   []string
	}{
		"why shop/cart":                     {1, []string{"Insufficient memory", "3286Mi of 3319Mi", "at its maximum of 1", "Next: Raise the pool's maximum"}},
		"why Shop/Cart -o json":             {1, []string{`"code": "pool-at-maximum"`}},
		"doctor":                            {1, []string{"node-full", "██████  99%", "2 Burstable", "a dump holds no metrics", "Not checked: use per container"}},
		"doctor -n shop --only best-effort": {0, []string{"Namespace shop has no best-effort findings"}},
		"doctor shop -o json":               {1, []string{`"notRun"`, `"priorities"`}},
		"why shop/crat":                     {2, []string{"The nearest: shop/cart"}},
		"why aks-prod shop/cart":            {2, []string{"--context picks the cluster"}},
		"doctor shpo":                       {2, []string{"Did you mean shop?"}},
		"doctor --cluster aks-prod":         {2, []string{"give --context"}},
	} {
		var out strings.Builder
		status := cli.Run(t.Context(), strings.Fields(typed+" --from -"), strings.NewReader(fullCluster), &out, &out)
		text := out.String()
		// The dump is old, but its autoscaler was not stale when it was taken.
		if status != want.status || strings.Contains(text, "\x1b") || strings.Contains(text, "autoscaler-not-running") || strings.Contains(typed, "json") && !json.Valid([]byte(text)) {
			t.Errorf("%s: status %d:\n%s", typed, status, text)
		}
		for _, phrase := range want.says {
			if !strings.Contains(text, phrase) {
				t.Errorf("%s: no %q in:\n%s", typed, phrase, text)
			}
		}
	}
}
