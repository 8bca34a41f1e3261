// Package gitops changes fields of one manifest in a Git repository. It works in
// memory over HTTPS, leaves every other byte as it is, and never forces a push.
package gitops

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
)

// Timeout bounds one fetch with its push.
const Timeout = time.Minute

// ErrEdited means that the manifest has neither the old values nor the new.
var ErrEdited = errors.New("someone has changed or removed the manifest in Git")

// Repository is one branch.
type Repository struct {
	config.Repository
	Transport http.RoundTripper
}

// Locate finds the one manifest that sets p's old values. A refusal says why a
// commit will not do.
func Locate(ctx context.Context, repositories []Repository, p model.Patch) (*model.Commit, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var all []manifest
	var home Repository
	for _, r := range repositories {
		_, found, err := r.search(ctx, p.Object)
		if err != nil {
			return nil, err
		}
		if all = append(all, found...); len(found) > 0 {
			home = r
		}
	}
	switch {
	case len(all) == 0:
		return nil, model.Refuse("no plain manifest of %s is in the configured repositories", p.Object)
	case len(all) > 1:
		return nil, model.Refuse("both %s and %s describe %s", all[0].file, all[1].file, p.Object)
	case !all[0].has(p.Reversed()):
		return nil, model.Refuse("%s does not have the cluster's %s", all[0].file, p.Before())
	}
	_, was, err := all[0].edit(p, nil)
	if err != nil {
		return nil, err
	}
	if err := home.canPush(ctx); err != nil {
		return nil, fmt.Errorf("push to %s: %w", home.URL, err)
	}
	return &model.Commit{Repository: home.URL, Branch: home.Branch, File: all[0].file, Was: was}, nil
}

// Edit is a commit to be made.
type Edit struct {
	model.Patch
	// File is where the manifest was last seen. It may have moved since.
	File string
	// Spelling, if set, is the exact text of each new value.
	Spelling []string
	Message  string
}

// Push makes the edit at the branch's head, and returns the commit's hash, or "" if
// the head has the new values already. So it is safe to repeat, as it must be when
// someone else pushes first.
func (r Repository) Push(ctx context.Context, e Edit) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	head, found, err := r.search(ctx, e.Object)
	if err != nil {
		return "", err
	}
	if i := slices.IndexFunc(found, func(m manifest) bool { return m.file == e.File }); i >= 0 {
		found = found[i : i+1]
	}
	switch {
	case len(found) == 1 && found[0].has(e.Patch):
		return "", nil
	case len(found) != 1 || !found[0].has(e.Reversed()):
		return "", ErrEdited
	}
	text, _, err := found[0].edit(e.Patch, e.Spelling)
	if err != nil {
		return "", err
	}
	hash, err := r.push(ctx, head, found[0].file, text, e.Message)
	if err != nil {
		return "", fmt.Errorf("push to %s: %w", r.URL, err)
	}
	return hash, nil
}

func (r Repository) search(ctx context.Context, ref model.Ref) (*head, []manifest, error) {
	head, err := r.fetch(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("fetch %s: %w", r.URL, err)
	}
	files, err := head.yamlFiles(r.Path)
	if err != nil {
		return nil, nil, fmt.Errorf("read %s in %s: %w", r.Path, r.URL, err)
	}
	return head, find(files, ref), nil
}
