// Package embedded is a small Kubernetes API server over a map, with crude
// controllers, so that the demo and the tests need only Go. The real control
// plane, not this, is the judge of what Kubernetes does.
package embedded

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// Cluster is the API server. Its controllers run inside each write, so it has no
// goroutines of its own and always shows a settled cluster.
type Cluster struct {
	mu      sync.Mutex
	objects map[kube.Resource]map[string][]byte
	// history holds every write; an object's resource version is its place here.
	history []event
	wrote   chan struct{}
}

type event struct {
	Type     watch.EventType `json:"type"`
	Object   json.RawMessage `json:"object"`
	resource kube.Resource
}

// New returns an empty cluster.
func New() *Cluster {
	c := &Cluster{objects: map[kube.Resource]map[string][]byte{}, wrote: make(chan struct{})}
	for _, r := range kube.All {
		c.objects[r] = map[string][]byte{}
	}
	return c
}

func key(namespace, name string) string { return namespace + "/" + name }

// save stores o, which is JSON or a value to encode, unless it is as it was.
func (c *Cluster) save(r kube.Resource, o any) []byte {
	u := decode[unstructured.Unstructured](fmt.Appendf(nil, `{"kind":%q,%s`, r.Kind, encode(o)[1:]))
	next := strconv.Itoa(len(c.history) + 1)
	u.SetAPIVersion(r.APIVersion)
	if u.GetName() == "" {
		u.SetName(fmt.Sprintf("%s%05s", u.GetGenerateName(), next))
	}
	k, change := key(u.GetNamespace(), u.GetName()), watch.Modified
	if stored := c.objects[r][k]; stored == nil {
		change = watch.Added
		u.SetUID(types.UID("uid-" + next))
		u.SetCreationTimestamp(metav1.Now())
		u.SetGeneration(1)
	} else if bytes.Equal(stored, encode(u.Object)) {
		return stored
	} else if old := decode[unstructured.Unstructured](stored); !bytes.Equal(encode(old.Object["spec"]), encode(u.Object["spec"])) {
		u.SetGeneration(old.GetGeneration() + 1)
	}
	u.SetResourceVersion(next)
	c.objects[r][k] = c.publish(r, change, u)
	return c.objects[r][k]
}

func (c *Cluster) remove(r kube.Resource, k string) {
	u := decode[unstructured.Unstructured](c.objects[r][k])
	u.SetResourceVersion(strconv.Itoa(len(c.history) + 1))
	delete(c.objects[r], k)
	c.publish(r, watch.Deleted, u)
}

func (c *Cluster) publish(r kube.Resource, change watch.EventType, u *unstructured.Unstructured) []byte {
	raw := encode(u.Object)
	c.history = append(c.history, event{change, raw, r})
	close(c.wrote)
	c.wrote = make(chan struct{})
	return raw
}

// list returns copies of a resource's objects in one namespace or, for "", in all.
func list[T any](c *Cluster, r kube.Resource, namespace string) []*T {
	all := []*T{}
	for _, k := range slices.Sorted(maps.Keys(c.objects[r])) {
		if namespace == "" || strings.HasPrefix(k, key(namespace, "")) {
			all = append(all, decode[T](c.objects[r][k]))
		}
	}
	return all
}

// encode and decode see only what the server has already accepted.
func encode(o any) []byte {
	raw, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return raw
}

func decode[T any](raw []byte) *T {
	o := new(T)
	if err := json.Unmarshal(raw, o); err != nil {
		panic(err)
	}
	return o
}
