// Package fakegit is a Git host with one repository and one branch, in memory. It
// speaks the smart HTTP protocol.
package fakegit

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-billy/v5/memfs"
	"github.com/go-git/go-billy/v5/util"
	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/revlist"
	"github.com/go-git/go-git/v5/storage/memory"
)

// The tokens that the host accepts.
const (
	Token         = "sandbox-git-token"
	ReadOnlyToken = "sandbox-git-reader"
)

// Host is the repository. Its methods panic on an error, which memory does not give.
type Host struct {
	mu        sync.Mutex
	repo      *git.Repository
	protected bool
}

// New returns a host whose first commit holds the files.
func New(files map[string]string) *Host {
	h := &Host{repo: must(git.InitWithOptions(memory.NewStorage(), memfs.New(), git.InitOptions{DefaultBranch: plumbing.Main}))}
	h.Commit("Add the manifests", files)
	return h
}

// Protect has the branch decline every push.
func (h *Host) Protect(on bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.protected = on
}

// Commit writes files as the team would. An empty text removes one.
func (h *Host) Commit(message string, files map[string]string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	tree := must(h.repo.Worktree())
	if head, err := h.repo.Head(); err == nil {
		check(tree.Reset(&git.ResetOptions{Commit: head.Hash(), Mode: git.HardReset}))
	}
	for name, text := range files {
		if text == "" {
			must(tree.Remove(name))
			continue
		}
		check(util.WriteFile(tree.Filesystem, name, []byte(text), 0o644))
		must(tree.Add(name))
	}
	must(tree.Commit(message, &git.CommitOptions{AllowEmptyCommits: true, Author: &object.Signature{Name: "Team", When: time.Now()}}))
}

// File returns a file's text at the head.
func (h *Host) File(name string) string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return must(must(must(h.repo.CommitObject(h.head())).File(name)).Contents())
}

// Log lists the commits' messages, newest first.
func (h *Host) Log() (messages []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	check(must(h.repo.Log(&git.LogOptions{})).ForEach(func(c *object.Commit) error {
		messages = append(messages, c.Message)
		return nil
	}))
	return messages
}

func (h *Host) head() plumbing.Hash { return must(h.repo.Head()).Hash() }

// ServeHTTP serves the repository at any path.
func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	_, token, _ := r.BasicAuth()
	pushing := strings.Contains(r.URL.String(), "git-receive-pack")
	var err error
	switch {
	case token != Token && (pushing || token != ReadOnlyToken):
		http.Error(w, "access denied", http.StatusForbidden)
	case r.Method == http.MethodGet:
		refs := packp.NewAdvRefs()
		refs.Prefix = [][]byte{[]byte("# service=" + r.URL.Query().Get("service")), pktline.Flush}
		refs.References[plumbing.Main.String()] = h.head()
		err = errors.Join(refs.Capabilities.Set(capability.ReportStatus), refs.Capabilities.Set(capability.Shallow), refs.Encode(w))
	case pushing:
		err = h.receive(w, r.Body)
	default:
		err = h.upload(w)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// upload sends the whole history, with an empty list of shallow commits.
func (h *Host) upload(w io.Writer) error {
	lines := pktline.NewEncoder(w)
	if err := errors.Join(lines.Flush(), lines.EncodeString("NAK\n")); err != nil {
		return err
	}
	_, err := packfile.NewEncoder(w, h.repo.Storer, false).Encode(must(revlist.Objects(h.repo.Storer, []plumbing.Hash{h.head()}, nil)), 0)
	return err
}

func (h *Host) receive(w io.Writer, body io.Reader) error {
	request := packp.NewReferenceUpdateRequest()
	if err := request.Decode(body); err != nil {
		return err
	}
	command, status := request.Commands[0], "ok"
	switch {
	case h.protected:
		status = "protected branch hook declined"
	case command.Old != h.head():
		status = "failed to update ref"
	default:
		if err := packfile.UpdateObjectStorage(h.repo.Storer, request.Packfile); err != nil {
			return err
		}
		check(h.repo.Storer.SetReference(plumbing.NewHashReference(plumbing.Main, command.New)))
	}
	return (&packp.ReportStatus{UnpackStatus: "ok", CommandStatuses: []*packp.CommandStatus{{ReferenceName: command.Name, Status: status}}}).Encode(w)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
