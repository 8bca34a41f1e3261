// Package gitops changes fields of one manifest in a Git repository. It works in
// memory over HTTPS, leaves every other byte as it is, and never forces a push.
package gitops

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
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

// Holds reports whether a file is under the repository's path.
func (r Repository) Holds(file string) bool {
	return r.Path == "." || strings.HasPrefix(file, r.Path+"/")
}

// Try reads the branch and the directory, and checks that the token may push. It pushes nothing.
func (r Repository) Try(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	if _, _, err := r.read(ctx); err != nil {
		return err
	}
	return r.canPush(ctx)
}

// Locate finds the one manifest that sets p's old values, and for no other object. A
// refusal says why a commit will not do.
func Locate(ctx context.Context, repositories []Repository, p model.Patch) (*model.Commit, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	var all []manifest
	var passed []string
	var home Repository
	for _, r := range repositories {
		_, files, err := r.read(ctx)
		if err != nil {
			return nil, err
		}
		found, why := r.find(files, p.Object)
		if all, passed = append(all, found...), append(passed, why...); len(found) > 0 {
			home = r
		}
	}
	switch {
	case len(all) == 0 && len(passed) > 0:
		return nil, model.Refuse("no plain manifest of %s is under the configured paths: %s", p.Object, prose.List(passed, 2))
	case len(all) == 0:
		return nil, model.Refuse("no plain manifest under the configured paths has the kind, namespace and name of %s", p.Object)
	case len(all) > 1:
		return nil, model.Refuse("both %s and %s describe %s", all[0].file, all[1].file, p.Object)
	case all[0].unfit != nil:
		return nil, all[0].unfit
	case !all[0].has(p.Reversed()):
		return nil, model.Refuse("%s has %s, and the cluster has %s", all[0].file, prose.Clip(all[0].shows(p), 80), p.Before())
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
	// Was is set for an undo: it is the exact text of each value to put back.
	Was     []string
	Message string
}

// Push makes the edit at the branch's head, and returns the commit's hash, or "" if
// the head has the new values already. So it is safe to repeat, as it must be when
// someone else pushes first.
func (r Repository) Push(ctx context.Context, e Edit) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	head, files, err := r.read(ctx)
	if err != nil {
		return "", err
	}
	found, _ := r.find(files, e.Object)
	if i := slices.IndexFunc(found, func(m manifest) bool { return m.file == e.File }); i >= 0 {
		found = found[i : i+1]
	}
	switch {
	case len(found) == 1 && found[0].has(e.Patch):
		return "", nil
	case len(found) != 1 || !found[0].has(e.Reversed()):
		return "", ErrEdited
	case found[0].unfit != nil && e.Was == nil:
		return "", found[0].unfit
	}
	text, _, err := found[0].edit(e.Patch, e.Was)
	if err != nil {
		return "", err
	}
	hash, err := r.push(ctx, head, found[0].file, text, e.Message)
	if err != nil {
		return "", fmt.Errorf("push to %s: %w", r.URL, err)
	}
	return hash, nil
}

func (r Repository) read(ctx context.Context) (*head, map[string]string, error) {
	head, err := r.fetch(ctx)
	if err != nil {
		return nil, nil, fmt.Errorf("fetch %s: %w", r.URL, err)
	}
	files, err := r.files(head)
	if err != nil {
		return nil, nil, fmt.Errorf("read %s in %s: %w", r.Path, r.URL, err)
	}
	return head, files, nil
}
