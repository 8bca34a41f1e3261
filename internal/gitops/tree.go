package gitops

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// head is a branch's last commit.
type head struct {
	*object.Commit
	objects *memory.Storage
	// added lists the objects that the remote lacks.
	added []plumbing.Hash
}

// files returns the YAML under the repository's path, by path from the root. It adds the
// kustomizations and charts from everywhere, since any of them may use a file there.
func (r Repository) files(h *head) (map[string]string, error) {
	tree, err := h.Tree()
	if err == nil && r.Path != "." {
		_, err = tree.Tree(r.Path)
	}
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	return files, tree.Files().ForEach(func(f *object.File) (err error) {
		isYAML := slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(path.Ext(f.Name)))
		if f.Mode != filemode.Symlink && (isYAML && r.Holds(f.Name) || isKustomization(f.Name) || path.Base(f.Name) == chartFile) {
			files[f.Name], err = f.Contents()
		}
		return err
	})
}

// commit makes a child of the head in which one file has a new text.
func (h *head) commit(file, text, message string) (plumbing.Hash, error) {
	tree, err := h.replace(h.TreeHash, strings.Split(file, "/"), text)
	if err != nil {
		return tree, err
	}
	author := object.Signature{Name: "Sluice", Email: "sluice@sluice.invalid", When: time.Now().UTC()}
	return h.add((&object.Commit{Author: author, Committer: author, Message: message, TreeHash: tree, ParentHashes: []plumbing.Hash{h.Hash}}).Encode)
}

func (h *head) replace(hash plumbing.Hash, names []string, text string) (plumbing.Hash, error) {
	if len(names) == 0 {
		return h.add(func(o plumbing.EncodedObject) error {
			o.SetType(plumbing.BlobObject)
			w, _ := o.Writer() // In memory.
			_, err := w.Write([]byte(text))
			return errors.Join(err, w.Close())
		})
	}
	tree, err := object.GetTree(h.objects, hash)
	if err != nil {
		return hash, err
	}
	entry := &tree.Entries[slices.IndexFunc(tree.Entries, func(e object.TreeEntry) bool { return e.Name == names[0] })]
	if entry.Hash, err = h.replace(entry.Hash, names[1:], text); err != nil {
		return hash, err
	}
	return h.add(tree.Encode)
}

func (h *head) add(encode func(plumbing.EncodedObject) error) (plumbing.Hash, error) {
	o := h.objects.NewEncodedObject()
	if err := encode(o); err != nil {
		return plumbing.ZeroHash, err
	}
	h.added = append(h.added, o.Hash())
	return h.objects.SetEncodedObject(o)
}
