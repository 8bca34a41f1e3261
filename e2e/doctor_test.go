//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/sluice/sluice/internal/cli"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/kubelet"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/runbooks/doctor"
)

// ward is a namespace with a one-node pool of the same name, to which its pods keep.
type ward struct {
	*testing.T
	*controlplane.Plane
	name string
}

func newWard(t *testing.T, plane *controlplane.Plane, name, memory string) ward {
	w, node := ward{t, plane, name}, upgrader.Pool{Name: name, Mode: "user", Version: "1.33.5"}.Node(0)
	node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse(memory)
	noError(t, plane.Create(t.Context(), kube.Nodes, node))
	noError(t, plane.Create(t.Context(), kube.Namespaces, kube.Namespace(name)))
	return w
}

// post creates an object from the JSON of its fields.
func (w ward) post(r kube.Resource, namespace, name, fields string) {
	w.Helper()
	noError(w, w.Do(w.Context(), http.MethodPost, r.Path(namespace), fmt.Sprintf(`{"metadata":{"name":%q},%s}`, name, fields), nil))
}

func (w ward) patch(r kube.Resource, name, spec string) {
	w.Helper()
	noError(w, w.Patch(w.Context(), r.Path(w.name, name), `{"spec":`+spec+`}`))
}

func (w ward) until(what string, holds func() bool) {
	w.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			w.Fatalf("never: %s\n%s", what, w.sluice("doctor", w.name))
		}
	}
}

// deploy starts a workload with the given JSON as its container's resources.
func (w ward) deploy(name string, replicas int, class, resources string) {
	w.Helper()
	d := kube.Deployment(w.name, name, int32(replicas))
	spec := &d.Spec.Template.Spec
	spec.NodeSelector, spec.PriorityClassName, spec.Containers[0].Resources = map[string]string{"agentpool": w.name}, class, corev1.ResourceRequirements{}
	noError(w, json.Unmarshal([]byte(resources), &spec.Containers[0].Resources))
	noError(w, w.Create(w.Context(), kube.Deployments, d))
	w.until(name+" has rolled out", func() bool {
		d, err := kube.Get[appsv1.Deployment](w.Context(), w.Client, kube.Deployments.Path(w.name, name))
		return err == nil && int(d.Status.AvailableReplicas) == replicas
	})
}

func (w ward) quota(hard string) {
	w.post(kube.Quotas, w.name, "compute", `"spec":{"hard":`+hard+`}`)
	w.until("the quota is counted", func() bool {
		q, err := kube.Get[corev1.ResourceQuota](w.Context(), w.Client, kube.Quotas.Path(w.name, "compute"))
		return err == nil && len(q.Status.Used) > 0
	})
}

func (w ward) pods(app string) []*corev1.Pod {
	pods, err := kube.List[*corev1.Pod](w.Context(), w.Client, kube.Pods, w.name)
	noError(w, err)
	return slices.DeleteFunc(pods, func(p *corev1.Pod) bool { return p.Labels["app"] != app })
}

// settles waits until a workload has so many pods Ready, and so many that the scheduler cannot place.
func (w ward) settles(app string, ready, pending int) {
	w.Helper()
	w.until(fmt.Sprintf("%s has %d Ready and %d Pending", app, ready, pending), func() bool {
		r, p := 0, 0
		for _, pod := range w.pods(app) {
			if kube.PodReady(pod) {
				r++
			} else if len(pod.Status.Conditions) > 0 && pod.Status.Conditions[0].Reason == corev1.PodReasonUnschedulable {
				p++
			}
		}
		return r == ready && p == pending
	})
}

func (w ward) sluice(args ...string) string {
	var out strings.Builder
	cli.Run(w.Context(), append(args, "--kubeconfig", w.KubeconfigFile), nil, &out, &out)
	return out.String()
}

func (w ward) report(args ...string) (r doctor.Report) {
	out := w.sluice(append(args, "-o", "json")...)
	if err := json.Unmarshal([]byte(out), &r); err != nil {
		w.Fatal(out)
	}
	return r
}

// finds waits for a finding that says all of the phrases.
func (w ward) finds(code model.Code, phrases ...string) (found *doctor.Finding) {
	w.Helper()
	w.until(fmt.Sprintf("doctor finds %s %q", code, phrases), func() bool {
		return slices.ContainsFunc(w.report("doctor", w.name).Only(code).Findings, func(f *doctor.Finding) bool {
			found = f
			return !slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(f.Summary+f.Avoid, phrase) })
		})
	})
	return found
}

func (w ward) quietOn(code model.Code) {
	w.Helper()
	if found := w.report("doctor", w.name).Only(code).Findings; len(found) > 0 {
		w.Fatalf("doctor finds %+v", found[0])
	}
}

const smallPod, largePod = `{"requests":{"memory":"128Mi"}}`, `{"requests":{"memory":"1Gi"}}`

// Each case has doctor say what will happen, and then has Kubernetes do it.
func TestDoctorsClaimsHoldOnAControlPlane(t *testing.T) {
	t.Parallel()
	plane := demotest.ControlPlane(t)
	go kubelet.Run(t.Context(), plane.Client, 0)
	for _, c := range []struct {
		name, memory string
		claim        func(ward)
	}{
		{"headroom", "16Gi", aQuotasCeilingAndItsSuggestedSizeAreRight},
		{"frozen", "16Gi", aQuotaOnWhatPodsDoNotSetFreezesThem},
		{"tight", "300Mi", raisingAQuotaAloneLeavesAPodPending},
		{"defaults", "3319Mi", defaultsReachOnlyNewPodsAndCanFillANode},
		{"preempt", "3Gi", theNamedPodIsPreempted},
		{"sources", "16Gi", theAutoscalersAreRead}, // Last: it breaks discovery.
	} {
		t.Run(c.name, func(t *testing.T) { c.claim(newWard(t, plane, c.name, c.memory)) })
	}
}

func aQuotasCeilingAndItsSuggestedSizeAreRight(w ward) {
	w.deploy("other", 2, "", smallPod)
	w.deploy("cart", 2, "", smallPod)
	w.quota(`{"requests.memory":"1152Mi"}`)
	w.post(kube.Autoscalers, w.name, "cart", `"spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"cart"},"minReplicas":2,"maxReplicas":5}`)
	change := w.finds("quota-no-headroom", "make 7 pods, under a ceiling of 7", "no margin").Change
	noError(w, w.Delete(w.Context(), kube.Autoscalers.Path(w.name, "cart")))
	w.patch(kube.Deployments, "cart", `{"replicas":9}`)
	w.settles("cart", 7, 0)
	w.finds("pods-refused", "exceeded quota: compute", "2 replicas short", "still reports success", "A node has room")
	name, value, _ := strings.Cut(change.Value, "=")
	w.patch(kube.Quotas, "compute", fmt.Sprintf(`{"hard":{%q:%q}}`, name, value))
	w.settles("cart", 8, 0)
	w.finds("pods-refused", "1 replica short")
}

func aQuotaOnWhatPodsDoNotSetFreezesThem(w ward) {
	w.deploy("cart", 2, "", smallPod)
	w.quota(`{"limits.cpu":"8"}`)
	w.finds("quota-freezes-namespace", "limits.cpu")
	w.settles("cart", 2, 0)
	noError(w, w.Evict(w.Context(), w.name, w.pods("cart")[0].Name))
	w.finds("pods-refused", "must specify limits.cpu")
	w.post(kube.LimitRanges, w.name, "defaults", `"spec":{"limits":[{"type":"Container","default":{"cpu":"1"}}]}`)
	w.quietOn("quota-freezes-namespace")
	w.settles("cart", 2, 0)
}

func raisingAQuotaAloneLeavesAPodPending(w ward) {
	w.deploy("cart", 2, "", smallPod)
	w.quota(`{"pods":"2"}`)
	w.patch(kube.Deployments, "cart", `{"replicas":3}`)
	if f := w.finds("pods-refused", "No node has room", "turns a refusal into a Pending pod"); f.Change != nil {
		w.Errorf("it offers %+v", f.Change)
	}
	w.patch(kube.Quotas, "compute", `{"hard":{"pods":"9"}}`)
	w.settles("cart", 2, 1)
}

func defaultsReachOnlyNewPodsAndCanFillANode(w ward) {
	w.deploy("db", 1, "", `{"limits":{"memory":"3100Mi"}}`)
	w.deploy("agent", 4, "", `{}`)
	w.finds("no-limit-range", "64Mi would add 256Mi", "overfills 1 node")
	w.post(kube.LimitRanges, w.name, "defaults", `"spec":{"limits":[{"type":"Container","defaultRequest":{"memory":"64Mi"}}]}`)
	w.finds("pods-predate-limit-range", "4 pods", "would add 256Mi", "overfills 1 node")
	for _, p := range w.pods("agent") {
		if p.Status.QOSClass != corev1.PodQOSBestEffort {
			w.Fatalf("the LimitRange reached %s", p.Name)
		}
		noError(w, w.Delete(w.Context(), kube.Pods.Path(w.name, p.Name)))
	}
	w.settles("agent", 3, 1)
	w.quietOn("pods-predate-limit-range")
	w.finds("node-full", "3292Mi of 3319Mi", "asks for 64Mi and stays Pending")
}

func theNamedPodIsPreempted(w ward) {
	for name, fields := range map[string]string{"low": `"value":1`, "middle": `"value":10,"preemptionPolicy":"Never"`, "high": `"value":1000`} {
		w.post(kube.Priorities, "", name, fields)
	}
	const guaranteed = `{"limits":{"cpu":"100m","memory":"1Gi"}}`
	w.deploy("low", 1, "low", guaranteed)
	w.deploy("middle", 1, "middle", largePod)
	w.deploy("pay", 1, "high", largePod)
	w.deploy("agent", 1, "system-node-critical", `{}`)
	w.deploy("addon", 1, "system-cluster-critical", `{}`)
	tiers, _ := json.Marshal(w.report("doctor", w.name).Priorities)
	for _, want := range []string{`"system-node-critical","value":2000001000`, `"system-cluster-critical","value":2000000000`, `"low","value":1,"guaranteed":1`} {
		if !strings.Contains(string(tiers), want) || w.pods("low")[0].Status.QOSClass != corev1.PodQOSGuaranteed {
			w.Errorf("no %s in %s", want, tiers)
		}
	}

	// Never preempts nobody, and doctor says nothing of that workload.
	if found := w.report("doctor", w.name).Only("would-preempt").Findings; len(found) != 1 || found[0].Object.Name != "pay" {
		w.Fatalf("doctor finds %d preemptions", len(found))
	}
	w.patch(kube.Deployments, "middle", `{"replicas":2}`)
	w.settles("middle", 1, 1)
	w.settles("low", 1, 0)
	w.patch(kube.Deployments, "middle", `{"replicas":1}`)
	w.settles("middle", 1, 0)

	preempts := func(victim, spared string) {
		w.Helper()
		w.finds("would-preempt", "would preempt "+w.name+"/"+w.pods(victim)[0].Name)
		w.patch(kube.Deployments, "pay", `{"replicas":2}`)
		w.settles("pay", 2, 0)
		w.settles(victim, 0, 1)
		w.settles(spared, 1, 0)
		w.patch(kube.Deployments, "pay", `{"replicas":1}`)
		w.settles("pay", 1, 0)
		w.settles(victim, 1, 0)
	}
	preempts("low", "middle") // Though it is Guaranteed.
	noError(w, w.Create(w.Context(), kube.Budgets, kube.MinAvailable(w.name, "low", "1")))
	preempts("middle", "low")
	noError(w, w.Create(w.Context(), kube.Budgets, kube.MinAvailable(w.name, "middle", "1")))
	w.finds("would-preempt", "That breaks budget "+w.name+"/low")
	preempts("low", "middle")
}

func theAutoscalersAreRead(w ward) {
	w.deploy("cart", 1, "", `{"requests":{"cpu":"3"}}`)
	w.patch(kube.Deployments, "cart", `{"replicas":2}`)
	w.settles("cart", 1, 1)
	w.post(kube.Events, w.name, "told", fmt.Sprintf(`"involvedObject":{"kind":"Pod","namespace":%q,"name":%q},"source":{"component":"cluster-autoscaler"},
		"type":"Normal","reason":"NotTriggerScaleUp","message":"pod didn't trigger scale-up: 1 max node group size reached"`,
		w.name, w.pods("cart")[slices.IndexFunc(w.pods("cart"), func(p *corev1.Pod) bool { return p.Spec.NodeName == "" })].Name))
	w.post(kube.ConfigMaps, "kube-system", doctor.StatusRef.Name, `"data":{"status":"time: 2026-01-01T00:00:00Z\nautoscalerStatus: Running"}`)
	w.finds("autoscaler-not-running", "last written")
	if answer := w.sluice("why", w.name+"/cart"); !strings.Contains(answer, "Insufficient cpu") || !strings.Contains(answer, "max node group size reached") {
		w.Error(answer)
	}
	w.post(kube.Autoscalers, w.name, "cart", `"spec":{"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"cart"},"minReplicas":2,"maxReplicas":5}`)
	w.finds("hpa-metrics-unreadable", "FailedGetResourceMetric")
	w.quietOn("metrics-api-down")
	w.post(kube.Resource{APIVersion: "apiregistration.k8s.io/v1", Name: "apiservices"}, "", "v1beta1.metrics.k8s.io",
		`"spec":{"group":"metrics.k8s.io","version":"v1beta1","groupPriorityMinimum":100,"versionPriority":100,"service":{"namespace":"kube-system","name":"absent"}}`)
	w.finds("metrics-api-down")
}
