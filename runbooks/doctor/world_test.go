package doctor_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/sandbox/upgrader"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/doctor"
)

const mi = 1 << 20

var now = time.Date(2026, 8, 1, 20, 0, 0, 0, time.UTC)

// world describes a cluster in a few lines. What it returns can still be edited.
type world struct {
	doctor.Input
	objects []snapshot.Object
	nodes   []*corev1.Node
}

func build(describe func(*world)) doctor.Input {
	w := &world{Input: doctor.Input{
		Now: now, Use: model.Use{Nodes: map[string]model.Amount{}, Pods: map[model.Ref][]model.ContainerUse{}},
		Throttled: map[model.Container]float64{}, History: map[model.Container]model.History{}, Missing: map[doctor.Source]string{},
	}}
	describe(w)
	w.Snap = snapshot.Of(w.objects...)
	return w.Input
}

func add[T snapshot.Object](w *world, path string, o T) T {
	if namespace, name, ok := strings.Cut(path, "/"); ok {
		o.SetNamespace(namespace)
		path = name
	}
	o.SetName(path)
	o.SetUID(types.UID(fmt.Sprint("uid-", len(w.objects))))
	w.objects = append(w.objects, o)
	return o
}

// amounts reads "cpu=1 memory=2Gi".
func amounts(text string) corev1.ResourceList {
	list := corev1.ResourceList{}
	for pair := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(pair, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return list
}

// pool adds nodes named POOL-0, POOL-1 and so on.
func (w *world) pool(name string, count int, size string, zones ...string) (nodes []*corev1.Node) {
	for i := range count {
		n := add(w, fmt.Sprint(name, "-", i), upgrader.Pool{Name: name, Mode: "user", Version: "1.33.5", Zones: zones}.Node(i))
		n.Labels[corev1.LabelHostname], n.Status.Allocatable = n.Name, amounts("cpu=4 memory=16Gi pods=30 "+size)
		nodes = append(nodes, n)
	}
	w.nodes = append(w.nodes, nodes...)
	return nodes
}

type app struct {
	*appsv1.Deployment
	w    *world
	pods []*corev1.Pod
}

type option = func(*corev1.PodSpec)

func asks(requests, limits string) option {
	return func(s *corev1.PodSpec) {
		s.Containers[0].Resources = corev1.ResourceRequirements{Requests: amounts(requests), Limits: amounts(limits)}
	}
}

func class(name string, value int32) option {
	return func(s *corev1.PodSpec) { s.PriorityClassName, s.Priority = name, &value }
}

// app adds a Deployment whose pods are Ready and dealt out over the nodes. Each
// asks for 250m and 128Mi unless told otherwise.
func (w *world) app(path string, replicas int, options ...option) *app {
	namespace, name, _ := strings.Cut(path, "/")
	a := &app{w: w, Deployment: add(w, path, kube.Deployment(namespace, name, int32(replicas)))}
	for _, option := range options {
		option(&a.Spec.Template.Spec)
	}
	owned := func(kind string, by metav1.Object) metav1.ObjectMeta {
		return metav1.ObjectMeta{Labels: a.Spec.Template.Labels, OwnerReferences: []metav1.OwnerReference{
			{APIVersion: "apps/v1", Kind: kind, Name: by.GetName(), UID: by.GetUID(), Controller: new(true)},
		}}
	}
	set := add(w, path+"-5d8", &appsv1.ReplicaSet{ObjectMeta: owned(model.KindDeployment, a), Spec: appsv1.ReplicaSetSpec{Replicas: a.Spec.Replicas}})
	for i := range replicas {
		p := add(w, fmt.Sprint(path, "-5d8-", i), &corev1.Pod{ObjectMeta: owned(model.KindReplicaSet, set), Spec: *a.Spec.Template.Spec.DeepCopy()})
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}}
		if p.Spec.NodeName = fmt.Sprint("unread-", i); len(w.nodes) > 0 {
			p.Spec.NodeName = w.nodes[i%len(w.nodes)].Name
		}
		a.pods = append(a.pods, p)
	}
	return a
}

func (a *app) path() string { return a.Namespace + "/" + a.Name }

const noMemory = "0/1 nodes are available: 1 Insufficient memory."

// pending takes the last pod off its node.
func (a *app) pending(why string) *corev1.Pod {
	p := a.pods[len(a.pods)-1]
	p.Spec.NodeName = ""
	p.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Message: why}}}
	return p
}

// unready has the last pod fail its readiness probe.
func (a *app) unready() *corev1.ContainerStatus {
	p := a.pods[len(a.pods)-1]
	p.Status.Conditions, p.Status.ContainerStatuses = nil, []corev1.ContainerStatus{{Name: "app"}}
	return &p.Status.ContainerStatuses[0]
}

func (a *app) uses(containers ...model.ContainerUse) *app {
	for _, p := range a.pods {
		a.w.Use.Pods[snapshot.RefOf(model.KindPod, p)] = containers
	}
	return a
}

func use(container string, millis, mebibytes int64) model.ContainerUse {
	return model.ContainerUse{Name: container, Amount: model.Amount{CPU: millis, Memory: mebibytes * mi}}
}

// budget adds a minAvailable budget whose status allows so many disruptions.
func (a *app) budget(minAvailable string, allows int32) *app {
	b := add(a.w, a.path(), kube.MinAvailable(a.Namespace, a.Name, minAvailable))
	b.Status = policyv1.PodDisruptionBudgetStatus{ExpectedPods: *a.Spec.Replicas, DisruptionsAllowed: allows}
	return a
}

type scaler struct {
	*autoscalingv2.HorizontalPodAutoscaler
}

func (a *app) hpa(floor, ceiling int32) scaler {
	return scaler{add(a.w, a.path(), &autoscalingv2.HorizontalPodAutoscaler{
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{Kind: model.KindDeployment, Name: a.Name}, MinReplicas: &floor, MaxReplicas: ceiling,
		},
		Status: autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: *a.Spec.Replicas},
	})}
}

// metric adds a utilisation target, and the average that the HPA last saw.
func (h scaler) metric(name corev1.ResourceName, target int32, seen string) scaler {
	h.Spec.Metrics = append(h.Spec.Metrics, autoscalingv2.MetricSpec{Type: "Resource", Resource: &autoscalingv2.ResourceMetricSource{
		Name: name, Target: autoscalingv2.MetricTarget{AverageUtilization: &target},
	}})
	h.Status.CurrentMetrics = append(h.Status.CurrentMetrics, autoscalingv2.MetricStatus{Type: "Resource", Resource: &autoscalingv2.ResourceMetricStatus{
		Name: name, Current: autoscalingv2.MetricValueStatus{AverageValue: new(resource.MustParse(seen))},
	}})
	return h
}

func (h scaler) condition(kind autoscalingv2.HorizontalPodAutoscalerConditionType, status corev1.ConditionStatus, reason, message string) scaler {
	h.Status.Conditions = append(h.Status.Conditions, autoscalingv2.HorizontalPodAutoscalerCondition{Type: kind, Status: status, Reason: reason, Message: message})
	return h
}

func (h scaler) down(window int32, policies ...autoscalingv2.HPAScalingPolicy) *autoscalingv2.HPAScalingRules {
	h.Spec.Behavior = &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleDown: &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: &window, Policies: policies}}
	return h.Spec.Behavior.ScaleDown
}

func (w *world) quota(path, hard, used string) *corev1.ResourceQuota {
	return add(w, path, &corev1.ResourceQuota{
		Spec: corev1.ResourceQuotaSpec{Hard: amounts(hard)}, Status: corev1.ResourceQuotaStatus{Hard: amounts(hard), Used: amounts(used)},
	})
}

func (w *world) limitRange(path, requests, limits string) {
	add(w, path, &corev1.LimitRange{Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{
		{Type: corev1.LimitTypeContainer, DefaultRequest: amounts(requests), Default: amounts(limits)},
	}}})
}

func (w *world) class(name string, value int32) *schedulingv1.PriorityClass {
	return add(w, name, &schedulingv1.PriorityClass{Value: value})
}

// event adds an event on Kind/namespace/name.
func (w *world) event(object string, ago time.Duration, reason, message string) {
	var ref model.Ref
	_ = ref.UnmarshalText([]byte(object))
	add(w, fmt.Sprint("default/event-", len(w.objects)), &corev1.Event{
		InvolvedObject: corev1.ObjectReference{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name},
		Reason:         reason, Message: message, LastTimestamp: metav1.NewTime(now.Add(-ago)),
	})
}

// line is a finding as one line of text to look for phrases in.
func line(f *doctor.Finding) string {
	text := fmt.Sprintf("%s %s %s: %s %s %s", f.Code, f.Effect, f.Object, f.Summary, f.Do, f.Avoid)
	if f.Change != nil {
		text += fmt.Sprintf(" [%s %s %s]", f.Change.Kind, f.Change.Object, f.Change.Value)
	}
	return text + "\n"
}

// inOrder fails unless text has each of the phrases, parted by " … ", after the one before.
func inOrder(t *testing.T, text, phrases string) {
	t.Helper()
	rest := text
	for phrase := range strings.SplitSeq(phrases, " … ") {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("no %q, or not in its place, in:\n%s", phrase, text)
		}
	}
}

// row is a case of a check's table. With nothing wanted, the check must stay quiet.
type row struct {
	name  string
	world func(*world)
	want  string
}

// table runs a check's cases, which must show each of its causes and a sound cluster.
func table(t *testing.T, name string, rows []row) {
	t.Helper()
	check := doctor.Checks[slices.IndexFunc(doctor.Checks, func(c doctor.Check) bool { return c.Name == name })]
	shown := map[model.Code]bool{}
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			text := ""
			for _, f := range doctor.Examine(build(r.world), "").Findings {
				if slices.ContainsFunc(check.Causes, func(c doctor.Cause) bool { return c.Code == f.Code }) {
					text, shown[f.Code] = text+line(f), true
				}
			}
			if r.want == "" && text != "" || strings.Contains(text, "%!") {
				t.Fatalf("found: %s", text)
			}
			inOrder(t, text, r.want)
		})
	}
	if !slices.ContainsFunc(rows, func(r row) bool { return r.want == "" }) {
		t.Error("no case is a sound cluster")
	}
	for _, c := range check.Causes {
		if !shown[c.Code] && flag.Lookup("test.run").Value.String() == "" {
			t.Errorf("no case shows %s", c.Code)
		}
	}
}
