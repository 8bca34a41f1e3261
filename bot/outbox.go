package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/store"
)

// redrawEvery lets a burst of commits become one edit of each card.
const redrawEvery = 200 * time.Millisecond

// outbox posts announced entries, in order for each cluster, and keeps cards current.
type outbox struct {
	*Bot
	db           *store.Store
	posts, cards *work.Queue
	// edits keeps under chat.update's 50 a minute, which all cards share.
	edits *rate.Limiter
}

func newOutbox(b *Bot) *outbox {
	return &outbox{
		Bot: b, db: b.service.Store, posts: work.NewQueue("posts"), cards: work.NewQueue("cards"),
		edits: rate.NewLimiter(rate.Every(time.Minute/48), 20),
	}
}

func (o *outbox) run(ctx context.Context) {
	wake := func(c store.Commit) {
		for _, cluster := range c.Announced {
			o.posts.Add(cluster)
		}
		if c.Stale {
			o.cards.Add("")
		}
	}
	o.db.OnCommit(wake)
	backlog, _ := store.Read(o.db, (*store.Tx).Backlog) // Only keys are read, which cannot fail.
	wake(store.Commit{Announced: backlog, Stale: true})
	var both sync.WaitGroup
	both.Go(func() { o.posts.Run(ctx, o.log, o.deliver) })
	both.Go(func() { o.cards.Run(ctx, o.log, o.redraw) })
	both.Wait()
}

// deliver empties one cluster's outbox.
func (o *outbox) deliver(ctx context.Context, cluster string) (time.Duration, error) {
	for {
		e, err := store.Get(o.db, (*store.Tx).Undelivered, cluster)
		if e == nil || err != nil {
			return 0, err
		}
		if err := o.post(ctx, *e); err != nil && !throttled(ctx, err) {
			return 0, fmt.Errorf("post entry %d: %w", e.Seq, err)
		}
	}
}

func (o *outbox) post(ctx context.Context, e model.Entry) error {
	m, err := o.service.Announce(e)
	if err != nil {
		return err
	}
	parent, err := store.Get(o.db, (*store.Tx).Card, m.Thread)
	if err != nil {
		return err
	}
	channel := o.service.Config.Slack.Channel
	if settings, err := o.service.Config.Cluster(e.Cluster); err == nil {
		channel = settings.Channel
	}
	options := content(m.View)
	if parent.TS != "" {
		if options = append(options, slack.MsgOptionTS(parent.TS)); m.Loud {
			options = append(options, slack.MsgOptionBroadcast())
		}
	}
	var card store.Card
	card.Channel, card.TS, err = o.api.PostMessageContext(ctx, cmp.Or(parent.Channel, channel), options...)
	if hopeless(err) {
		o.log.Error("Slack will not take this message; it is in the audit trail", "entry", e.Seq, "error", err)
	} else if err != nil {
		return err
	}
	// Slack has no idempotency key: giving up here would post the message again.
	for {
		err := o.db.Update(func(tx *store.Tx) error {
			if m.Card == "" {
				return tx.Delivered(e)
			}
			return errors.Join(tx.Delivered(e), tx.PutCard(m.Card, card))
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
		sleep(ctx, time.Second)
	}
}

// redraw edits every stale card to show its latest state.
func (o *outbox) redraw(ctx context.Context, _ string) (time.Duration, error) {
	sleep(ctx, redrawEvery)
	stale, err := store.Read(o.db, (*store.Tx).StaleCards)
	for _, s := range stale {
		if failed := o.edit(ctx, s); failed != nil {
			throttled(ctx, failed)
			err = errors.Join(err, fmt.Errorf("redraw %s: %w", s.ID, failed))
		}
	}
	return 0, err
}

func (o *outbox) edit(ctx context.Context, stale store.Stale) error {
	card, err := store.Get(o.db, (*store.Tx).Card, stale.ID)
	if err != nil {
		return err
	}
	if card.TS != "" {
		if err := o.edits.Wait(ctx); err != nil {
			return err
		}
		v, err := o.service.Card(stale.ID)
		if err != nil {
			return err
		}
		if _, _, _, err := o.api.UpdateMessageContext(ctx, card.Channel, card.TS, content(v)...); err != nil && !hopeless(err) {
			return err
		}
	}
	return o.db.Update(func(tx *store.Tx) error { return tx.Redrawn(stale) })
}

func content(v view.View) []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(summary(v), false), slack.MsgOptionBlocks(blocksOf(v, messageRoom)...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

// throttled reports whether err is a rate limit, having waited it out.
func throttled(ctx context.Context, err error) bool {
	limit, ok := errors.AsType[*slack.RateLimitedError](err)
	if ok {
		sleep(ctx, limit.RetryAfter)
	}
	return ok
}

// hopeless reports an error about the message itself, which no retry can mend and
// which must not hold up those behind it. A channel's errors can be mended.
func hopeless(err error) bool {
	reply, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && slices.Contains([]string{
		"invalid_blocks", "invalid_blocks_format", "msg_blocks_too_long", "msg_too_long", "no_text",
		"message_not_found", "cant_update_message", "edit_window_closed",
	}, reply.Err)
}
