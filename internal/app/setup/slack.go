package setup

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"

	"github.com/sluice/sluice/bot"
	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/prose"
)

const (
	fixBotToken = "Give slack.botToken the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page."
	fixAppToken = "Give slack.appToken an app-level token (xapp-…) with connections:write, from the app's Basic Information page."
)

func (s *Section) slack(ctx context.Context, cfg *config.Config, transport http.RoundTripper) {
	b, err := bot.New(cfg.Slack, transport, slog.New(slog.DiscardHandler))
	if err != nil {
		s.add(Failed, fixBotToken+" "+fixAppToken, "%v", err)
		return
	}
	if err := b.TryAppToken(ctx); err != nil {
		s.add(Failed, fixAppToken, "The app token does not work: %v", err)
	} else {
		s.ok("The app token opens Socket Mode")
	}
	workspace, scopes, err := b.Workspace(ctx)
	if err != nil {
		s.add(Failed, fixBotToken, "The bot token does not work: %v", err)
		return
	}
	missing := slices.DeleteFunc(slices.Clone(bot.Scopes), func(need bot.Scope) bool { return slices.Contains(scopes, need.Name) })
	for _, scope := range missing {
		s.add(Failed, "Add it under OAuth & Permissions, and reinstall the app.", "The bot token lacks %s, which is for %s", scope.Name, scope.For)
	}
	if len(missing) == 0 {
		s.ok("The bot token has every scope, in %s", workspace)
	}

	var channels []string
	people := slices.Clone(cfg.Audit.Readers)
	for _, c := range cfg.Clusters {
		channels = append(channels, c.Channel)
		people = slices.Concat(people, c.Approvals.Requesters, c.Approvals.Approvers, c.Approvals.EscalateTo)
	}
	for _, channel := range distinct(channels) {
		if err := b.TryChannel(ctx, channel); err != nil {
			s.add(Failed, "Type /invite @Sluice in that channel. Its ID is at the foot of its details.", "Cannot post in %s: %v", channel, err)
		} else {
			s.ok("Posted a line in %s", channel)
		}
	}
	for _, id := range distinct(people) {
		s.listed(ctx, b.Directory(), id)
	}
}

// listed shows who an ID is: one that is valid and someone else's is the mistake to catch.
func (s *Section) listed(ctx context.Context, directory access.Directory, id string) {
	if strings.HasPrefix(id, "S") {
		switch members, err := directory.Group(ctx, id); {
		case err != nil:
			s.add(Failed, "Copy the ID from the user group's menu. User groups need a paid plan.", "Cannot read user group %s: %v", id, err)
		case len(members) == 0:
			s.add(Warning, "Add people to it, or take it off the list.", "User group %s is empty", id)
		default:
			s.ok("User group %s has %s", id, prose.Count(len(members), "member"))
		}
		return
	}
	switch member, err := directory.Member(ctx, id); {
	case err != nil:
		s.add(Failed, "Use Copy member ID on the person's profile.", "Cannot find %s: %v", id, err)
	case member.Outsider != "":
		s.add(Warning, "List full members of the workspace only.", "%s (%s) is %s, and will be refused", id, member.Name, member.Outsider)
	default:
		s.ok("%s is %s", id, member.Name)
	}
}

func distinct(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
