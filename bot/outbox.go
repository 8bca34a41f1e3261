package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/store"
)

// uploadPatience bounds how long a report holds up the messages behind it.
const uploadPatience = 20 * time.Second

// outbox posts announced entries, in order for each cluster, and keeps cards current.
// Slack has no idempotency key, so a post whose outcome is unclear is made again.
type outbox struct {
	*Bot
	db           *store.Store
	posts, cards *work.Queue
	// edits keeps under chat.update's 50 a minute, which all cards share.
	edits *rate.Limiter
	// posting holds, for each card between its post and its commit, a channel that closes then.
	posting sync.Map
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
			o.cards.Add(redrawStale)
		}
	}
	o.db.OnCommit(wake)
	backlog, _ := store.Read(o.db, (*store.Tx).Backlog) // Only keys are read, which cannot fail.
	wake(store.Commit{Announced: backlog, Stale: true})
	o.cards.Add(findDeleted)
	var both sync.WaitGroup
	both.Go(func() { o.posts.Run(ctx, o.log, o.deliver) })
	both.Go(func() { o.cards.Run(ctx, o.log, o.tend) })
	both.Wait()
}

// deliver empties one cluster's outbox.
func (o *outbox) deliver(ctx context.Context, cluster string) (time.Duration, error) {
	for {
		e, err := store.Get(o.db, (*store.Tx).Undelivered, cluster)
		if e == nil || err != nil {
			return 0, err
		}
		if err := o.announce(ctx, *e); err != nil {
			return 0, fmt.Errorf("post entry %d: %w", e.Seq, err)
		}
	}
}

func (o *outbox) announce(ctx context.Context, e model.Entry) error {
	var m commands.Message
	if err := work.Safely(func() (err error) { m, err = o.service.Announce(e); return err }); err != nil {
		// It would fail again, and hold up every alarm behind it.
		o.log.Error("could not draw a message, so its entry is posted as it is", "entry", e.Seq, "error", err)
		m = commands.Message{View: view.Say(view.Warn, "{}", e.Text), Card: m.Card, Thread: m.Thread}
	}
	delivered := func(tx *store.Tx) error { return tx.Delivered(e) }
	if m.Moot {
		return o.db.Update(delivered)
	}
	parent, err := store.Get(o.db, (*store.Tx).Card, m.Thread)
	if err != nil {
		return err
	}
	if channel := o.channelOf(e.Cluster); parent.Home != channel {
		parent = store.Card{Channel: channel, Home: channel}
	}
	if err := o.post(ctx, m, parent, func(tx *store.Tx) error { return errors.Join(delivered(tx), tx.MarkStale(m.Card)) }); err != nil || m.File == nil {
		return err
	}
	// Tried once: the card has a button for the report.
	ctx, cancel := context.WithTimeout(ctx, uploadPatience)
	defer cancel()
	if err := work.Safely(func() error { return o.upload(ctx, m.File, parent.Channel, parent.TS) }); err != nil {
		o.log.Warn("could not upload the report", "run", e.Run, "error", err)
	}
	return nil
}

// channelOf falls back on the default channel for what concerns no configured cluster.
func (o *outbox) channelOf(cluster string) string {
	cfg := o.service.Config
	if settings, err := cfg.Cluster(cluster); err == nil {
		return settings.Channel
	}
	return cmp.Or(cfg.Slack.Channel, cfg.Clusters[0].Channel)
}

// post sends a message, under parent if that has a TS, and then commits done.
func (o *outbox) post(ctx context.Context, m commands.Message, parent store.Card, done func(*store.Tx) error) error {
	if m.Card != "" {
		committed := make(chan struct{})
		o.posting.Store(m.Card, committed)
		defer func() { o.posting.Delete(m.Card); close(committed) }()
	}
	card := store.Card{Home: parent.Home}
	send := func(options ...slack.MsgOption) error {
		return o.sendView(ctx, m.View, m.Card, func(content slack.MsgOption) (err error) {
			card.Channel, card.TS, err = o.api.PostMessageContext(ctx, parent.Channel, append(options, content)...)
			return err
		})
	}
	var thread []slack.MsgOption
	if parent.TS != "" {
		if thread = append(thread, slack.MsgOptionTS(parent.TS)); m.Loud {
			thread = append(thread, slack.MsgOptionBroadcast())
		}
	}
	err := send(thread...)
	if isOneOf(err, badThread) {
		err = send()
	}
	if err != nil {
		return err
	}
	// Giving up here would post the message again.
	for {
		err := o.db.Update(func(tx *store.Tx) error {
			if m.Card == "" {
				return done(tx)
			}
			return errors.Join(tx.PutCard(m.Card, card), done(tx))
		})
		if err == nil || ctx.Err() != nil {
			return err
		}
		sleep(ctx, time.Second)
	}
}

// sendView has send post or edit a message. If Slack will not take the view, it gets
// the lead and the buttons; if not those either, the rest of the outbox must go on.
func (o *outbox) sendView(ctx context.Context, v view.View, card string, send func(slack.MsgOption) error) error {
	bare := view.View{Tone: v.Tone, Title: v.Title, Lead: view.T("{}", v.Lead.Clip(maxLead).String()), Actions: v.Actions}
	bare.Add(view.Note(view.T("Slack refused the rest of this message. {}", v.More)))
	for _, attempt := range []view.View{v, bare} {
		err := patiently(ctx, func() error { return send(slack.MsgOptionCompose(cardContent(attempt, card)...)) })
		if !isOneOf(err, badContent) {
			return err
		}
		o.log.Error("Slack refused a message", "text", summary(v), "error", err)
	}
	return nil
}

func content(v view.View) []slack.MsgOption { return cardContent(v, "") }

func cardContent(v view.View, card string) []slack.MsgOption {
	blocks := blocksOf(v, messageRoom)
	markApprovalCard(blocks, card)
	return []slack.MsgOption{
		slack.MsgOptionText(summary(v), false), slack.MsgOptionBlocks(blocks...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableMarkdown(), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}
