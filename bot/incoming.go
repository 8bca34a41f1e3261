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
	"github.com/slack-go/slack/socketmode"

	"github.com/sluice/sluice/commands"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/view"
)

// submitPatience is how long a form waits for its verb. Slack allows 3 s, and
// only an answer in the acknowledgement can point at a field.
const submitPatience = 2 * time.Second

// incoming is one envelope from Slack.
type incoming struct {
	*Bot
	socket   *socketmode.Client
	envelope string
}

// origin is the ways that Slack gave to answer a call.
type origin struct {
	user, trigger string
	// responseURL is empty for a click in App Home or in a modal.
	responseURL string
	// private is set if the button was on a message that only the user sees.
	private bool
}

func (in *incoming) ack(ctx context.Context, payload any) error {
	return in.socket.AckCtx(ctx, in.envelope, payload)
}

func (in *incoming) handle(ctx context.Context, event socketmode.Event) error {
	callback, _ := event.Data.(slack.InteractionCallback)
	if callback.Type == slack.InteractionTypeViewSubmission {
		return in.submit(ctx, callback)
	}
	// Every call is answered, so one that a crash loses after this does not pass for done.
	if err := in.ack(ctx, nil); err != nil {
		return err
	}
	if typed, ok := event.Data.(slack.SlashCommand); ok {
		call := commands.Call{By: model.Person{ID: typed.UserID, Name: typed.UserName}, Words: commands.Split(unescape(typed.Text))}
		return in.answer(ctx, call, origin{user: typed.UserID, trigger: typed.TriggerID, responseURL: typed.ResponseURL})
	}
	if actions := callback.ActionCallback.BlockActions; len(actions) > 0 {
		call, err := callOf(callback, actions[0].Value)
		if err != nil {
			return err
		}
		return in.answer(ctx, call, origin{callback.User.ID, callback.TriggerID, callback.ResponseURL, callback.Container.IsEphemeral})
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
	return call, json.Unmarshal([]byte(command), &call.Words)
}

func (in *incoming) answer(ctx context.Context, call commands.Call, to origin) error {
	call.From = commands.Slack
	reply, err := in.service.Do(ctx, call)
	if err != nil {
		reply = commands.Reply{View: commands.Explain(err)}
	}
	if reply.Form != nil || to.responseURL == "" {
		_, err := in.api.OpenViewContext(ctx, to.trigger, modalOf(reply))
		if err == nil || to.responseURL == "" {
			return err
		}
		// A trigger lives for 3 s. A button brings a new one.
		reply = commands.Reply{View: view.Say(view.Warn, "Slack did not open the form ({}).", err)}
		reply.View.Actions = []view.Action{{Label: "Try again", Command: call.Words}}
	}
	return slack.PostWebhookCustomHTTPContext(ctx, to.responseURL, in.http, &slack.WebhookMessage{
		Text: summary(reply.View), Blocks: &slack.Blocks{BlockSet: blocksOf(reply.View, messageRoom)},
		ResponseType: slack.ResponseTypeEphemeral, ReplaceOriginal: reply.Replace && to.private,
	})
}

// submit runs a form's command. The form closes, shows an error beside a field, or
// gives way to the reply.
func (in *incoming) submit(ctx context.Context, callback slack.InteractionCallback) error {
	call, err := callOf(callback, callback.View.PrivateMetadata)
	if err != nil {
		return err
	}
	call.Submitted, call.Values = true, valuesOf(callback.View.State)
	inputs := slices.Collect(maps.Keys(call.Values))
	slow := time.AfterFunc(submitPatience, func() {
		_ = in.ack(ctx, slack.NewUpdateViewSubmissionResponse(new(modalOf(commands.Reply{View: view.Say(view.Busy, "Working on it…")}))))
	})
	reply, err := in.service.Do(ctx, call)
	inTime := slow.Stop()
	if refusal, ok := errors.AsType[*model.Refusal](err); ok && inTime && slices.Contains(inputs, refusal.Input) {
		return in.ack(ctx, slack.NewErrorsViewSubmissionResponse(map[string]string{refusal.Input: refusal.Reason}))
	}
	switch silent := reply.Form == nil && len(reply.View.Lead) == 0; {
	case err != nil:
		reply = commands.Reply{View: commands.Explain(err)}
	case silent && inTime:
		return in.ack(ctx, nil)
	case silent:
		reply.View = view.Say(view.Good, "Done.")
	}
	if inTime {
		return in.ack(ctx, slack.NewUpdateViewSubmissionResponse(new(modalOf(reply))))
	}
	_, err = in.api.UpdateViewContext(ctx, modalOf(reply), "", "", callback.View.ID)
	return err
}

var (
	// A mention keeps its ID, and a link gives way to the text that was typed.
	slackMarkup = regexp.MustCompile(`<(?:[@#]|!subteam\^)(\w+)(?:\|[^>]*)?>|<(?:[^>|]*\|)?([^>]*)>`)
	entities    = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&")
)

// unescape recovers what was typed from what Slack sends.
func unescape(text string) string {
	return entities.Replace(slackMarkup.ReplaceAllString(text, "$1$2"))
}
