package doctor

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/internal/suggest"
)

// shortKinds are kubectl's short names, where they are not the kind itself.
var shortKinds = map[string]string{
	"deploy": model.KindDeployment, "sts": model.KindStatefulSet, "ds": model.KindDaemonSet, "rs": model.KindReplicaSet,
	"po": model.KindPod, "pdb": model.KindBudget, "budget": model.KindBudget, "hpa": model.KindAutoscaler, "no": model.KindNode,
}

// kindOf returns the kind that a word in lower case names, or "".
func kindOf(word string) string {
	word, _, _ = strings.Cut(word, ".") // As in deployment.apps.
	for short, kind := range shortKinds {
		if lower := strings.ToLower(kind); word == short || word == lower || word == lower+"s" {
			return kind
		}
	}
	if word == "job" || word == "jobs" {
		return model.KindJob
	}
	return ""
}

// ParseName reads NAME, NAMESPACE/NAME, KIND/NAMESPACE/NAME or node/NAME. What is
// not given is left empty.
func ParseName(typed string) (model.Ref, error) {
	var ref model.Ref
	parts := strings.Split(strings.ToLower(strings.TrimSpace(typed)), "/")
	switch ref.Name = parts[len(parts)-1]; {
	case len(parts) > 3, slices.Contains(parts, ""), len(ref.Name) > validation.DNS1123SubdomainMaxLength:
		return ref, model.Refuse("%q is not a name. Give NAMESPACE/NAME, KIND/NAMESPACE/NAME or a node's name.", prose.Clip(typed, 80))
	case len(parts) == 1:
		return ref, nil
	case len(parts) == 2 && kindOf(parts[0]) == model.KindNode:
		ref.Kind = model.KindNode
		return ref, nil
	case len(parts) == 3:
		ref.Kind = cmp.Or(kindOf(parts[0]), parts[0]) // A custom resource can own pods too.
	}
	ref.Namespace = parts[len(parts)-2]
	return ref, CheckNamespace(ref.Namespace)
}

// CheckNamespace refuses what no namespace can be called. A name goes into URLs.
func CheckNamespace(name string) error {
	if len(validation.IsDNS1123Label(name)) > 0 {
		return model.Refuse("%q cannot be a namespace: their names are letters, digits and hyphens.", prose.Clip(name, 80))
	}
	return nil
}

// Subject is the object that a question is about.
type Subject struct {
	Ref model.Ref

	// workloads are those that the object is, belongs to, covers or scales.
	workloads []*snapshot.Workload
	pod       *snapshot.Pod
}

func subjects(snap *snapshot.Snapshot) (all []Subject) {
	for _, w := range snap.Workloads {
		if w.Ref.Kind != model.KindPod {
			all = append(all, Subject{Ref: w.Ref, workloads: []*snapshot.Workload{w}})
		}
	}
	for _, b := range snap.Budgets {
		all = append(all, Subject{Ref: b.Ref(), workloads: b.Workloads()})
	}
	for _, h := range snap.Autoscalers {
		s := Subject{Ref: snapshot.RefOf(model.KindAutoscaler, h)}
		if w := snap.Workload(model.Ref{Kind: h.Spec.ScaleTargetRef.Kind, Namespace: h.Namespace, Name: h.Spec.ScaleTargetRef.Name}); w != nil {
			s.workloads = []*snapshot.Workload{w}
		}
		all = append(all, s)
	}
	for _, n := range snap.Nodes {
		all = append(all, Subject{Ref: n.Ref()})
	}
	for _, p := range snap.Pods {
		all = append(all, Subject{Ref: p.Ref(), workloads: []*snapshot.Workload{p.Workload}, pod: p})
	}
	return all
}

// Find returns the one object that a parsed name stands for. A workload stands for
// the budget and the HPA that share its name. Otherwise it refuses, with near matches.
func Find(snap *snapshot.Snapshot, name model.Ref) (Subject, error) {
	all := subjects(snap)
	named := func(name model.Ref) []Subject {
		return where(all, func(s Subject) bool {
			return s.Ref.Name == name.Name && (name.Namespace == "" || s.Ref.Namespace == name.Namespace) && (name.Kind == "" || strings.EqualFold(s.Ref.Kind, name.Kind))
		})
	}
	matches := named(name)
	if kind := kindOf(name.Namespace); len(matches) == 0 && name.Kind == "" && kind != "" { // kubectl's deploy/NAME.
		matches = named(model.Ref{Kind: kind, Name: name.Name})
	}
	var distinct []Subject
	var refs []model.Ref
	for _, s := range matches {
		if !slices.ContainsFunc(distinct, func(d Subject) bool { return len(d.workloads) == 1 && slices.Contains(s.workloads, d.workloads[0]) }) {
			distinct, refs = append(distinct, s), append(refs, s.Ref)
		}
		if len(distinct) > 2*listed {
			break
		}
	}
	switch len(distinct) {
	case 0:
		return Subject{}, nearMatches(name, all)
	case 1:
		return distinct[0], nil
	}
	return Subject{}, model.Refuse("%q could be %s. Give one of them in full.", name.Path(), prose.List(refs, listed))
}

// listed is how many matches a refusal spells out.
const listed = 5

func nearMatches(name model.Ref, all []Subject) error {
	var names []string
	for _, s := range all {
		// Pods would crowd out their workloads, unless a pod is what was meant.
		if s.pod == nil || s.pod.Controller == nil || strings.HasPrefix(name.Name, s.workloads[0].Ref.Name+"-") {
			names = append(names, s.Ref.Path())
		}
	}
	slices.Sort(names)
	near := suggest.Nearest(name.Path(), slices.Compact(names), listed)
	what := cmp.Or(name.Kind, "workload, pod, budget, HPA or node")
	if len(near) == 0 {
		return model.Refuse("There is no %s %q, and no other to choose.", what, name.Path())
	}
	return model.Refuse("There is no %s %q. The nearest: %s.", what, name.Path(), strings.Join(near, ", "))
}

// LeadsToNodes reports whether the chain of causes goes beyond the subject's namespace:
// whether a pod of it waits for a node, or a new one is or could be refused.
func (s Subject) LeadsToNodes(namespace *snapshot.Snapshot) bool {
	e := newExam(Input{Snap: namespace}, s.workloads)
	return slices.ContainsFunc(s.workloads, func(w *snapshot.Workload) bool {
		full := func(q *corev1.ResourceQuota) bool {
			ceiling, _ := e.roomIn(q, w).ceiling()
			return ceiling <= len(active(w.Pods))
		}
		classless := w.Template != nil && w.Template.Spec.PriorityClassName != "" &&
			!slices.ContainsFunc(namespace.PriorityClasses, func(c *schedulingv1.PriorityClass) bool { return c.Name == w.Template.Spec.PriorityClassName })
		return missing(w) > 0 || classless || slices.ContainsFunc(w.Pods, unschedulable) || slices.ContainsFunc(e.quotas[w.Ref.Namespace], full)
	})
}

// CanAsk reports whether an object is of a kind that Why explains.
func CanAsk(ref model.Ref) bool { return kindOf(strings.ToLower(ref.Kind)) != "" }
