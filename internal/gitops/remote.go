package gitops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	githttp "github.com/go-git/go-git/v5/plumbing/transport/http"
	"github.com/go-git/go-git/v5/storage/memory"

	"github.com/sluice/sluice/internal/model"
)

// maxPack bounds the download of one commit's files, which are held in memory.
const maxPack = 32 << 20

// session opens one side of the smart HTTP protocol. go-git's Clone and Push would
// take their transport from a global table.
func session[S transport.Session](ctx context.Context, r Repository, open func(transport.Transport, *transport.Endpoint, transport.AuthMethod) (S, error)) (s S, refs *packp.AdvRefs, err error) {
	token, err := r.Token.Read()
	if err != nil {
		return s, nil, err
	}
	endpoint, err := transport.NewEndpoint(r.URL)
	if err != nil {
		return s, nil, err
	}
	if s, err = open(githttp.NewClient(&http.Client{Transport: r.Transport}), endpoint, &githttp.BasicAuth{Username: r.Username, Password: token}); err != nil {
		return s, nil, err
	}
	refs, err = s.AdvertisedReferencesContext(ctx)
	if errors.Is(err, transport.ErrAuthenticationRequired) || errors.Is(err, transport.ErrAuthorizationFailed) {
		err = model.Refuse("the Git host does not accept Sluice's token for that")
	}
	return s, refs, err
}

func (r Repository) branch() plumbing.ReferenceName { return plumbing.NewBranchReferenceName(r.Branch) }

// fetch downloads the branch's last commit, and no history.
func (r Repository) fetch(ctx context.Context) (*head, error) {
	s, refs, err := session(ctx, r, transport.Transport.NewUploadPackSession)
	if err != nil {
		return nil, err
	}
	tip, found := refs.References[r.branch().String()]
	if !found {
		return nil, model.Refuse("it has no branch %s", r.Branch)
	}
	request := packp.NewUploadPackRequest()
	request.Wants, request.Depth = []plumbing.Hash{tip}, packp.DepthCommits(1)
	// Azure Repos wants multi_ack, which changes nothing for a client that has no commits.
	if err := errors.Join(request.Capabilities.Set(capability.Shallow), request.Capabilities.Set(capability.MultiACKDetailed)); err != nil {
		return nil, err
	}
	pack, err := s.UploadPack(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = pack.Close() }()
	h, limited := &head{objects: memory.NewStorage()}, &io.LimitedReader{R: pack, N: maxPack}
	if err := packfile.UpdateObjectStorage(h.objects, limited); limited.N == 0 {
		return nil, model.Refuse("its files come to more than %d MiB", maxPack>>20)
	} else if err != nil {
		return nil, err
	}
	h.Commit, err = object.GetCommit(h.objects, tip)
	return h, err
}

// canPush tests the token. A branch's own rules show only when a commit is pushed.
func (r Repository) canPush(ctx context.Context) error {
	_, _, err := session(ctx, r, transport.Transport.NewReceivePackSession)
	return err
}

// push adds a commit to the branch, provided that h is still its head.
func (r Repository) push(ctx context.Context, h *head, file, text, message string) (string, error) {
	commit, err := h.commit(file, text, message)
	if err != nil {
		return "", err
	}
	var pack bytes.Buffer
	if _, err := packfile.NewEncoder(&pack, h.objects, false).Encode(h.added, 0); err != nil {
		return "", err
	}
	s, refs, err := session(ctx, r, transport.Transport.NewReceivePackSession)
	if err != nil {
		return "", err
	}
	request := packp.NewReferenceUpdateRequestFromCapabilities(refs.Capabilities)
	request.Commands, request.Packfile = []*packp.Command{{Name: r.branch(), Old: h.Hash, New: commit}}, io.NopCloser(&pack)
	report, err := s.ReceivePack(ctx, request)
	if err == nil || report == nil {
		return commit.String(), err
	}
	// Hosts word a lost race and a protected branch as they please. The head tells them apart.
	if _, refs, lookErr := session(ctx, r, transport.Transport.NewUploadPackSession); lookErr != nil || refs.References[r.branch().String()] != h.Hash {
		return "", fmt.Errorf("someone else pushed first: %w", err)
	}
	return "", model.Refuse("the Git host declined the commit: %v", err)
}
