package snapshot

import (
	"bytes"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/model"
)

// Page is one page of a list, as the API server sends it in protobuf. Its items
// are left undecoded, so that the next page can be asked for at once.
type Page struct {
	metav1.ListMeta
	items [][]byte
}

// ParsePage splits a response into its items.
func ParsePage(body []byte) (Page, error) {
	var p Page
	envelope, ok := bytes.CutPrefix(body, []byte("k8s\x00"))
	if !ok {
		return p, errMalformed
	}
	const envelopeContent, listMeta, listItems = 2, 1, 2
	err := eachField(envelope, func(n protowire.Number, _, list []byte) error {
		if n != envelopeContent {
			return nil
		}
		return eachField(list, func(n protowire.Number, _, value []byte) error {
			switch n {
			case listMeta:
				return p.Unmarshal(value)
			case listItems:
				p.items = append(p.items, value)
			}
			return nil
		})
	})
	return p, err
}

// TrimPage decodes and trims a page's items.
func (t *Trimmer) TrimPage(kind Kind, p Page) ([]Item, error) {
	items, skip := make([]Item, len(p.items)), unread[kind.Name]
	if skip == nil {
		skip = mask{1: metaMask}
	}
	var slim []byte
	for i, raw := range p.items {
		var err error
		o := kind.new()
		if slim, err = skip.apply(slim[:0], raw); err == nil {
			err = o.(interface{ Unmarshal([]byte) error }).Unmarshal(slim)
		}
		if err != nil {
			return nil, err
		}
		items[i] = t.Trim(o)
	}
	return items, nil
}

// A mask names fields, by their numbers in k8s.io/api's generated.proto, that are
// not worth decoding: nil drops a field, and a mask looks inside it. Most of a pod
// is such fields. This is for speed alone; Trim decides what is kept.
type mask map[protowire.Number]mask

var (
	metaMask      = mask{17: nil}                                                                              // managedFields
	containerMask = mask{3: nil, 4: nil, 7: nil, 9: nil, 10: nil, 11: nil, 13: nil, 14: nil, 19: nil, 22: nil} // commands, environment, mounts, probes
	volumeMask    = mask{2: {6: nil, 19: nil, 26: nil}}                                                        // secret, configMap, projected
	podSpecMask   = mask{1: volumeMask, 2: containerMask, 14: nil, 20: containerMask}
	statusMask    = mask{7: nil, 8: nil, 11: nil, 12: nil, 13: nil} // a container's IDs, resources, mounts and user
	workloadMask  = mask{1: metaMask, 2: {3: {2: podSpecMask}}}

	unread = map[string]mask{
		model.KindPod:        {1: metaMask, 2: podSpecMask, 3: {8: statusMask, 10: statusMask, 12: nil, 16: nil}},
		model.KindNode:       {1: metaMask, 3: {8: nil}}, // images
		model.KindDeployment: workloadMask, model.KindReplicaSet: workloadMask, model.KindStatefulSet: workloadMask,
	}
)

// apply appends to out the message without the masked fields.
func (m mask) apply(out, message []byte) ([]byte, error) {
	err := eachField(message, func(n protowire.Number, whole, value []byte) (err error) {
		inner, masked := m[n]
		switch {
		case !masked:
			out = append(out, whole...)
		case inner != nil:
			// The new length is not known yet. A varint may be padded, so it gets four bytes.
			out = append(protowire.AppendTag(out, n, protowire.BytesType), 0, 0, 0, 0)
			start := len(out)
			out, err = inner.apply(out, value)
			size := len(out) - start
			copy(out[start-4:], []byte{byte(size) | 0x80, byte(size>>7) | 0x80, byte(size>>14) | 0x80, byte(size >> 21)})
		}
		return err
	})
	return out, err
}

var errMalformed = errors.New("the reply is not a well-formed protobuf list")

// eachField calls visit with each field whole and, if it is a message, its content.
func eachField(message []byte, visit func(n protowire.Number, whole, value []byte) error) error {
	for len(message) > 0 {
		n, kind, tag := protowire.ConsumeTag(message)
		if tag < 0 {
			return errMalformed
		}
		var value []byte
		var size int
		if kind == protowire.BytesType {
			value, size = protowire.ConsumeBytes(message[tag:])
		} else {
			size = protowire.ConsumeFieldValue(n, kind, message[tag:])
		}
		if size < 0 {
			return errMalformed
		}
		if err := visit(n, message[:tag+size], value); err != nil {
			return err
		}
		message = message[tag+size:]
	}
	return nil
}
