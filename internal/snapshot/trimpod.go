package snapshot

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func (t *Trimmer) pod(o *corev1.Pod) *Pod {
	p := &Pod{
		Namespace: o.Namespace, Name: o.Name, UID: o.UID, Node: o.Spec.NodeName,
		Labels: o.Labels, Annotations: o.Annotations, Finalizers: o.Finalizers,
		Controller: metav1.GetControllerOf(o), Created: o.CreationTimestamp.Time, Phase: o.Status.Phase,
	}
	if o.DeletionTimestamp != nil {
		p.Deleted = o.DeletionTimestamp.Time
	}
	var scheduled, ready time.Time
	for _, c := range o.Status.Conditions {
		switch {
		case c.Type == corev1.PodReady:
			p.Ready, ready = c.Status == corev1.ConditionTrue, c.LastTransitionTime.Time
		case c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse:
			p.Unschedulable = c.Message
		case c.Type == corev1.PodScheduled:
			scheduled = c.LastTransitionTime.Time
		}
	}
	if p.Ready && !scheduled.IsZero() && ready.After(scheduled) {
		p.Startup = ready.Sub(scheduled)
	}
	for _, c := range slices.Concat(o.Status.InitContainerStatuses, o.Status.ContainerStatuses) {
		if !c.Ready || c.RestartCount > 0 {
			p.Troubled = append(p.Troubled, trimStatus(c))
		}
	}
	if a := o.Spec.Affinity; a != nil && p.Node != "" && !p.Drainable() {
		a.NodeAffinity = nil // It names the pod's own node, and would give each a shape of its own.
	}
	o.Spec.NodeName, o.Spec.Hostname = "", ""
	trimSpec(&o.Spec)
	t.share(p, &o.Spec)
	return p
}

// trimSpec keeps what bears on admission, scheduling and eviction. Containers and
// volumes are rebuilt from a list of fields, so a new place for secrets stays out.
func trimSpec(spec *corev1.PodSpec) {
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			kept := corev1.Container{Name: c.Name, Image: c.Image, Resources: c.Resources, RestartPolicy: c.RestartPolicy}
			kept.Ports = slices.DeleteFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.HostPort == 0 && !spec.HostNetwork })
			if c.Lifecycle != nil && c.Lifecycle.PreStop != nil {
				kept.Lifecycle = &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{Sleep: sleepOf(c.Lifecycle.PreStop)}}
			}
			if s := c.SecurityContext; s != nil {
				kept.SecurityContext = &corev1.SecurityContext{Privileged: s.Privileged, AllowPrivilegeEscalation: s.AllowPrivilegeEscalation}
			}
			containers[i] = kept
		}
	}
	volumes := spec.Volumes
	spec.Volumes = nil
	for _, v := range volumes {
		if kept := (corev1.VolumeSource{PersistentVolumeClaim: v.PersistentVolumeClaim, EmptyDir: v.EmptyDir, HostPath: v.HostPath}); kept != (corev1.VolumeSource{}) {
			spec.Volumes = append(spec.Volumes, corev1.Volume{Name: v.Name, VolumeSource: kept})
		}
	}
	spec.EphemeralContainers, spec.SecurityContext, spec.ImagePullSecrets = nil, nil, nil
}

var sleepCommand = regexp.MustCompile(`\bsleep (\d{1,5})\b`)

// sleepOf keeps how long a hook sleeps, which is all that most do, and not its command.
func sleepOf(hook *corev1.LifecycleHandler) *corev1.SleepAction {
	if hook.Exec != nil {
		if match := sleepCommand.FindStringSubmatch(strings.Join(hook.Exec.Command, " ")); match != nil {
			seconds, _ := strconv.ParseInt(match[1], 10, 64) // Five digits at most.
			return &corev1.SleepAction{Seconds: seconds}
		}
	}
	return hook.Sleep
}

// trimStatus drops the messages that can quote a command line or a log.
func trimStatus(c corev1.ContainerStatus) corev1.ContainerStatus {
	kept := corev1.ContainerStatus{Name: c.Name, Image: c.Image, Ready: c.Ready, RestartCount: c.RestartCount}
	if w := c.State.Waiting; w != nil {
		kept.State.Waiting = &corev1.ContainerStateWaiting{Reason: w.Reason}
		if w.Reason == "CreateContainerConfigError" { // Names the missing Secret or ConfigMap.
			kept.State.Waiting.Message = w.Message
		}
	}
	if t := c.LastTerminationState.Terminated; t != nil {
		kept.LastTerminationState.Terminated = &corev1.ContainerStateTerminated{Reason: t.Reason, ExitCode: t.ExitCode}
	}
	return kept
}
