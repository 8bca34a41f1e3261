// Package kubelet plays the kubelet of every node. It runs nothing: it reports
// bound pods as started, and removes those that are being deleted.
package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// Crash is an annotation that makes a pod crash in a loop for as long as it has it.
const Crash = "sandbox.test/crash"

const tick = 50 * time.Millisecond

// Run acts until ctx ends. A pod is Ready once it has been on a node for startup.
func Run(ctx context.Context, c *kube.Client, startup time.Duration) {
	bound := map[string]time.Time{}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		pods, _ := kube.List[*corev1.Pod](ctx, c, kube.Pods, "") // Whatever fails is tried again on the next tick.
		for _, p := range pods {
			if p.Spec.NodeName == "" {
				continue
			}
			if _, seen := bound[string(p.UID)]; !seen {
				bound[string(p.UID)] = time.Now()
			}
			if p.DeletionTimestamp != nil || time.Since(bound[string(p.UID)]) >= startup {
				_ = Sync(ctx, c, p)
			}
		}
	}, tick)
}

// Sync does at once what the kubelet has to do for one bound pod.
func Sync(ctx context.Context, c *kube.Client, p *corev1.Pod) error {
	_, crash := p.Annotations[Crash]
	switch {
	case p.DeletionTimestamp != nil:
		return c.Delete(ctx, kube.Pods.Path(p.Namespace, p.Name))
	case p.Status.Phase == corev1.PodSucceeded, p.Status.Phase == corev1.PodFailed,
		p.Status.Phase == corev1.PodRunning && kube.PodReady(p) != crash:
		return nil
	}
	ready, state := "True", `"state":{"running":{}}`
	if crash {
		ready, state = "False", `"restartCount":7,"state":{"waiting":{"reason":"CrashLoopBackOff"}},"lastState":{"terminated":{"reason":"OOMKilled","exitCode":137}}`
	}
	container := p.Spec.Containers[0]
	return c.Patch(ctx, kube.Pods.Path(p.Namespace, p.Name, "status"), fmt.Sprintf(
		`{"status":{"phase":"Running","conditions":[{"type":"Ready","status":%q,"lastTransitionTime":%q}],"containerStatuses":[{"name":%q,"image":%q,"ready":%t,%s}]}}`,
		ready, time.Now().UTC().Format(time.RFC3339), container.Name, container.Image, !crash, state))
}
