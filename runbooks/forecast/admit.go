package forecast

import (
	"cmp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// admission is what the API server checks a new pod against.
type admission struct {
	meters []meter
	// metered and ranges are by namespace. The first holds indexes of meters.
	metered      map[string][]int
	ranges       map[string][]*corev1.LimitRange
	defaultClass *schedulingv1.PriorityClass
}

func (c *Census) readAdmission() {
	c.admission = admission{metered: map[string][]int{}, ranges: map[string][]*corev1.LimitRange{}}
	c.addMeters()
	for _, lr := range c.Snap.LimitRanges {
		c.ranges[lr.Namespace] = append(c.ranges[lr.Namespace], lr)
	}
	for _, class := range c.Snap.PriorityClasses {
		if class.GlobalDefault && (c.defaultClass == nil || class.Value < c.defaultClass.Value) {
			c.defaultClass = class
		}
	}
}

// admit creates a wanted replica's pod, if its controller and the API server will.
func (r *run) admit(id podID) bool {
	if _, refused := r.refusal(id); refused {
		return false
	}
	rep := &r.replicas[id]
	rep.renewed, rep.failing = true, rep.failing || r.recipeOf(id).fails
	r.charge(r.recipeOf(id).cost, 1)
	r.enter(id, pending)
	return true
}

func (r *run) refusal(id podID) (w Wait, refused bool) {
	p, next := r.podOf(id), r.recipeOf(id)
	if next.refusal != nil {
		return *next.refusal, true
	}
	if p.owner.ordered {
		// A copy stands for a missing pod, which is the last if the rest are there.
		for _, other := range p.owner.pods {
			if phase := r.replicas[other].phase; phase >= wanted && phase != ready && (r.replicas[id].pod != id || r.pods[other].ordinal() < p.ordinal()) {
				return Wait{Obstacle: OutOfTurn, Object: r.pods[other].Ref()}, true
			}
		}
	}
	if down := r.downHook(next.hooks); down != nil {
		return Wait{Obstacle: WebhookDown, Object: down.config, Detail: down.name}, true
	}
	for _, a := range next.cost.charges {
		if r.used[a.index]+a.n > r.ceilings[a.index] {
			return Wait{Obstacle: OverQuota, Object: snapshot.RefOf(model.KindQuota, r.meters[a.index].quota), Detail: string(a.name)}, true
		}
	}
	return w, false
}

// admitSpec puts a replacement's spec through the admission plugins. It returns what
// the pod will cost, and any refusal that no other pod's going would lift.
func (c *Census) admitSpec(p *pod, spec *corev1.PodSpec, revised bool) (*cost, *Wait) {
	classless := c.resolvePriority(p, spec)
	k := p.cost
	if len(c.ranges[p.Namespace]) > 0 || len(c.metered[p.Namespace]) > 0 {
		revised = c.applyDefaults(p, spec) || revised
	}
	if revised || spec.Priority != p.Shape.Spec.Priority {
		k = c.costOf(p.Namespace, spec, snapshot.SizeOf(spec))
	}
	return k, cmp.Or(classless, c.outOfRange(p.Namespace, spec), c.insecure(p.Namespace, spec), c.unspecified(p.Namespace, spec), rejected(p.owner))
}

// resolvePriority looks the class up afresh: it may have changed or gone since the pod was made.
func (c *Census) resolvePriority(p *pod, spec *corev1.PodSpec) *Wait {
	name := spec.PriorityClassName
	class := find(c.Snap.PriorityClasses, "", name)
	if t := p.owner.Template; name == "" || class == nil && t != nil && t.Spec.PriorityClassName == "" {
		class = c.defaultClass
	} else if class == nil && !strings.HasPrefix(name, "system-") && !slices.Contains(c.Snap.Absent, "PriorityClass") {
		return &Wait{Obstacle: NoPriorityClass, Object: model.Ref{Kind: "PriorityClass", Name: name}}
	}
	if class != nil && (spec.Priority == nil || *spec.Priority != class.Value || name != class.Name) {
		spec.PriorityClassName, spec.Priority, spec.PreemptionPolicy = class.Name, &class.Value, class.PreemptionPolicy
	}
	return nil
}

// insecure applies the part of the Pod Security Standards that a snapshot shows. AKS
// exempts kube-system.
func (c *Census) insecure(namespace string, spec *corev1.PodSpec) *Wait {
	level := c.namespaceLabels(namespace)["pod-security.kubernetes.io/enforce"]
	if level != "baseline" && level != "restricted" || namespace == "kube-system" {
		return nil
	}
	forbidden := ""
	for container := range containers(spec) {
		switch s := cmp.Or(container.SecurityContext, &corev1.SecurityContext{}); {
		case len(container.Ports) > 0:
			forbidden = "host ports"
		case s.Privileged != nil && *s.Privileged:
			forbidden = "privileged containers"
		case level == "restricted" && (spec.OS == nil || spec.OS.Name != corev1.Windows) && (s.AllowPrivilegeEscalation == nil || *s.AllowPrivilegeEscalation):
			forbidden = "containers without allowPrivilegeEscalation: false"
		}
	}
	switch {
	case spec.HostNetwork || spec.HostPID || spec.HostIPC:
		forbidden = "host namespaces"
	case slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool { return v.HostPath != nil }):
		forbidden = "hostPath volumes"
	case forbidden == "":
		return nil
	}
	return &Wait{Obstacle: Insecure, Object: model.Ref{Kind: "Namespace", Name: namespace}, Detail: forbidden}
}

// rejected passes on a refusal that the controller is meeting now, for a cause that
// the replay does not work out for itself.
func rejected(o *owner) *Wait {
	d, ok := o.Object.(*appsv1.Deployment)
	if !ok || o.live >= int(*o.Replicas) {
		return nil
	}
	for _, c := range d.Status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue && !strings.Contains(c.Message, "exceeded quota") {
			return &Wait{Obstacle: Rejected, Object: o.Ref, Detail: c.Message}
		}
	}
	return nil
}
