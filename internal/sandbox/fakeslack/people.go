package fakeslack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	entities = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// What Slack marks up in a command whose manifest has should_escape.
	mentioned = regexp.MustCompile(`(^|[\s=])@([UW][A-Z0-9]{6,})\b`)
	broadcast = regexp.MustCompile(`(^|\s)@(channel|here|everyone)\b`)
	address   = regexp.MustCompile(`(^|\s)(https?://[^\s|]+)`)
	hostLike  = regexp.MustCompile(`(^|\s)([\w.-]+\.(?:com|io|net|org))(\s|$)`)
)

func escape(text string) string {
	text = mentioned.ReplaceAllString(entities.Replace(text), "$1<@$2|someone>")
	text = broadcast.ReplaceAllString(text, "$1<!$2>")
	return hostLike.ReplaceAllString(address.ReplaceAllString(text, "$1<$2>"), "$1<http://$2|$2>$3")
}

// Type sends a slash command, such as "/sluice status", and returns once it is acknowledged.
func (w *Workspace) Type(user, channel, line string) error {
	command, text, _ := strings.Cut(line, " ")
	ack, err := w.send("slash_commands", func() fields {
		return fields{
			"command": command, "text": escape(text), "user_id": user, "user_name": w.users[user].Name, "team_id": Team,
			"channel_id": channel, "is_enterprise_install": "false", "trigger_id": w.trigger(user), "response_url": w.responseURL(user, channel, ""),
		}
	})
	var reply struct{ Text string }
	if json.Unmarshal(ack, &reply) == nil && reply.Text != "" {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.add(Message{Channel: channel, For: user, Text: reply.Text})
	}
	return err
}

func (w *Workspace) trigger(user string) string {
	return w.grant(grant{user: user, uses: 1}, ackDeadline)
}

func (w *Workspace) responseURL(user, channel, message string) string {
	return w.URL + "/respond/" + w.grant(grant{user: user, channel: channel, message: message, uses: 5}, 30*time.Minute)
}

func (w *Workspace) interaction(kind, user string) fields {
	return fields{
		"type": kind, "team": fields{"id": Team}, "trigger_id": w.trigger(user),
		"user": fields{"id": user, "name": w.users[user].Name, "team_id": w.users[user].Team},
	}
}

// Click presses a button on m, which may be an old copy of the message. For a button
// in App Home or a modal, m is the zero Message.
func (w *Workspace) Click(user string, m Message, button Block) error {
	_, err := w.send("interactive", func() fields {
		payload := w.interaction("block_actions", user)
		payload["actions"] = []fields{{"type": "button", "block_id": button.BlockID, "action_id": button.ActionID, "value": button.Value}}
		if m.TS == "" {
			from, modal := w.modals[user]
			if !modal {
				from = w.homes[user]
			}
			payload["trigger_id"] = w.grant(grant{user: user, uses: 1, inModal: modal}, ackDeadline)
			payload["container"], payload["view"] = fields{"type": "view", "view_id": from.ID}, fields{"id": from.ID, "type": from.Type}
			return payload
		}
		payload["container"] = fields{"type": "message", "message_ts": m.TS, "channel_id": m.Channel, "is_ephemeral": m.For != ""}
		payload["channel"], payload["response_url"] = fields{"id": m.Channel}, w.responseURL(user, m.Channel, m.TS)
		return payload
	})
	return err
}

// Submit fills in a modal by block ID and submits it. Inputs left out keep their
// initial values. The user's open modal then closes, changes or shows errors.
func (w *Workspace) Submit(user string, modal View, values map[string]string) error {
	state := fields{}
	for _, b := range modal.Blocks {
		if b.Type != "input" {
			continue
		}
		value, err := fill(b, values)
		if err != nil {
			return err
		}
		state[b.BlockID] = fields{b.Element.ActionID: value}
	}
	ack, err := w.send("interactive", func() fields {
		payload := w.interaction("view_submission", user)
		payload["view"] = fields{"id": modal.ID, "type": "modal", "private_metadata": modal.Metadata, "state": fields{"values": state}}
		return payload
	})
	if err != nil {
		return err
	}
	var reply struct {
		Action string `json:"response_action"`
		View   View
		Errors map[string]string
	}
	_ = json.Unmarshal(ack, &reply) // An empty acknowledgement closes the modal.
	w.mu.Lock()
	defer w.mu.Unlock()
	switch reply.Action {
	case "errors":
		for input := range reply.Errors {
			if state[input] == nil {
				return errors.New(w.fault("invalid_arguments", "an error for "+input+", which is no input"))
			}
		}
		modal.Errors = reply.Errors
		w.modals[user] = modal
	case "update":
		if problem := checkView(reply.View); problem != "" {
			return errors.New(w.fault("invalid_arguments", problem))
		}
		reply.View.ID = modal.ID
		w.modals[user] = reply.View
	default:
		delete(w.modals, user)
	}
	return nil
}

// fill returns an input's state. Like Slack's client, it refuses what cannot be sent.
func fill(input Block, values map[string]string) (fields, error) {
	e := input.Element
	value, given := values[input.BlockID]
	if !given {
		value = cmp.Or(e.InitialOption, &Block{Value: e.InitialValue}).Value
	}
	switch {
	case value == "" && !input.Optional:
		return nil, fmt.Errorf("%s is required", input.Label.Words())
	case value == "":
		return fields{"type": e.Type}, nil
	case e.Type == "plain_text_input":
		return fields{"type": e.Type, "value": value}, nil
	case !slices.ContainsFunc(e.Options, func(o Block) bool { return o.Value == value }):
		return nil, fmt.Errorf("%s has no option %q", input.Label.Words(), value)
	case e.Type == "checkboxes":
		return fields{"type": e.Type, "selected_options": []fields{{"value": value}}}, nil
	}
	return fields{"type": e.Type, "selected_option": fields{"value": value}}, nil
}

// Dismiss closes a user's modal without submitting it.
func (w *Workspace) Dismiss(user string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.modals, user)
}

// OpenHome opens the app's Home tab.
func (w *Workspace) OpenHome(user string) error {
	_, err := w.send("events_api", func() fields {
		return fields{
			"type": "event_callback", "team_id": Team, "event_id": w.id("Ev"),
			"event": fields{"type": "app_home_opened", "user": user, "channel": "D" + user, "tab": "home"},
		}
	})
	return err
}
