package gitops

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice/sluice/internal/model"
)

// manifest is one document in a file.
type manifest struct {
	file, text string
	root       *yaml.Node
}

// find lists the documents that describe an object.
func find(files map[string]string, ref model.Ref) []manifest {
	var found []manifest
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if !strings.Contains(files[file], ref.Name) {
			continue
		}
		// A kustomization's namespace overrides that of the manifests beside it.
		var override string
		for _, name := range []string{"kustomization.yaml", "kustomization.yml"} {
			for _, root := range documents(files[path.Join(path.Dir(file), name)]) {
				override = scalar(root, "namespace").Value
			}
		}
		for _, root := range documents(files[file]) {
			namespace := cmp.Or(override, scalar(root, "metadata", "namespace").Value)
			if ref == (model.Ref{Kind: scalar(root, "kind").Value, Namespace: namespace, Name: scalar(root, "metadata", "name").Value}) {
				found = append(found, manifest{file, files[file], root})
			}
		}
	}
	return found
}

// documents parses a file up to its first error. A Helm template is no manifest.
func documents(text string) []*yaml.Node {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil {
			return roots
		}
		roots = append(roots, document.Content...)
	}
}

// scalar returns the node at a path, or an empty one. It passes no alias or anchor,
// since an edit there would change other places too.
func scalar(node *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		field := yaml.NewRNode(node).Field(key)
		if field == nil || node.Anchor != "" {
			return &yaml.Node{}
		}
		node = field.Value.YNode()
	}
	if node.Kind != yaml.ScalarNode {
		return &yaml.Node{}
	}
	return node
}

// has reports whether the manifest has all of p's new values.
func (m manifest) has(p model.Patch) bool {
	return p.In(func(keys ...string) model.Value {
		switch node := scalar(m.root, keys...); {
		case node.Kind == 0:
			return model.Absent
		case node.Tag == yaml.NodeTagInt:
			return model.Value(node.Value)
		default:
			return model.Text(node.Value)
		}
	})
}

// edit returns the file with p's new values, and how it spelled the old. It splices
// the text: no YAML encoder keeps indentation, blank lines and line endings.
func (m manifest) edit(p model.Patch, spelling []string) (text string, was []string, err error) {
	type splice struct {
		line, at int
		old, new string
	}
	lines := strings.SplitAfter(m.text, "\n")
	var splices []splice
	for i, f := range p.Fields {
		node := scalar(m.root, f.Path...)
		if node.Kind == 0 || f.New == model.Absent || node.Line > len(lines) {
			return "", nil, model.Refuse("%s would have to gain or lose the field %s", m.file, f.Name())
		}
		quote := map[yaml.Style]string{yaml.DoubleQuotedStyle: `"`, yaml.SingleQuotedStyle: `'`}[node.Style]
		line := []rune(lines[node.Line-1])
		s := splice{line: node.Line - 1, at: len(string(line[:min(node.Column-1, len(line))])), old: quote + node.Value + quote, new: f.New.String()}
		if !strings.HasPrefix(lines[s.line][s.at:], s.old) {
			return "", nil, model.Refuse("%s in %s is not a plain value", f.Name(), m.file)
		}
		if _, number := f.New.Int(); spelling != nil {
			s.new = spelling[i]
		} else if !number {
			s.new = quote + s.new + quote
		}
		splices, was = append(splices, s), append(was, s.old)
	}
	// From the right, since two fields can share a line.
	slices.SortFunc(splices, func(a, b splice) int { return b.at - a.at })
	for _, s := range splices {
		lines[s.line] = lines[s.line][:s.at] + s.new + lines[s.line][s.at+len(s.old):]
	}
	return strings.Join(lines, ""), was, nil
}
