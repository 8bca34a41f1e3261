package commands_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/sandbox/kube"
	"github.com/sluice/sluice/internal/view"
)

func TestHostileTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = "=cmd()|<!channel> @here <script>alert(1)</script>;@SUM(1) \x1b[2J\u009b\u202e"
	var log demotest.Buffer
	demotest.PlayWith(t, demo.Scenario{Setup: func(s *demo.Stage) {
		strictBudget(s)
		for _, id := range []string{sandbox.OnCall, sandbox.Approver} {
			s.Slack.SetUser(fakeslack.User{ID: id, Team: fakeslack.Team, Name: hostile})
		}
	}, Play: func(s *demo.Stage) {
		s.Type(sandbox.OnCall, demo.Upgrade)
		s.Submit(sandbox.Approver, s.Open(sandbox.Approver, s.Request(), "Deny"), demo.Values{"reason": hostile + "\n✓ 2026-01-01 00:00 UTC  Forged."})
		s.Await("closed as")
		s.Says(s.Type(sandbox.Manager, "audit"), "<!channel> @here <script>")
		outputs := []string{onData(s, "audit"), onData(s, "audit", "-o", "json"), onData(s, "audit", "export", "--format", "jsonl")}
		lacks(s, outputs[0], "\n✓ 2026-01-01")
		for _, page := range []string{onData(s, "report", "R-1"), string(postedReport(s).File.Content)} {
			s.Says(page, "&lt;script&gt;")
			lacks(s, page, "<script")
			outputs = append(outputs, page)
		}
		row := changeRows(s, onData(s, "audit", "export"))[0]
		s.Says(row["Requester"], "'=cmd()", ";'@SUM")
		s.Says(row["Exceptions"], "Denied by")
		for _, cell := range row {
			s.Expect(!regexp.MustCompile(`(^|;)\s*[=+@-]`).MatchString(cell), "a formula: %q", cell)
			outputs = append(outputs, cell)
		}
		for _, m := range s.Slack.Messages() {
			lacks(s, m.Text, "<")
			// A mention is an ID, which Slack itself turns into the name.
			outputs = append(outputs, m.Text, strings.ReplaceAll(s.Slack.Read(m.Blocks), "@"+hostile, ""))
		}
		for _, out := range outputs {
			s.Expect(out == view.Printable(out), "could steer a terminal: %q", out)
		}
		s.Says(log.String(), `"msg":"audit"`, `"kind":"approval"`, `"hash":"`)
		lacks(s, log.String(), "\x1b", "\u009b", "\u202e")
	}}, demo.Options{Log: &log})
}

func TestAPlantedTokenAppearsNowhere(t *testing.T) {
	t.Parallel()
	const token = "ghp_PlantedToken0123456789"
	var log demotest.Buffer
	demotest.PlayWith(t, demo.Scenario{Setup: func(s *demo.Stage) { plant(s, token) }, Play: func(s *demo.Stage) {
		raw, err := kube.List[corev1.Pod](s.Context(), s.Kube, kube.Pods, demo.Namespace)
		s.Must(err)
		s.Expect(strings.Count(fmt.Sprint(raw), token) > 10, "the token was not planted")
		for _, command := range []string{"check " + sandbox.Cluster + " " + sandbox.Pool, "doctor " + sandbox.Cluster, "why " + sandbox.Cluster + " " + demo.Namespace + "/leaky", demo.Upgrade} {
			s.Type(sandbox.OnCall, command)
		}
		s.Approve(s.Request())
		s.Await("Changed PodDisruptionBudget")
		s.Type(sandbox.OnCall, "stop R-1")
		postedReport(s)
		everything := unzip(s, onData(s, "report", "R-1", "--format", "zip"))
		s.Says(fmt.Sprint(everything), "leaky", "FailedPreStopHook")
		everything["log"], everything["database"] = log.String(), onData(s, "backup", "-")
		for _, m := range s.Slack.Messages() {
			if everything[m.TS] = m.Text + s.Slack.Read(m.Blocks); m.File != nil {
				everything[m.TS] += string(m.File.Content)
			}
		}
		for name, text := range everything {
			at := strings.Index(text, token)
			s.Expect(at < 0, "the token is in %s: %s", name, text[max(at-200, 0):max(at, 0)])
		}
	}}, demo.Options{Log: &log})
}

// plant puts the token wherever a workload's secrets turn up.
func plant(s *demo.Stage, token string) {
	d := kube.Deployment(demo.Namespace, demo.Orders, 3)
	notes := map[string]string{"example.com/key": token, corev1.LastAppliedConfigAnnotation: token}
	d.Annotations, d.Spec.Template.Annotations = notes, notes
	c, run := &d.Spec.Template.Spec.Containers[0], &corev1.ExecAction{Command: []string{"curl", token}}
	c.Env, c.Command, c.Args = []corev1.EnvVar{{Name: "KEY", Value: token}}, []string{"app", token}, []string{"--key=" + token}
	c.ReadinessProbe, c.Lifecycle = &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: run}}, &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Exec: run}}
	s.Deploy(d, kube.MinAvailable(demo.Namespace, demo.Orders, "100%"))
	s.Azure.With(sandbox.Cluster, sandbox.Pool, func(p *fakeazure.Pool) { p.Reimage = time.Hour })

	leaky := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: "leaky", Annotations: notes}, Spec: d.Spec.Template.Spec}
	leaky.Spec.NodeName, leaky.Spec.InitContainers = "elsewhere", []corev1.Container{*c}
	leaky.Status = corev1.PodStatus{
		Phase: corev1.PodFailed, Message: token, Conditions: []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, Message: token}},
		ContainerStatuses: []corev1.ContainerStatus{{
			Name: c.Name, RestartCount: 9, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "RunContainerError", Message: token}},
			LastTerminationState: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Error", ExitCode: 1, Message: token}},
		}},
	}
	s.Create(kube.Pods, leaky)
	for _, reason := range []string{"Unhealthy", "FailedPreStopHook", "FailedPostStartHook", "Failed", "BackOff", "SyncFailed"} {
		s.Create(kube.Events, &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{Namespace: demo.Namespace, Name: strings.ToLower(reason), Annotations: notes}, Type: corev1.EventTypeWarning,
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: demo.Namespace, Name: leaky.Name},
			Reason:         reason, Message: "curl " + token + " failed", LastTimestamp: metav1.Now(),
		})
	}
}
