package forecast

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
)

// request is a call to the API that a drain depends on.
type request int

const (
	creation request = iota
	eviction
)

// hook is an admission webhook that sees new pods or evictions.
type hook struct {
	config model.Ref
	name   string
	// sees is by request.
	sees                [2]bool
	namespaces, objects labels.Selector
	// vital is a hook that fails closed, served by the backends that the snapshot shows.
	vital    bool
	backends []podID
}

func (c *Census) addHooks() {
	for _, config := range c.Snap.Validators {
		for _, w := range config.Webhooks {
			c.addHook(snapshot.RefOf("ValidatingWebhookConfiguration", config), w)
		}
	}
	for _, config := range c.Snap.Mutators {
		for _, w := range config.Webhooks {
			c.addHook(snapshot.RefOf("MutatingWebhookConfiguration", config), admissionv1.ValidatingWebhook{
				Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
				NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
			})
		}
	}
}

func (c *Census) addHook(config model.Ref, w admissionv1.ValidatingWebhook) {
	h := &hook{config: config, name: w.Name, namespaces: labels.Everything(), objects: labels.Everything()}
	for _, rule := range w.Rules {
		if containsAny(rule.Operations, admissionv1.Create, admissionv1.OperationAll) && containsAny(rule.APIGroups, "", "*") {
			h.sees[creation] = h.sees[creation] || containsAny(rule.Resources, "pods", "*", "*/*")
			h.sees[eviction] = h.sees[eviction] || containsAny(rule.Resources, "pods/eviction", "pods/*", "*/eviction", "*/*")
		}
	}
	if h.sees == [2]bool{} {
		return
	}
	if w.NamespaceSelector != nil {
		h.namespaces = snapshot.Matcher(w.NamespaceSelector)
	}
	if w.ObjectSelector != nil {
		h.objects = snapshot.Matcher(w.ObjectSelector)
	}
	// Match conditions are CEL, and usually exempt the hook's own pods, so such a hook is taken to answer.
	if ref := w.ClientConfig.Service; ref != nil && len(w.MatchConditions) == 0 && (w.FailurePolicy == nil || *w.FailurePolicy == admissionv1.Fail) {
		switch service := find(c.Snap.Services, ref.Namespace, ref.Name); {
		case service == nil:
			h.vital = !slices.Contains(c.Snap.Absent, "Service")
		case len(service.Spec.Selector) > 0:
			h.vital, h.backends = true, c.selected(ref.Namespace, &metav1.LabelSelector{MatchLabels: service.Spec.Selector}).pods
		}
	}
	c.hooks = append(c.hooks, h)
}

func containsAny[T comparable](list []T, wanted ...T) bool {
	return slices.ContainsFunc(list, func(v T) bool { return slices.Contains(wanted, v) })
}

func (c *Census) hooksFor(p *snapshot.Pod, call request) (hooks []*hook) {
	for _, h := range c.hooks {
		object := labels.Set(p.Labels)
		if call == eviction { // The object is the Eviction, which has no labels.
			object = nil
		}
		if h.sees[call] && h.objects.Matches(object) && h.namespaces.Matches(c.namespaceLabels(p.Namespace)) {
			hooks = append(hooks, h)
		}
	}
	return hooks
}

// Guards names the webhook configurations that see this pod's eviction but not new pods.
// Unlike a general policy engine, such a hook is there to refuse some evictions.
func (c *Census) Guards(p *snapshot.Pod) (configs []model.Ref) {
	for _, h := range c.hooksFor(p, eviction) {
		if !h.sees[creation] {
			configs = append(configs, h.config)
		}
	}
	return configs
}

// downHook returns one of the hooks that fails closed and has nobody to answer, or nil.
func (r *run) downHook(hooks []*hook) *hook {
	for _, h := range hooks {
		if h.vital && !r.answers(h) {
			return h
		}
	}
	return nil
}

func (r *run) answers(h *hook) bool {
	for id := range r.each(h.backends) {
		if r.replicas[id].phase == ready || r.excused[r.podOf(id).owner.id] {
			return true
		}
	}
	return false
}
