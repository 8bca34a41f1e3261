// Package bot is Sluice's Slack side: Socket Mode in, Block Kit out.
package bot

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/work"
)

const (
	// maxInFlight bounds the commands and clicks being handled at once.
	maxInFlight = 256
	// handlerTimeout bounds one of them.
	handlerTimeout = 5 * time.Minute
	// redialAfter paces a socket that Slack refuses, as for a revoked token.
	redialAfter = 30 * time.Second
)

// Bot is one connection to a workspace.
type Bot struct {
	api *slack.Client
	// files is api with no time limit but its caller's.
	files *slack.Client
	// spools bounds the files being written for upload at once.
	spools    chan struct{}
	http      *http.Client
	log       *slog.Logger
	connected atomic.Bool
	directory directory

	service *commands.Service
	outbox  *outbox
	homes   *homes
}

// New reads the tokens. It makes no request: restores must run while Slack is down.
func New(cfg config.Slack, transport http.RoundTripper, log *slog.Logger) (*Bot, error) {
	botToken, err := cfg.BotToken.Read()
	if err != nil {
		return nil, fmt.Errorf("slack.botToken: %w", err)
	}
	appToken, err := cfg.AppToken.Read()
	if err != nil {
		return nil, fmt.Errorf("slack.appToken: %w", err)
	}
	b := &Bot{http: &http.Client{Transport: transport, Timeout: 30 * time.Second}, log: log}
	b.api = slack.New(botToken, slack.OptionAppLevelToken(appToken), slack.OptionAPIURL(cfg.APIURL), slack.OptionHTTPClient(b.http))
	b.files = slack.New(botToken, slack.OptionAPIURL(cfg.APIURL), slack.OptionHTTPClient(&http.Client{Transport: transport}))
	b.spools = make(chan struct{}, 2)
	b.directory.api = b.api
	return b, nil
}

// Connected reports whether commands and clicks can reach the bot.
func (b *Bot) Connected() bool { return b.connected.Load() }

// Run serves Slack and delivers the outbox until ctx ends.
func (b *Bot) Run(ctx context.Context, service *commands.Service) {
	b.service = service
	b.outbox, b.homes = newOutbox(b), newHomes(b)
	socket := socketmode.New(b.api)
	var all sync.WaitGroup
	defer all.Wait()
	all.Go(func() { b.outbox.run(ctx) })
	all.Go(func() { b.homes.run(ctx) })
	all.Go(func() { b.listen(ctx, socket) })
	for ctx.Err() == nil {
		if err := socket.RunContext(ctx); ctx.Err() == nil {
			b.connected.Store(false)
			b.log.Error("Slack refused the connection; check slack.appToken", "error", err)
			sleep(ctx, redialAfter)
		}
	}
}

// listen never blocks on a handler: a stalled reader would also stall the pings.
func (b *Bot) listen(ctx context.Context, socket *socketmode.Client) {
	var handlers errgroup.Group
	handlers.SetLimit(maxInFlight)
	defer func() { _ = handlers.Wait() }() // They log their own errors.
	for {
		var event socketmode.Event
		select {
		case <-ctx.Done():
			return
		case event = <-socket.Events:
		}
		if event.Request == nil || event.Request.EnvelopeID == "" {
			b.noteConnection(ctx, socket, event)
			continue
		}
		in := &incoming{Bot: b, socket: socket, envelope: event.Request.EnvelopeID}
		started := handlers.TryGo(func() error {
			ctx, cancel := context.WithTimeout(ctx, handlerTimeout)
			defer cancel()
			if err := work.Safely(func() error { return in.handle(ctx, event) }); err != nil && ctx.Err() == nil {
				b.log.Error("could not answer in Slack", "type", event.Type, "error", err)
			}
			return nil
		})
		if !started {
			in.turnAway(ctx, event)
		}
	}
}

func (b *Bot) noteConnection(ctx context.Context, socket *socketmode.Client, event socketmode.Event) {
	switch data := event.Data.(type) {
	case *slack.ConnectingEvent:
		b.connected.Store(false)
	case *slack.ConnectionErrorEvent:
		b.log.Warn("cannot connect to Slack", "error", data.ErrorObj)
	case *socketmode.ErrorBadMessage:
		// Left unacknowledged, an event that we cannot decode would come three more times.
		var envelope socketmode.Request
		if json.Unmarshal(data.Message, &envelope) == nil && envelope.EnvelopeID != "" {
			_ = socket.AckCtx(ctx, envelope.EnvelopeID, nil)
		}
	}
	if event.Type == socketmode.EventTypeHello {
		b.connected.Store(true)
		b.log.Info("connected to Slack")
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
