package gitops

import (
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice/sluice/internal/model"
)

const chartFile = "Chart.yaml"

// manifest is one document in a file.
type manifest struct {
	file, text string
	root       *yaml.Node
	// unfit refuses a new change here. It does not stand in the way of an undo.
	unfit error
}

// find lists the documents that describe an object. It also says why each file that
// might hold one was passed over.
func (r Repository) find(files map[string]string, ref model.Ref) (found []manifest, passed []string) {
	layout := layoutOf(files)
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if !r.Holds(file) || isKustomization(file) || !strings.Contains(files[file], ref.Kind) {
			continue
		}
		if inChart(files, file) {
			passed = append(passed, file+" is a Helm template")
			continue
		}
		roots, unreadable := documents(files[file])
		if unreadable != nil {
			unreadable = model.Refuse("%s cannot be read (%s)", file, strings.Join(strings.Fields(unreadable.Error()), " "))
			passed = append(passed, unreadable.Error())
		}
		for _, root := range roots {
			written := model.Ref{Kind: scalar(root, "kind").Value, Namespace: scalar(root, "metadata", "namespace").Value, Name: scalar(root, "metadata", "name").Value}
			describes, unfit := layout.becomes(file, written, ref)
			switch {
			case !describes:
				continue
			case unreadable != nil:
				unfit = unreadable
			case scalar(root, "sops", "mac").Value != "":
				unfit = model.Refuse("%s is sealed by SOPS, and an edit would break the seal", file)
			}
			found = append(found, manifest{file, files[file], root, unfit})
		}
	}
	return found, passed
}

// inChart reports whether a file is a Helm template. One may parse, and still be installed
// many times, or only once the chart's version has changed.
func inChart(files map[string]string, file string) bool {
	for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
		if _, chart := files[path.Join(path.Dir(dir), chartFile)]; chart && path.Base(dir) == "templates" {
			return true
		}
	}
	return false
}

// documents parses a file up to its first error.
func documents(text string) (roots []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err = decoder.Decode(&document); err == nil {
			err = document.Decode(new(any)) // Only this finds a key that is there twice.
		}
		if errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return roots, err
		}
		roots = append(roots, document.Content...)
	}
}

// lookup returns the node at a path, or nil, and whether other places may share it.
func lookup(node *yaml.Node, keys ...string) (found *yaml.Node, shared bool) {
	for _, key := range keys {
		field := yaml.NewRNode(node).Field(key)
		if field == nil {
			return nil, false
		}
		shared = shared || node.Anchor != ""
		if node = field.Value.YNode(); node.Alias != nil {
			node = node.Alias
		}
	}
	return node, shared || node.Anchor != ""
}

// scalar returns the scalar at a path, or an empty node.
func scalar(root *yaml.Node, keys ...string) *yaml.Node {
	if node, _ := lookup(root, keys...); node != nil && node.Kind == yaml.ScalarNode {
		return node
	}
	return &yaml.Node{}
}

func (m manifest) value(keys ...string) model.Value {
	switch node := scalar(m.root, keys...); {
	case node.Kind == 0:
		return model.Absent
	case node.Tag == yaml.NodeTagInt:
		return model.Value(node.Value)
	default:
		return model.Text(node.Value)
	}
}

// has reports whether the manifest has all of p's new values.
func (m manifest) has(p model.Patch) bool { return p.In(m.value) }

// shows writes what the manifest has in p's fields.
func (m manifest) shows(p model.Patch) string {
	p.Fields = slices.Clone(p.Fields)
	for i, f := range p.Fields {
		p.Fields[i].New = m.value(f.Path...)
	}
	return p.After()
}
