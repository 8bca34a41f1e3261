package snapshot

import (
	"bufio"
	"encoding/json"
	"io"

	"k8s.io/apimachinery/pkg/runtime"
)

// WriteDump writes the snapshot in the form of kubectl get -o json.
func (s *Snapshot) WriteDump(w io.Writer) error {
	out := bufio.NewWriter(w) // Keeps its first error for Flush.
	_, _ = out.WriteString(`{"apiVersion":"v1","kind":"List","items":[` + "\n")
	encoder := json.NewEncoder(out)
	for i, item := range s.items {
		var o runtime.Object
		if item.pod != nil {
			o = item.pod.API()
		} else {
			o = item.object.DeepCopyObject()
		}
		// The items of a list come without their kind.
		kinds, _, err := Scheme.ObjectKinds(o)
		if err != nil {
			return err
		}
		o.GetObjectKind().SetGroupVersionKind(kinds[0])
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if err := encoder.Encode(o); err != nil {
			return err
		}
	}
	_, _ = out.WriteString("]}\n")
	return out.Flush()
}
