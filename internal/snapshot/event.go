package snapshot

import (
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

var (
	// Events whose text is composed by the control plane, the autoscalers or AKS.
	// Others can quote a command line, a URL or a container's output.
	composed = regexp.MustCompile(`^(Drain|Surge|Cordon|Upgrade|FailedScheduling|FailedCreate|Preempted|Evicted|FailedAttachVolume|` +
		`CalculateExpectedPodCountFailed|UnmanagedPods|NoControllers|FailedGet\w*|FailedComputeMetricsReplicas|FailedRescale|SuccessfulRescale|` +
		`(Triggered|NotTrigger)ScaleUp|(Scaled|FailedToScale)UpGroup|ScaleUpTimedOut|ScaleDown\w*|MaxNodesTotalReached|ClusterUnhealthy|DeleteUnregistered)$`)
	whichProbe = regexp.MustCompile(`^(Readiness|Liveness|Startup) probe (failed|errored)`)
)

func trimEvent(e *corev1.Event) {
	if !composed.MatchString(e.Reason) {
		e.Message = whichProbe.FindString(e.Message)
	}
}
