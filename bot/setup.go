package bot

import (
	"context"
	"strings"

	"github.com/sluice/sluice/internal/view"
)

// Scope is a bot scope, and what is lost without it.
type Scope struct{ Name, For string }

// Scopes is all that the bot token needs. A test holds it, and the app's manifest, to
// the methods that this package calls.
var Scopes = []Scope{
	{"chat:write", "posting cards"},
	{"commands", "the slash command"},
	{"files:write", "reports and exports"},
	{"im:write", "sending an export to the person who asked"},
	{"usergroups:read", "lists that name a user group"},
	{"users:read", "telling members from guests"},
}

// Workspace tries the bot token, and returns the workspace's name and the token's scopes.
func (b *Bot) Workspace(ctx context.Context) (name string, scopes []string, err error) {
	us, err := b.api.AuthTestContext(ctx)
	if err != nil {
		return "", nil, err
	}
	return us.Team, strings.Fields(strings.ReplaceAll(us.Header.Get("X-OAuth-Scopes"), ",", " ")), nil
}

// TryAppToken asks for a socket and leaves it unopened, so that a running bot loses no event.
func (b *Bot) TryAppToken(ctx context.Context) error {
	_, _, err := b.api.StartSocketModeContext(ctx)
	return err
}

// TryChannel posts a line. Without a scope to list channels, nothing less shows that the bot can.
func (b *Bot) TryChannel(ctx context.Context, channel string) error {
	_, _, err := b.api.PostMessageContext(ctx, channel, content(view.Say(view.Good, "Setup check: Sluice can post here."))...)
	return err
}
