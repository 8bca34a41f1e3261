package cluster

import (
	"bytes"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/sluice/sluice/internal/model"
)

// Owners lists the managers that own the fields now.
func (o *Object) Owners(fields []model.Field) []model.FieldOwner {
	var owners []model.FieldOwner
	for _, entry := range o.Meta.ManagedFields {
		owned := setOf(entry)
		for _, f := range fields {
			if owned.Has(pathOf(f.Path)) {
				owners = append(owners, model.FieldOwner{
					Field: f.Path, Manager: entry.Manager, Operation: string(entry.Operation), APIVersion: entry.APIVersion, Subresource: entry.Subresource,
				})
			}
		}
	}
	return owners
}

// HandBack returns the edit of managedFields that gives the fields that Sluice owns to
// their earlier owners and takes Sluice off the list, or nil if it is not on it.
// While Sluice owns a field, the team's server-side apply of a new value conflicts.
// The edit must go in a patch that sets no value, or Sluice owns that one again.
func (o *Object) HandBack(owners []model.FieldOwner) []model.Field {
	ours := fieldpath.NewSet()
	var entries []metav1.ManagedFieldsEntry
	for _, entry := range o.Meta.ManagedFields {
		if entry.Manager == FieldManager {
			ours = ours.Union(setOf(entry))
		} else {
			entries = append(entries, entry)
		}
	}
	if len(entries) == len(o.Meta.ManagedFields) {
		return nil
	}
	for _, owner := range owners {
		if owner.Manager == FieldManager || !ours.Has(pathOf(owner.Field)) {
			continue
		}
		i := slices.IndexFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == owner.Manager && string(e.Operation) == owner.Operation && e.Subresource == owner.Subresource
		})
		if i < 0 { // The field was all that it owned.
			i, entries = len(entries), append(entries, metav1.ManagedFieldsEntry{
				Manager: owner.Manager, Operation: metav1.ManagedFieldsOperationType(owner.Operation), APIVersion: owner.APIVersion,
				Subresource: owner.Subresource, FieldsType: "FieldsV1", Time: new(metav1.Now()),
			})
		}
		set, _ := setOf(entries[i]).Union(fieldpath.NewSet(pathOf(owner.Field))).ToJSON() // Names always encode.
		entries[i].FieldsV1 = metav1.NewFieldsV1(string(set))
	}
	if len(entries) == 0 {
		entries = []metav1.ManagedFieldsEntry{{}} // The server ignores an empty list, and takes this for one.
	}
	list, _ := json.Marshal(entries) // They were decoded from JSON.
	return []model.Field{{Path: []string{"metadata", "managedFields"}, New: model.Value(list)}}
}

func setOf(entry metav1.ManagedFieldsEntry) *fieldpath.Set {
	set := fieldpath.NewSet()
	if entry.FieldsV1 != nil {
		_ = set.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // The server has validated it.
	}
	return set
}

func pathOf(names []string) fieldpath.Path {
	path := make(fieldpath.Path, len(names))
	for i := range names {
		path[i].FieldName = &names[i]
	}
	return path
}
