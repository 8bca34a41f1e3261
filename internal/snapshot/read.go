package snapshot

import (
	"encoding/json"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// ReadDump reads what kubectl get writes with -o json or -o yaml.
func ReadDump(r io.Reader) (*Snapshot, error) {
	var list struct{ Items []json.RawMessage }
	if err := yaml.NewYAMLOrJSONDecoder(r, 4096).Decode(&list); err != nil {
		return nil, fmt.Errorf("read the dump: %w", err)
	}
	var objects []Object
	decoder := serializer.NewCodecFactory(Scheme).UniversalDeserializer()
	for _, raw := range list.Items {
		if o, _, err := decoder.Decode(raw, nil, nil); err == nil {
			objects = append(objects, o.(Object))
		}
	}
	return Of(objects...), nil
}
