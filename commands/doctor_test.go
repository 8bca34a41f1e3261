package commands_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeslack"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

// pressOnReply presses a button on the newest message.
func pressOnReply(s *demo.Stage, label string) string {
	var reply fakeslack.Message
	for _, m := range s.Slack.Messages() {
		if m.For == sandbox.OnCall {
			reply = m
		}
	}
	return s.Press(sandbox.OnCall, reply, label)
}

func TestWhyOffersTheChangeThatWouldHelp(t *testing.T) {
	t.Parallel()
	for minAvailable, want := range map[string][2]string{"3": {"Scale to 4 for 2 h", "replicas"}, "100%": {"Relax the budget for 2 h", "minAvailable"}} {
		demotest.Play(t, func(s *demo.Stage) { s.DeployOrders(minAvailable) }, func(s *demo.Stage) {
			s.Says(s.Type(sandbox.OnCall, "why aks-prod-weu orders-prod/order-api"), "The nearest: orders-prod/orders-api")
			s.Says(s.Type(sandbox.OnCall, "why aks-prod-weu order-prod/orders-api"), "The nearest: orders-prod/orders-api")
			s.Says(s.Type(sandbox.OnCall, "Why AKS-PROD-WEU `Orders-Prod/orders-api`"), "blocks a drain", "minAvailable: "+minAvailable, "Next:")
			s.Says(pressOnReply(s, want[0]), "Nothing changes until it is approved")
			s.Request(demo.Orders, want[1])
			s.AsItWas(minAvailable)
		})
	}
}

func TestTheButtonsForAFloorAndAQuotaAskForThoseChanges(t *testing.T) {
	t.Parallel()
	for minAvailable, want := range map[string][2]string{"3": {"Raise the floor to 4 for 2 h", "minReplicas"}, "2": {"Raise the quota for 2 h", "requests.cpu"}} {
		demotest.Play(t, func(s *demo.Stage) {
			s.DeployOrders(minAvailable)
			meta := metav1.ObjectMeta{Namespace: demo.Namespace, Name: demo.Orders}
			s.Create(kube.Autoscalers, &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: meta, Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
				ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: demo.Orders}, MinReplicas: new(int32(3)), MaxReplicas: 5,
			}})
			hard := corev1.ResourceList{"pods": resource.MustParse("7"), "requests.cpu": resource.MustParse("1750m")}
			s.Create(kube.Quotas, &corev1.ResourceQuota{ObjectMeta: meta, Spec: corev1.ResourceQuotaSpec{Hard: hard}})
		}, func(s *demo.Stage) {
			s.Type(sandbox.OnCall, "why aks-prod-weu orders-prod/orders-api")
			s.Says(pressOnReply(s, want[0]), "Nothing changes until it is approved")
			s.Request(want[1])
		})
	}
}

func TestDoctorFitsManyFindingsIntoOneMessage(t *testing.T) {
	t.Parallel()
	demotest.Play(t, func(s *demo.Stage) {
		s.DeployOrders("3")
		for i := range 30 {
			d := kube.Deployment(demo.Namespace, fmt.Sprintf("batch-%02d", i), 1)
			d.Spec.Template.Spec.Containers[0].Resources = corev1.ResourceRequirements{}
			s.Create(kube.Deployments, d)
		}
		s.Until("all are Ready", func() bool {
			return !slices.ContainsFunc(s.Pods(), func(p *corev1.Pod) bool { return !kube.PodReady(p) }) && len(s.Pods()) == 33
		})
		s.Config.Clusters[0].Doctor.Accept = []config.Accept{{Code: "best-effort", Object: "Deployment/*/batch-2*", Reason: "Meant to give way."}}
	}, func(s *demo.Stage) {
		report := s.Type(sandbox.Bystander, "doctor aks-prod-weu")
		s.Says(report, "A budget needs every replica", "accepts 10 more", "requests", "░", "3 Burstable, 30 BestEffort", "Not checked: right-sizing")
		s.Expect(!strings.Contains(report, "left out for length"), "it was cut: %s", report)
		s.Says(s.Type(sandbox.OnCall, "doctor aks-prod-weu only=Best-Effort"), "20 findings", "batch-19", "Meant to give way.")
		s.Says(s.Type(sandbox.OnCall, "doctor aks-prod-weu only=besteffort"), "Did you mean best-effort?")
		s.Says(s.Type(sandbox.OnCall, "doctor aks-prod-weu orders-prd"), "Did you mean orders-prod?")
		s.Type(sandbox.OnCall, "doctor aks-prod-weu")
		s.Says(pressOnReply(s, "Why orders-api?"), "blocks a drain")
		s.Type(sandbox.OnCall, "doctor aks-prod-weu")
		s.Says(pressOnReply(s, "All 30"), "30 findings to act on, from 1 cause")
	})
}
