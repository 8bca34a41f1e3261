package change

import (
	"strconv"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
)

// A marker rides on each changed object, written in the same patch as the values.
// After a crash it is the only sure way to tell whether that patch landed.
const (
	keyChange  = "sluice/change"
	keyExpires = "sluice/expires"
)

// markerPath is in labels for a Deployment, whose annotations are copied to its
// ReplicaSets and would come back with a rollout undo.
func markerPath(ref model.Ref, key string) []string {
	if ref.Kind == model.KindDeployment {
		return []string{"metadata", "labels", key}
	}
	return []string{"metadata", "annotations", key}
}

func (j *job) mark() string { return j.ID + "." + j.Install }

func (j *job) marker(p model.Patch) []model.Field {
	return []model.Field{
		{Path: markerPath(p.Object, keyChange), New: model.Text(j.mark())},
		{Path: markerPath(p.Object, keyExpires), New: model.Text(strconv.FormatInt(j.Expires.Unix(), 10))},
	}
}

// markedBy returns the mark of the change that the object carries, or "".
func markedBy(live *cluster.Object, ref model.Ref) string {
	if mark := live.Value(markerPath(ref, keyChange)...); mark != model.Absent {
		return mark.String()
	}
	return ""
}
