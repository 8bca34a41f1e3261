package bot

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// Slack wants an acknowledgement, and lets a trigger be used, within deadline. A verb
// gets patience to finish in, and after that a notice stands in for its reply.
const deadline, patience = 3 * time.Second, 2 * time.Second

var working = say(view.Busy, "Working on it…")

func say(tone view.Tone, format string, args ...any) commands.Reply {
	return commands.Reply{View: view.Say(tone, format, args...)}
}

// incoming is one envelope from Slack.
type incoming struct {
	*Bot
	socket   *socketmode.Client
	envelope string
}

func (in *incoming) ack(ctx context.Context, payload any) error {
	return in.socket.AckCtx(ctx, in.envelope, payload)
}

func (in *incoming) handle(ctx context.Context, event socketmode.Event) error {
	if callback, ok := event.Data.(slack.InteractionCallback); ok && callback.Type == slack.InteractionTypeViewSubmission {
		return in.submit(ctx, callback)
	}
	// Every call is answered, so one that a crash loses after this does not pass for done.
	if err := in.ack(ctx, nil); err != nil {
		return err
	}
	switch data := event.Data.(type) {
	case slack.SlashCommand:
		call := commands.Call{From: commands.Slack, By: model.Person{ID: data.UserID, Name: data.UserName}, Words: commands.Split(unescape(data.Text))}
		reply := shown(in.do(ctx, call))
		reply.Replace = false
		return in.respond(ctx, call, reply, data.TriggerID, data.ResponseURL)
	case slack.InteractionCallback:
		if actions := data.ActionCallback.BlockActions; len(actions) > 0 {
			return in.click(ctx, data, actions[0])
		}
	case slackevents.EventsAPIEvent:
		if opened, ok := data.InnerEvent.Data.(*slackevents.AppHomeOpenedEvent); ok && opened.Tab == "home" {
			in.homes.opened(opened.User)
		}
	}
	return nil
}

// turnAway tells a typist that the bot is full. Slack tells a clicker by itself.
func (in *incoming) turnAway(ctx context.Context, event socketmode.Event) {
	in.log.Warn("too many calls at once", "limit", maxInFlight)
	if event.Type == socketmode.EventTypeSlashCommand {
		_ = in.ack(ctx, slack.WebhookMessage{Text: "Sluice is handling too many commands at once. Try again in a moment."})
	}
}

// callOf reads the command that a button or a form carries.
func callOf(callback slack.InteractionCallback, command string) (commands.Call, error) {
	call := commands.Call{From: commands.Slack, By: model.Person{ID: callback.User.ID, Name: callback.User.Name}}
	err := json.Unmarshal([]byte(command), &call.Words)
	return call, err
}

// do carries out a call, and sends the caller any file that comes of it.
func (in *incoming) do(ctx context.Context, call commands.Call) (commands.Reply, error) {
	reply, err := in.service.Do(ctx, call)
	if err == nil && reply.File != nil {
		err = in.sendPrivately(ctx, call.By.ID, reply.File)
	}
	return reply, err
}

// shown always has something to show.
func shown(reply commands.Reply, err error) commands.Reply {
	switch {
	case err != nil:
		return commands.Reply{View: commands.Explain(err)}
	case silent(reply):
		reply.View = view.Say(view.Good, "Done.")
	}
	return reply
}

func silent(reply commands.Reply) bool { return reply.Form == nil && reply.View.Empty() }

func (in *incoming) click(ctx context.Context, callback slack.InteractionCallback, button *slack.BlockAction) error {
	call, err := callOf(callback, button.Value)
	if err != nil {
		return err
	}
	if callback.ResponseURL == "" {
		return in.clickInView(ctx, call, callback)
	}
	var reply commands.Reply
	if request := approvalCardOf(button.BlockID); request != "" && !in.outbox.isCard(ctx, request, callback.Container.MessageTs) {
		reply = shown(reply, in.service.RefuseCopy(call, request))
	} else {
		reply = shown(in.do(ctx, call))
	}
	// A reply is for one person, so it never takes the place of what all can see.
	reply.Replace = reply.Replace && callback.Container.IsEphemeral
	return in.respond(ctx, call, reply, callback.TriggerID, callback.ResponseURL)
}

func (in *incoming) respond(ctx context.Context, call commands.Call, reply commands.Reply, trigger, url string) error {
	if reply.Form != nil {
		_, err := in.api.OpenViewContext(ctx, trigger, modalOf(reply, viewRoom))
		if err == nil {
			return nil
		}
		// A trigger lives for 3 s. A button brings a new one.
		reply = say(view.Warn, "Slack did not open the form ({}).", err)
		reply.View.Actions = []view.Action{{Label: "Try again", Command: call.Words}}
	}
	blocks := blocksOf(reply.View, messageRoom)
	return patiently(ctx, func() error {
		return slack.PostWebhookCustomHTTPContext(ctx, url, in.http, &slack.WebhookMessage{
			Text: summary(reply.View), Blocks: &slack.Blocks{BlockSet: blocks}, ResponseType: slack.ResponseTypeEphemeral,
			ReplaceOriginal: reply.Replace, UnfurlLinks: new(false), UnfurlMedia: new(false),
		})
	})
}

// clickInView answers in a modal: the one that the button is in, or a new one over App Home.
func (in *incoming) clickInView(ctx context.Context, call commands.Call, callback slack.InteractionCallback) error {
	var open string
	if callback.View.Type == slack.VTModal {
		open = callback.View.ID
	}
	show := func(reply commands.Reply) error {
		if open != "" {
			return in.updateModal(ctx, open, reply)
		}
		opened, err := in.api.OpenViewContext(ctx, callback.TriggerID, modalOf(reply, viewRoom))
		if err == nil {
			open = opened.ID
		}
		return err
	}
	// Half the patience: opening a modal takes a round trip of its own.
	inTime := unlessDone(patience/2, func() { _ = show(working) })
	reply := shown(in.do(ctx, call))
	inTime()
	return show(reply)
}

func (in *incoming) updateModal(ctx context.Context, id string, reply commands.Reply) error {
	return patiently(ctx, func() error {
		_, err := in.api.UpdateViewContext(ctx, modalOf(reply, viewRoom), "", "", id)
		return err
	})
}

// unlessDone calls late after a while, unless done is called first. done reports
// whether it was, and otherwise waits for late to end.
func unlessDone(after time.Duration, late func()) (done func() bool) {
	ended := make(chan struct{})
	timer := time.AfterFunc(after, func() { defer close(ended); late() })
	return func() bool {
		inTime := timer.Stop()
		if !inTime {
			<-ended
		}
		return inTime
	}
}

// submit runs a form's command. The form closes, shows an error beside a field, or
// gives way to the reply. Only an answer in the acknowledgement can point at a field.
func (in *incoming) submit(ctx context.Context, callback slack.InteractionCallback) error {
	call, err := callOf(callback, callback.View.PrivateMetadata)
	if err != nil {
		return err
	}
	call.Submitted, call.Values = true, valuesOf(callback.View.State)
	inputs, began := slices.Collect(maps.Keys(call.Values)), time.Now()
	update := func(reply commands.Reply) error {
		return in.ack(ctx, slack.NewUpdateViewSubmissionResponse(new(modalOf(reply, ackRoom))))
	}
	done := unlessDone(patience, func() { _ = update(working) })
	reply, err := in.do(ctx, call)
	refusal, refused := errors.AsType[*model.Refusal](err)
	switch {
	case !done():
		// The notice went by the socket, and must not overtake the reply.
		sleep(ctx, deadline-time.Since(began))
		return in.updateModal(ctx, callback.View.ID, shown(reply, err))
	case refused && slices.Contains(inputs, refusal.Input):
		return in.ack(ctx, slack.NewErrorsViewSubmissionResponse(map[string]string{refusal.Input: view.Printable(refusal.Reason)}))
	case err == nil && silent(reply):
		return in.ack(ctx, nil)
	}
	return update(shown(reply, err))
}

var (
	// A mention keeps its ID, and a link gives way to the text that was typed.
	slackMarkup = regexp.MustCompile(`<(?:[@#]|!subteam\^)(\w+)(?:\|[^>]*)?>|<(?:[^>|]*\|)?([^>]*)>`)
	broadcasts  = strings.NewReplacer("<!channel>", "@channel", "<!here>", "@here", "<!everyone>", "@everyone")
	entities    = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// unescape recovers what was typed from what Slack sends.
func unescape(text string) string {
	return entities.Replace(slackMarkup.ReplaceAllString(broadcasts.Replace(text), "$1$2"))
}
