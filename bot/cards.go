package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/store"
)

// The two jobs of the cards' queue.
const redrawStale, findDeleted = "redraw", "find deleted"

const (
	// redrawEvery lets a burst of commits become one edit of each card.
	redrawEvery = 200 * time.Millisecond
	// findEvery is how often a card that waits for an answer is edited for no reason but
	// to learn whether it is still there. Slack would tell only an app that reads the channel.
	findEvery = 2 * time.Minute
)

func (o *outbox) tend(ctx context.Context, job string) (time.Duration, error) {
	if job == findDeleted {
		return findEvery, o.touchPending()
	}
	sleep(ctx, redrawEvery)
	stale, err := store.Read(o.db, (*store.Tx).StaleCards)
	for _, s := range stale {
		if failed := o.redraw(ctx, s); failed != nil {
			err = errors.Join(err, fmt.Errorf("redraw %s: %w", s.ID, failed))
		}
	}
	return 0, err
}

func (o *outbox) touchPending() error {
	pending, err := store.Read(o.db, (*store.Tx).PendingRequests)
	if len(pending) == 0 {
		return err
	}
	return o.db.Update(func(tx *store.Tx) error {
		for _, r := range pending {
			err = errors.Join(err, tx.MarkStale(r.ID))
		}
		return err
	})
}

// redraw edits a card to show its latest state. If the card is lost, or the cluster has
// moved to another channel, and its subject is still open, it posts a new one.
func (o *outbox) redraw(ctx context.Context, stale store.Stale) error {
	redrawn := func(tx *store.Tx) error { return tx.Redrawn(stale) }
	card, err := store.Get(o.db, (*store.Tx).Card, stale.ID)
	if err != nil {
		return err
	} else if card.TS == "" {
		return o.db.Update(redrawn)
	}
	if err := o.edits.Wait(ctx); err != nil {
		return err
	}
	v, err := o.service.Card(stale.ID)
	if err != nil {
		return err
	}
	subject, err := store.Get(o.db, (*store.Tx).Subject, stale.ID)
	if err != nil {
		return err
	}
	err = o.sendView(ctx, v, stale.ID, func(content slack.MsgOption) error {
		_, _, _, err := o.api.UpdateMessageContext(ctx, card.Channel, card.TS, content)
		return err
	})
	channel := o.channelOf(subject.Cluster)
	switch lost := isOneOf(err, lostCard) || card.Home != channel; {
	case lost && subject.Open:
		return o.post(ctx, commands.Message{View: v, Card: stale.ID}, store.Card{Channel: channel, Home: channel}, redrawn)
	case lost || err == nil:
		return o.db.Update(redrawn)
	}
	return err
}

// The buttons of a request's card name it in their block's ID, so that a click shows
// whether it came from the card itself. A run's do not: stopping must always work.
const cardMark = "@card:"

func markApprovalCard(blocks []slack.Block, card string) {
	for _, b := range blocks {
		if actions, ok := b.(*slack.ActionBlock); ok && card != "" && !store.IsRun(card) {
			actions.BlockID += cardMark + card
		}
	}
}

func approvalCardOf(blockID string) string {
	_, request, _ := strings.Cut(blockID, cardMark)
	return request
}

// isCard reports whether a message is the recorded card of a request. A click can come
// before the post's commit, and waits for it.
func (o *outbox) isCard(ctx context.Context, request, ts string) bool {
	if committed, posting := o.posting.Load(request); posting {
		select {
		case <-committed.(chan struct{}):
		case <-time.After(2 * deadline):
		case <-ctx.Done():
		}
	}
	card, err := store.Get(o.db, (*store.Tx).Card, request)
	return err == nil && card.TS == ts
}
