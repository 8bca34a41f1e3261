package change

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
)

// A marker rides on each changed object, written in the same patch as the values. After
// a crash it tells whether that patch landed, and without the database it is the undo.
const (
	markerPrefix = "sluice/"
	// These two are labels, so that marked objects can be listed.
	keyChange  = markerPrefix + "change"
	keyExpires = markerPrefix + "expires"
	// keyUndo is an annotation that holds an undoRecord.
	keyUndo = markerPrefix + "undo"
	// A Deployment has these labels in its place. Its annotations are copied to its
	// ReplicaSets, and a rollout undo would bring back a dead record and wipe a live one.
	keyUID      = markerPrefix + "uid"
	keyReplicas = markerPrefix + "replicas"
	keyRoute    = markerPrefix + "route"
	keyApp      = markerPrefix + "app"
	keyOwner    = markerPrefix + "owner."
)

// The values of keyRoute for Flux. Git and Argo CD go by these names.
var fluxRoutes = map[string]string{"kustomize": kustomizeHold, "helm": helmHold}

const routeGit, routeArgo = "git", "argo"

type undoRecord struct {
	UID    string                 `json:"uid"`
	Fields []model.Field          `json:"fields"`
	Seen   map[string]model.Value `json:"seen,omitempty"`
	Git    bool                   `json:"git,omitempty"`
	Hold   *model.Hold            `json:"hold,omitempty"`
	Owners []model.FieldOwner     `json:"owners,omitempty"`
}

// marker returns the fields that mark a change's object.
func marker(c *model.Change) []model.Field {
	p := c.Patch()
	labels := map[string]string{keyChange: c.Mark, keyExpires: strconv.FormatInt(c.Expires.Add(time.Second-1).Unix(), 10)}
	record := undoRecord{UID: p.UID, Fields: p.Fields, Seen: c.Fix.Seen, Git: c.Fix.Commit != nil, Hold: c.Fix.Hold, Owners: c.FieldOwners}
	var fields []model.Field
	if p.Object.Kind == model.KindDeployment {
		maps.Copy(labels, record.labels())
	} else {
		text, _ := json.Marshal(record) // Values are JSON by construction.
		fields = append(fields, model.Field{Path: []string{"metadata", "annotations", keyUndo}, New: model.Text(string(text))})
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		fields = append(fields, model.Field{Path: []string{"metadata", "labels", key}, New: model.Text(labels[key])})
	}
	return fields
}

// labels spells the record of a Deployment's replicas. A name that fits no label is
// left to the database.
func (r undoRecord) labels() map[string]string {
	labels := map[string]string{keyUID: r.UID, keyReplicas: fmt.Sprintf("%s-to-%s", r.Fields[0].Old, r.Fields[0].New)}
	for i, owner := range r.Owners {
		labels[keyOwner+strconv.Itoa(i)] = owner.Operation + "." + owner.Subresource + "." + owner.Manager
	}
	switch {
	case r.Git:
		labels[keyRoute] = routeGit
	case r.Hold != nil && r.Hold.Key == "":
		labels[keyRoute], labels[keyApp] = routeArgo, r.Hold.Application.Namespace+"_"+r.Hold.Application.Name
	case r.Hold != nil:
		labels[keyRoute], _, _ = strings.Cut(r.Hold.Key, ".")
	}
	maps.DeleteFunc(labels, func(_, value string) bool { return len(validation.IsValidLabelValue(value)) > 0 })
	return labels
}

func recordOfLabels(labels map[string]string) (undoRecord, error) {
	var from, to int
	if _, err := fmt.Sscanf(labels[keyReplicas], "%d-to-%d", &from, &to); err != nil {
		return undoRecord{}, err
	}
	replicas := model.Field{Path: []string{"spec", "replicas"}, Old: model.Int(from), New: model.Int(to)}
	r := undoRecord{UID: labels[keyUID], Fields: []model.Field{replicas}, Git: labels[keyRoute] == routeGit}
	if key, flux := fluxRoutes[labels[keyRoute]]; flux {
		r.Hold = &model.Hold{Reconciler: "Flux", Key: key}
	} else if namespace, name, argo := strings.Cut(labels[keyApp], "_"); argo {
		r.Hold = &model.Hold{Reconciler: "Argo CD", Application: model.Ref{Kind: model.KindApplication, Namespace: namespace, Name: name}}
	}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if parts := strings.SplitN(labels[key], ".", 3); strings.HasPrefix(key, keyOwner) && len(parts) == 3 {
			r.Owners = append(r.Owners, model.FieldOwner{Field: replicas.Path, Operation: parts[0], Subresource: parts[1], Manager: parts[2], APIVersion: "apps/v1"})
		}
	}
	return r, nil
}

// unmark returns the fields that take a marker off.
func unmark(live *cluster.Object) []model.Field {
	var fields []model.Field
	for place, keys := range map[string]map[string]string{"labels": live.Meta.Labels, "annotations": live.Meta.Annotations} {
		for key := range keys {
			if key == keyUndo || place == "labels" && isMarkerLabel(key) {
				fields = append(fields, model.Field{Path: []string{"metadata", place, key}})
			}
		}
	}
	return fields
}

func isMarkerLabel(key string) bool {
	return slices.Contains([]string{keyChange, keyExpires, keyUID, keyReplicas, keyRoute, keyApp}, key) || strings.HasPrefix(key, keyOwner)
}

// readMarker rebuilds a change from its marker. Anyone who can edit the object can
// forge one, so it passes only if it is a change that Sluice could have made.
func readMarker(ref model.Ref, live *cluster.Object) (model.Change, error) {
	c := model.Change{Mark: live.Meta.Labels[keyChange], State: model.ChangeActive, Fix: model.Fix{Subject: ref}}
	c.ID, _, _ = strings.Cut(c.Mark, ".")
	expires, err := strconv.ParseInt(live.Meta.Labels[keyExpires], 10, 64)
	var r undoRecord
	if err == nil && ref.Kind == model.KindDeployment {
		r, err = recordOfLabels(live.Meta.Labels)
	} else if err == nil {
		err = json.Unmarshal([]byte(live.Meta.Annotations[keyUndo]), &r)
	}
	switch {
	case err != nil, c.Mark == "":
		return c, errors.New("its marker cannot be read")
	case r.UID != string(live.Meta.UID):
		return c, errors.New("its marker was copied from another object")
	case r.Hold != nil && !slices.Contains([]string{kustomizeHold, helmHold}, r.Hold.Key) && (r.Hold.Key != "" || r.Hold.Application.Kind != model.KindApplication):
		return c, errors.New("its marker names a hold that Sluice never sets")
	}
	c.Expires, c.Applied, c.FieldOwners = time.Unix(expires, 0).UTC(), time.Now().UTC(), r.Owners
	c.Fix.Kind, c.Fix.Patches, c.Fix.Seen, c.Fix.Hold = kindFor(ref), []model.Patch{{Object: ref, UID: r.UID, Fields: r.Fields}}, r.Seen, r.Hold
	if r.Git {
		c.Fix.Commit = &model.Commit{}
	}
	if live.Meta.Labels[keyRoute] == routeArgo && r.Hold == nil {
		c.Fix.Leaves = "Its marker does not name the Argo CD Application that is held off. Remove Sluice's element from its ignoreDifferences."
	}
	if wellFormed(c.Fix) != nil {
		return c, errors.New("its marker names fields or values that Sluice never sets")
	}
	c.Fix.Summary = "Change " + fromTo(c.Patch())
	return c, nil
}
