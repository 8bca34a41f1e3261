package gitops

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/sluice/sluice/internal/model"
)

func isKustomization(file string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, path.Base(file))
}

// kustomization is as much of one as says which objects a file becomes. Kustomize's own
// build would fetch remote bases, and does not say how often a file is used.
type kustomization struct {
	file                              string
	Namespace, NamePrefix, NameSuffix string
	Resources, Bases, Components      []string
	PatchesStrategicMerge             []string
	Patches                           []struct {
		Path   string
		Target *selector
	}
}

// selector picks the objects that a patch applies to, whatever name the patch has.
type selector struct{ Name string }

// use is one mention of a file or a directory in a kustomization.
type use struct {
	*kustomization
	target *selector
}

// layout is how a repository's kustomizations build on its files and on each other.
type layout struct {
	// in holds the kustomizations by directory, and uses their mentions by path.
	in   map[string]*kustomization
	uses map[string][]use
}

func layoutOf(files map[string]string) layout {
	l := layout{map[string]*kustomization{}, map[string][]use{}}
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if !isKustomization(file) {
			continue
		}
		k, dir := &kustomization{file: file}, path.Dir(file)
		_ = yaml.Unmarshal([]byte(files[file]), k) // One that cannot be read lists nothing.
		l.in[dir] = k
		mention := func(name string, target *selector) {
			if name != "" {
				name = path.Join(dir, name)
				l.uses[name] = append(l.uses[name], use{k, target})
			}
		}
		for _, name := range slices.Concat(k.Resources, k.Bases, k.Components, k.PatchesStrategicMerge) {
			mention(name, nil)
		}
		for _, patch := range k.Patches {
			mention(patch.Path, patch.Target)
		}
	}
	return l
}

// build is an object as the outermost of some kustomizations leaves it.
type build struct {
	model.Ref
	through []*kustomization
}

func (b build) under(k *kustomization) build {
	b.Namespace, b.Name = cmp.Or(k.Namespace, b.Namespace), k.NamePrefix+b.Name+k.NameSuffix
	b.through = append(slices.Clip(b.through), k)
	return b
}

// builds follows an object from a file or a directory out through all that use it.
func (l layout) builds(name string, b build) (all []build) {
	for _, u := range l.uses[name] {
		if !slices.Contains(b.through, u.kustomization) {
			all = append(all, l.builds(path.Dir(u.file), b.under(u.kustomization))...)
		}
	}
	if all == nil {
		return []build{b}
	}
	return all
}

// becomes reports whether a document in a file, which calls itself written, describes the
// live object. It refuses if an edit there would reach other objects too, or none.
func (l layout) becomes(file string, written, live model.Ref) (bool, error) {
	if k := l.in[path.Dir(file)]; k != nil && l.uses[file] == nil {
		return build{Ref: written}.under(k).Ref == live, model.Refuse("%s does not list %s", k.file, file)
	}
	all := l.builds(file, build{Ref: written})
	if !slices.ContainsFunc(all, func(b build) bool { return b.Ref == live }) {
		return false, nil
	}
	if len(all) > 1 {
		outermost := func(b build) string { return b.through[len(b.through)-1].file }
		return true, model.Refuse("%s is used by both %s and %s, so a commit would change more than %s", file, outermost(all[0]), outermost(all[1]), live)
	}
	for _, u := range l.uses[file] {
		if u.target != nil && u.target.Name != written.Name {
			return true, model.Refuse("%s can apply %s to other objects than %s", u.file, file, live)
		}
	}
	return true, nil
}
