package gitops

import (
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/sluice/sluice/internal/model"
)

// lineBreak is what the parser counts lines by. It counts columns from after a BOM.
var lineBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)

// offset returns the byte at which a node starts.
func offset(text string, node *yaml.Node) int {
	at := len(text) - len(strings.TrimPrefix(text, "\ufeff"))
	if breaks := lineBreak.FindAllStringIndex(text, node.Line-1); len(breaks) > 0 {
		at = breaks[len(breaks)-1][1]
	}
	rest := []rune(text[at:])
	return at + len(string(rest[:min(node.Column-1, len(rest))]))
}

// edit returns the file with p's new values, and how it spelled the old. It splices
// the text: no YAML encoder keeps indentation, blank lines and line endings.
func (m manifest) edit(p model.Patch, spelling []string) (text string, was []string, err error) {
	type splice struct {
		at       int
		old, new string
	}
	var splices []splice
	for i, f := range p.Fields {
		node, shared := lookup(m.root, f.Path...)
		if node == nil || f.New == model.Absent {
			return "", nil, model.Refuse("%s would have to gain or lose the field %s", m.file, f.Name())
		} else if shared {
			return "", nil, model.Refuse("%s in %s is under an anchor, so an edit could change other places too", f.Name(), m.file)
		}
		quote := map[yaml.Style]string{yaml.DoubleQuotedStyle: `"`, yaml.SingleQuotedStyle: `'`}[node.Style]
		s := splice{at: offset(m.text, node), old: quote + node.Value + quote, new: quote + f.New.String() + quote}
		if !strings.HasPrefix(m.text[s.at:], s.old) {
			return "", nil, model.Refuse("%s in %s is not a plain value", f.Name(), m.file)
		}
		switch _, number := f.New.Int(); {
		case spelling != nil:
			s.new = spelling[i]
		// Kubernetes reads a file that starts with a brace as JSON.
		case number, quote == "" && m.root.Style == yaml.FlowStyle:
			s.new = string(f.New)
		}
		splices, was = append(splices, s), append(was, s.old)
	}
	// From the end, so that the other offsets hold.
	slices.SortFunc(splices, func(a, b splice) int { return b.at - a.at })
	text = m.text
	for _, s := range splices {
		text = text[:s.at] + s.new + text[s.at+len(s.old):]
	}
	return text, was, nil
}
