// Package model holds Sluice's nouns and their transitions. It does no I/O.
//
// The JSON form of these types is both the stored format and the output of
// -o json: add fields freely, never rename one.
package model

import (
	"cmp"
	"fmt"
	"strings"
)

// The kinds of object that Sluice reasons about by name.
const (
	KindAgentPool    = "AgentPool"
	KindAutoscaler   = "HorizontalPodAutoscaler"
	KindBudget       = "PodDisruptionBudget"
	KindDaemonSet    = "DaemonSet"
	KindDeployment   = "Deployment"
	KindJob          = "Job"
	KindNode         = "Node"
	KindPod          = "Pod"
	KindQuota        = "ResourceQuota"
	KindReplicaSet   = "ReplicaSet"
	KindScaledObject = "ScaledObject"
	KindStatefulSet  = "StatefulSet"
)

// Ref names an object in a cluster, written Kind/namespace/name or Kind/name.
type Ref struct {
	Kind, Namespace, Name string
}

// Path is the object as people say it: namespace/name.
func (r Ref) Path() string {
	if r.Namespace == "" {
		return r.Name
	}
	return r.Namespace + "/" + r.Name
}

func (r Ref) String() string {
	if r == (Ref{}) {
		return ""
	}
	return r.Kind + "/" + r.Path()
}

// Compare orders references by namespace, name and kind.
func (r Ref) Compare(o Ref) int {
	return cmp.Or(cmp.Compare(r.Namespace, o.Namespace), cmp.Compare(r.Name, o.Name), cmp.Compare(r.Kind, o.Kind))
}

// MarshalText implements encoding.TextMarshaler.
func (r Ref) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Ref) UnmarshalText(text []byte) error {
	switch parts := strings.Split(string(text), "/"); {
	case len(text) == 0:
		*r = Ref{}
	case len(parts) == 2:
		*r = Ref{Kind: parts[0], Name: parts[1]}
	case len(parts) == 3:
		*r = Ref{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	default:
		return fmt.Errorf("%q is not Kind/namespace/name", text)
	}
	return nil
}
