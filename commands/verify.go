package commands

import (
	"context"
	"io"
	"regexp"
	"strings"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/store"
)

// Verdict is what audit verify reports.
type Verdict struct {
	Intact bool `json:"intact"`
	// Chain is the part that holds, up to any Problem.
	store.Chain
	Problem string `json:"problem,omitempty"`
}

// A shorter start of a hash could be forged by trying.
var headHash = regexp.MustCompile(`^[0-9a-f]{32,64}$`)

func (s *Service) verify(ctx context.Context, c *Call) (Reply, error) {
	if _, err := s.readable(ctx, c); err != nil {
		return Reply{}, err
	}
	return verified(c.Values["head"], func(head string) (store.Chain, error) { return store.Get(s.Store, (*store.Tx).Verify, head) })
}

// VerifyExport is audit verify for a JSON Lines export. It needs no database.
func VerifyExport(export io.Reader, head string) (Reply, error) {
	return verified(head, func(head string) (store.Chain, error) { return store.VerifyExport(export, head) })
}

func verified(typed string, check func(head string) (store.Chain, error)) (Reply, error) {
	head := strings.ToLower(strings.Trim(typed, " \r\n`."))
	if typed != "" && !headHash.MatchString(head) {
		return Reply{}, model.Refuse("%q is not a head. Copy the 64 hex digits that Sluice posted, or at least the first 32.", prose.Clip(typed, 80))
	}
	chain, err := check(head)
	if model.Refused(err) {
		return Reply{
			Status: 1, Model: Verdict{Chain: chain, Problem: err.Error()},
			View: view.Say(view.Bad, "The audit trail is broken. {} Compare it with a backup, or with the copy in the log.", err),
		}, nil
	}
	entries := view.T("{}", prose.Count(chain.Seq+1-chain.First, "entry"))
	if chain.First > 1 {
		entries = view.T("{}, from {} to {}", entries, chain.First, chain.Seq)
	}
	v := view.Say(view.Good, "The audit trail is intact: {}, head {}.", entries, view.Code(chain.Hash))
	if chain.Anchor > 0 {
		v.Add(view.Paragraph(view.T("The hash that you gave is entry {}'s, so nothing up to there has changed since it was posted.", chain.Anchor)))
	}
	return Reply{Model: Verdict{Intact: true, Chain: chain}, View: v}, err
}
