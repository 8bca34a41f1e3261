package bulk

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"

	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"

	"github.com/sluice/sluice/internal/sandbox/kube"
)

// WriteDump writes the cluster as kubectl get -o json would.
func (c Cluster) WriteDump(w io.Writer) error {
	out := bufio.NewWriter(w) // Keeps its first error for Flush.
	before := "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n        "
	for _, o := range c.Objects() {
		o.SetManagedFields(nil)
		item, err := json.MarshalIndent(o, "        ", "    ")
		if err != nil {
			return err
		}
		_, _ = out.WriteString(before)
		_, _ = out.Write(item)
		before = ",\n        "
	}
	_, _ = out.WriteString("\n    ],\n    \"kind\": \"List\"\n}\n")
	return out.Flush()
}

// Load writes the cluster straight into an API server's etcd, as the server would
// store it. Through the API it would take a hundred times as long.
func (c Cluster) Load(ctx context.Context, etcdURL string) error {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	type operation struct {
		Put put `json:"requestPut"`
	}
	var txn struct {
		Success []operation `json:"success"`
	}
	commit := func() error {
		body, _ := json.Marshal(txn) // Bytes always encode.
		txn.Success = nil
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, etcdURL+"/v3/kv/txn", bytes.NewReader(body))
		if err != nil {
			return err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
			return fmt.Errorf("write to etcd: %s", reply)
		}
		return nil
	}
	encoder := protobuf.NewSerializer(nil, nil)
	for r, o := range c.Objects() {
		switch r {
		case kube.Nodes:
			r.Name = "minions"
		case kube.Services:
			r.Name = "services/specs"
		}
		var value bytes.Buffer
		if err := encoder.Encode(o, &value); err != nil {
			return err
		}
		txn.Success = append(txn.Success, operation{put{[]byte(path.Join("/registry", r.Name, o.GetNamespace(), o.GetName())), value.Bytes()}})
		if len(txn.Success) == 128 { // The most that etcd takes at once.
			if err := commit(); err != nil {
				return err
			}
		}
	}
	return commit()
}
