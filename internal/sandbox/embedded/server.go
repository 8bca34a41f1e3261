package embedded

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

var route = regexp.MustCompile(`^/(?:api/(v1)|apis/([^/]+/[^/]+))/(?:namespaces/([^/]+)/)?([^/]+)(?:/([^/]+))?(?:/(status|eviction))?$`)

// target is what a request's path names.
type target struct {
	kube.Resource
	namespace, name, sub string
}

// ServeHTTP speaks the API, in JSON only.
func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/metrics" {
		return
	}
	w.Header().Set("Content-Type", "application/json")
	parts := route.FindStringSubmatch(r.URL.Path)
	i := slices.IndexFunc(kube.All, func(k kube.Resource) bool {
		return parts != nil && k.APIVersion == parts[1]+parts[2] && k.Name == parts[4]
	})
	if i < 0 {
		http.NotFound(w, r)
		return
	}
	t := target{kube.All[i], parts[3], parts[5], parts[6]}
	if r.URL.Query().Get("watch") == "true" {
		c.watch(w, r, t)
		return
	}
	body, _ := io.ReadAll(r.Body) // A short body fails to decode below.
	reply, refusal := c.serve(r, t, body)
	if refusal != nil {
		refusal.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		reply = encode(refusal.ErrStatus)
		w.WriteHeader(int(refusal.ErrStatus.Code))
	}
	_, _ = w.Write(reply)
}

func (c *Cluster) serve(r *http.Request, t target, body []byte) ([]byte, *apierrors.StatusError) {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, group := c.objects[t.Resource][key(t.namespace, t.name)], schema.GroupResource{Resource: t.Name}
	switch {
	case t.name != "" && stored == nil:
		return nil, apierrors.NewNotFound(group, t.name)
	case r.Method == http.MethodGet && t.name != "":
		return stored, nil
	case r.Method == http.MethodGet:
		selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
		if err != nil {
			return nil, apierrors.NewBadRequest(err.Error())
		}
		items := slices.DeleteFunc(list[json.RawMessage](c, t.Resource, t.namespace), func(o *json.RawMessage) bool {
			return !selector.Empty() && !selector.Matches(labels.Set(decode[metav1.PartialObjectMetadata](*o).Labels))
		})
		return fmt.Appendf(nil, `{"apiVersion":%q,"kind":"%sList","metadata":{"resourceVersion":"%d"},"items":%s}`,
			t.APIVersion, t.Kind, len(c.history), encode(items)), nil
	}
	defer c.settle(len(c.history))
	var sent metav1.PartialObjectMetadata
	if err := json.Unmarshal(body, &sent); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	switch {
	case t.sub == "eviction":
		return body, c.evict(t)
	case r.Method == http.MethodDelete:
		c.remove(t.Resource, key(t.namespace, t.name))
		return stored, nil
	case r.Method == http.MethodPost && c.objects[t.Resource][key(t.namespace, sent.Name)] != nil:
		return nil, apierrors.NewAlreadyExists(group, sent.Name)
	case r.Method == http.MethodPost:
		return c.save(t.Resource, json.RawMessage(body)), nil
	case r.Method != http.MethodPatch:
		return nil, apierrors.NewMethodNotSupported(group, r.Method)
	case sent.ResourceVersion != "" && sent.ResourceVersion != decode[metav1.PartialObjectMetadata](stored).ResourceVersion:
		return nil, apierrors.NewConflict(group, t.name, errors.New("the object has been modified"))
	}
	patched, err := jsonpatch.MergePatch(stored, body)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if r.URL.Query().Has("dryRun") {
		return patched, nil
	}
	return c.save(t.Resource, json.RawMessage(patched)), nil
}

func (c *Cluster) watch(w http.ResponseWriter, r *http.Request, t target) {
	seen, _ := strconv.Atoi(r.URL.Query().Get("resourceVersion")) // None means from the start.
	for {
		c.mu.Lock()
		news, wrote := c.history[seen:], c.wrote
		c.mu.Unlock()
		for _, e := range news {
			if seen++; e.resource == t.Resource {
				_, _ = w.Write(append(encode(e), '\n'))
			}
		}
		_ = http.NewResponseController(w).Flush()
		select {
		case <-wrote:
		case <-r.Context().Done():
			return
		}
	}
}
