package doctor_test

import (
	"testing"
	"time"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func cart(w *world, replicas int) scaler { return w.app("shop/cart", replicas).hpa(2, 5) }

func TestHPAConditions(t *testing.T) {
	table(t, "HPA conditions", []row{
		{"its target is gone", func(w *world) {
			cart(w, 2).condition("AbleToScale", "False", "FailedGetScale", `deployments/scale.apps "kart" not found`).Spec.ScaleTargetRef.Name = "kart"
		}, `hpa-cannot-scale slows HorizontalPodAutoscaler/shop/cart: AbleToScale is False (FailedGetScale) … "kart" not found`},
		{"two scale the same pods", func(w *world) {
			cart(w, 2).condition("ScalingActive", "False", "AmbiguousSelector", "controlled by more than one hpa")
		}, "hpa-cannot-scale … AmbiguousSelector"},
		{"a container has no request", func(w *world) {
			cart(w, 4).condition("ScalingActive", "False", "FailedGetResourceMetric", "missing request for cpu in container proxy")
		}, "hpa-metrics-unreadable … stays at 4 … Give every container a request"},
		{"one metric of two fails", func(w *world) {
			h := cart(w, 4).metric("cpu", 80, "200m").metric("memory", 80, "1Mi")
			h.Status.CurrentMetrics[1] = autoscalingv2.MetricStatus{}
			w.event("HorizontalPodAutoscaler/shop/cart", time.Minute, "FailedGetExternalMetric", "unable to get external metric queue")
		}, "cannot read 1 of its 2 metrics: unable to get external metric queue"},
		{"the metrics API is down", func(w *world) { w.MetricsDown = true }, "metrics-api-down slows APIService/v1beta1.metrics.k8s.io"},
		{"at its maximum", func(w *world) { cart(w, 5).condition("ScalingLimited", "True", "TooManyReplicas", "") }, "hpa-at-maximum advice … maxReplicas: 5"},
		{"put at zero", func(w *world) { cart(w, 0).condition("ScalingActive", "False", "ScalingDisabled", "") }, ""},
		{"at its floor, after an old failure", func(w *world) {
			cart(w, 2).metric("cpu", 80, "9m").condition("ScalingActive", "True", "ValidMetricFound", "").condition("ScalingLimited", "True", "TooFewReplicas", "")
			w.event("HorizontalPodAutoscaler/shop/cart", time.Minute, "FailedGetResourceMetric", "no metrics returned")
		}, ""},
	})
}

func TestHPABehaviour(t *testing.T) {
	onePod, half := autoscalingv2.HPAScalingPolicy{Type: "Pods", Value: 1, PeriodSeconds: 600}, autoscalingv2.HPAScalingPolicy{Type: "Percent", Value: 50, PeriodSeconds: 60}
	table(t, "HPA behaviour", []row{
		{"a window of 600 s", func(w *world) { cart(w, 5).condition("AbleToScale", "True", "ScaleDownStabilized", "").down(600) },
			"hpa-slow-to-come-down advice … the last 600 s. … from 5 is due by 2026-08-01 20:10 UTC. … 60-120 s"},
		{"the default window, while it holds", func(w *world) { cart(w, 4).condition("AbleToScale", "True", "ScaleDownStabilized", "") }, "300 s … 20:05 UTC"},
		{"a timid policy", func(w *world) { cart(w, 4).condition("ScalingLimited", "True", "ScaleDownLimit", "").down(0, onePod) }, "takes 20 min from 5 replicas to 2 … from 4 … by 2026-08-01 20:10 UTC"},
		{"the more timid of two", func(w *world) {
			cart(w, 2).down(0, half, onePod).SelectPolicy = new(autoscalingv2.MinChangePolicySelect)
		}, "takes 20 min"},
		{"disabled", func(w *world) { cart(w, 4).down(0).SelectPolicy = new(autoscalingv2.DisabledPolicySelect) }, "never comes down"},
		{"the bolder of two", func(w *world) { cart(w, 4).down(120, onePod, half) }, ""},
		{"sound", func(w *world) { cart(w, 4) }, ""},
	})
}

func TestHPAMemoryTargets(t *testing.T) {
	table(t, "HPA memory targets", []row{
		{"89Mi of 128Mi against 80%", func(w *world) { cart(w, 4).metric("memory", 80, "89Mi") },
			"hpa-pinned-by-memory advice … 89Mi of its 128Mi request (70%) against a target of 80%. That holds every count from 2 to 5. 4→3 needs 60% and 3→2 needs 53%. Scale on CPU alone"},
		{"a 96Mi request", func(w *world) { w.app("shop/cart", 3, asks("memory=96Mi", "")).hpa(2, 5).metric("memory", 80, "89Mi") }, "96Mi request (93%) … scales up for ever"},
		{"the tolerance holds a large count", func(w *world) { w.app("shop/cart", 20).hpa(2, 40).metric("memory", 80, "95Mi") }, "from 2 to 40. 20→19 needs 72%"},
		{"a target that is an amount", func(w *world) {
			cart(w, 3).metric("memory", 0, "89Mi").Spec.Metrics[0].Resource.Target = autoscalingv2.MetricTarget{AverageValue: new(amounts("m=120Mi")["m"])}
		}, "89Mi against a target of 120Mi. That holds every count from 2 to 3. 3→2 needs 80Mi."},
		{"53% steps down to the floor", func(w *world) { cart(w, 4).metric("memory", 80, "68Mi") }, ""},
		{"CPU alone", func(w *world) { cart(w, 4).metric("cpu", 80, "190m") }, ""},
	})
}

func TestScaleToZero(t *testing.T) {
	table(t, "scale to zero", []row{
		{"idle at one", func(w *world) { w.app("shop/cart", 1).hpa(1, 5).metric("cpu", 80, "1m") },
			"hpa-stops-at-one advice … one replica is in fact intended … KEDA or Knative … feature gate and an object or external metric … wake it from zero"},
		{"zero on CPU alone", func(w *world) { w.app("shop/cart", 1).hpa(0, 5).metric("cpu", 80, "100m") }, "minReplicas: 0 and no object or external metric"},
		{"zero on a queue", func(w *world) {
			w.app("shop/cart", 0).hpa(0, 5).Spec.Metrics = []autoscalingv2.MetricSpec{{External: &autoscalingv2.ExternalMetricSource{}}}
		}, ""},
		{"under KEDA", func(w *world) {
			w.app("shop/cart", 1).hpa(1, 5).metric("cpu", 80, "1m").Labels = map[string]string{"scaledobject.keda.sh/name": "cart"}
		}, ""},
		{"one busy replica", func(w *world) { w.app("shop/cart", 1).hpa(1, 5).metric("cpu", 80, "100m") }, ""},
	})
}

func TestHPAFloors(t *testing.T) {
	table(t, "HPA floors", []row{
		{"minAvailable at the floor, while the load is high", func(w *world) { w.app("shop/cart", 4).budget("2", 2).hpa(2, 5) },
			"hpa-floor-under-budget may-block … floor is 2 replicas … minAvailable: 2 … only because the load keeps it at 4. Raise minReplicas to 3 … only blocks the drain … [raise-floor Deployment/shop/cart 3]"},
		{"above the floor", func(w *world) { w.app("shop/cart", 2).budget("3", 0).hpa(2, 5) }, "Raise minReplicas to 4"},
		{"80% needs 5", func(w *world) { w.app("shop/cart", 2).budget("80%", 0).hpa(2, 5) }, "Raise minReplicas to 5"},
		{"90% needs 10", func(w *world) { w.app("shop/cart", 2).budget("90%", 0).hpa(2, 5) }, "Raise minReplicas to 10"},
		{"sound", func(w *world) { w.app("shop/cart", 3).budget("2", 1).hpa(3, 5) }, ""},
	})
}

// leaving has a pod with 120 s of grace and a 30 s preStop that was told to go a while ago.
func leaving(w *world, ago time.Duration) *app {
	a := w.app("shop/cart", 3, func(s *corev1.PodSpec) {
		s.TerminationGracePeriodSeconds = new(int64(120))
		s.Containers[0].Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: &corev1.ExecAction{Command: []string{"sh", "-c", "sleep 30"}}}}
	})
	a.Spec.Replicas, a.pods[2].DeletionTimestamp = new(int32(2)), new(metav1.NewTime(now.Add(120*time.Second-ago)))
	return a
}

func TestTermination(t *testing.T) {
	table(t, "termination", []row{
		{"past its preStop", func(w *world) { leaving(w, 50*time.Second) },
			"slow-termination slows Deployment/shop/cart: It has 1 pod in Terminating, cart-5d8-2 for 50 s of a 120 s grace period. Its 30 s preStop is over, so the process ignores SIGTERM or waits on long-lived streams."},
		{"a finalizer", func(w *world) { leaving(w, time.Hour).pods[2].Finalizers = []string{"example.com/backup"} }, "Finalizer example.com/backup holds it. Repair the controller"},
		{"a dead kubelet", func(w *world) { w.pool("user", 3, ""); leaving(w, time.Hour) }, "The kubelet of user-2 should have killed it"},
		{"only just told to go", func(w *world) { leaving(w, 20*time.Second) }, ""},
	})
}

func meshed(w *world, app, proxy int64) scaler {
	return w.app("shop/cart", 4, func(s *corev1.PodSpec) {
		s.InitContainers = []corev1.Container{{Name: "proxy", RestartPolicy: new(corev1.ContainerRestartPolicyAlways), Resources: corev1.ResourceRequirements{Requests: amounts("cpu=50m")}}}
	}).uses(use("app", app, 60), use("proxy", proxy, 40)).hpa(2, 5)
}

func TestUsePerContainer(t *testing.T) {
	table(t, "use per container", []row{
		{"a sidecar does the work", func(w *world) { meshed(w, 2, 140).metric("cpu", 50, "142m") }, "hpa-held-by-sidecar … 4 replicas, and 99% … proxy 140m (40Mi) and app 2m (60Mi). … ContainerResource"},
		{"the application does", func(w *world) { meshed(w, 130, 12).metric("cpu", 50, "142m") }, ""},
		{"both are idle", func(w *world) { meshed(w, 2, 9).metric("cpu", 50, "11m") }, ""},
	})
}
