package doctor

import (
	"cmp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
)

var terminationCheck = Check{Name: "termination", Causes: []Cause{lingering}, run: (*exam).lingeringPods}

var lingering = Cause{
	Code: "slow-termination", Title: "Pods linger in Terminating",
	Do:    "Have the process exit on SIGTERM and close long-lived streams, and keep preStop no longer than the load balancer needs.",
	Avoid: "Do not force-delete: the process may still be running.",
}

// prompt is how long a pod may take to leave and pass unremarked: the default grace period.
const prompt = 30 * time.Second

func graceOf(spec *corev1.PodSpec) time.Duration {
	return time.Duration(*cmp.Or(spec.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))) * time.Second
}

// preStopOf returns the longest sleep among the pod's preStop hooks, and whether it has any hook.
func preStopOf(spec *corev1.PodSpec) (sleep time.Duration, hooked bool) {
	for _, c := range running(spec) {
		if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
			if hooked = true; c.Lifecycle.PreStop.Sleep != nil {
				sleep = max(sleep, time.Duration(c.Lifecycle.PreStop.Sleep.Seconds)*time.Second)
			}
		}
	}
	return sleep, hooked
}

func (e *exam) lingeringPods() {
	leaving := func(p *snapshot.Pod) time.Duration { return e.Now.Sub(p.Deleted) + graceOf(&p.Shape.Spec) }
	for _, w := range e.workloads {
		pods := where(w.Pods, func(p *snapshot.Pod) bool { return p.Terminating() && leaving(p) > prompt })
		if len(pods) == 0 {
			continue
		}
		p := pods[0]
		for _, other := range pods {
			if other.Deleted.Before(p.Deleted) {
				p = other
			}
		}
		f := e.find(lingering, model.Slows, w.Ref, "It has %s in Terminating, %s for %s of a %.0f s grace period.",
			prose.Count(len(pods), "pod"), p.Name, prose.Duration(leaving(p)), graceOf(&p.Shape.Spec).Seconds())
		sleep, hooked := preStopOf(&p.Shape.Spec)
		switch overdue := e.Now.Sub(p.Deleted) > prompt; {
		case overdue && len(p.Finalizers) > 0:
			f.adds("Finalizer %s holds it.", strings.Join(p.Finalizers, ", "))
			f.Do, f.Avoid = "Repair the controller that owns the finalizer.", "Do not remove the finalizer before you know what it guards."
		case overdue:
			f.adds("The kubelet of %s should have killed it by now.", p.Node)
			f.Do = "Look at the node: its kubelet is down, or cannot unmount a volume."
		case leaving(p) <= sleep:
			f.Effect = model.Advice
			f.adds("It is still in its %.0f s preStop sleep.", sleep.Seconds())
		case sleep > 0:
			f.adds("Its %.0f s preStop is over, so the process ignores SIGTERM or waits on long-lived streams.", sleep.Seconds())
		case hooked:
			f.adds("Its preStop hook is still running, or the process ignores SIGTERM or waits on long-lived streams.")
		default:
			f.adds("It has no preStop, so the process ignores SIGTERM or waits on long-lived streams.")
		}
	}
}
