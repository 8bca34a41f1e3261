package bot

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/sluice/sluice/internal/access"
)

// memory is how long an answer about a person or a group is believed. Slack allows
// only 20 group lookups a minute, and one approval asks several times.
const memory = 10 * time.Second

// directory answers from Slack's user and group lists.
type directory struct {
	api       *slack.Client
	workspace remembered[*slack.AuthTestResponse]
	users     remembered[*slack.User]
	allGroups remembered[[]slack.UserGroup]
	groups    remembered[[]string]
}

// Directory returns the workspace's people.
func (b *Bot) Directory() access.Directory { return &b.directory }

func (d *directory) us(ctx context.Context) (*slack.AuthTestResponse, error) {
	return d.workspace.get("", time.Hour, func() (*slack.AuthTestResponse, error) { return d.api.AuthTestContext(ctx) })
}

func (d *directory) Member(ctx context.Context, id string) (access.Member, error) {
	us, err := d.us(ctx)
	if err != nil {
		return access.Member{}, err
	}
	user, err := d.users.get(id, memory, func() (*slack.User, error) { return d.api.GetUserInfoContext(ctx, id) })
	if err != nil {
		return access.Member{}, err
	}
	member := access.Member{Name: cmp.Or(user.RealName, user.Name, id)}
	// No flag marks someone from a shared channel, so the team is compared.
	colleague := user.TeamID == us.TeamID || us.EnterpriseID != "" && user.Enterprise.EnterpriseID == us.EnterpriseID
	switch {
	case !colleague || user.IsStranger:
		member.Outsider = "from another workspace"
	case user.Deleted:
		member.Outsider = "deactivated"
	case user.IsBot:
		member.Outsider = "a bot"
	case user.IsRestricted || user.IsUltraRestricted:
		member.Outsider = "a guest"
	}
	return member, nil
}

// Group takes one lookup for all of a workspace's groups, however many are listed. One
// that the list does not give whole is asked for by itself.
func (d *directory) Group(ctx context.Context, id string) ([]string, error) {
	us, err := d.us(ctx)
	if err != nil {
		return nil, err
	}
	all, _ := d.allGroups.get("", memory, func() ([]slack.UserGroup, error) {
		return d.api.GetUserGroupsContext(ctx, slack.GetUserGroupsOptionTeamID(us.TeamID),
			slack.GetUserGroupsOptionIncludeUsers(true), slack.GetUserGroupsOptionIncludeCount(true))
	})
	for _, group := range all {
		if group.ID == id && group.Users != nil && len(group.Users) == group.UserCount {
			return group.Users, nil
		}
	}
	return d.groups.get(id, memory, func() ([]string, error) {
		return d.api.GetUserGroupMembersContext(ctx, id, slack.GetUserGroupMembersOptionTeamID(us.TeamID))
	})
}

// remembered keeps answers for a while, and asks once for callers that come together.
type remembered[T any] struct {
	mu      sync.Mutex
	answers map[string]*answer[T]
}

type answer[T any] struct {
	get func() (T, error)
}

func (r *remembered[T]) get(key string, keep time.Duration, ask func() (T, error)) (T, error) {
	r.mu.Lock()
	a := r.answers[key]
	if a == nil {
		if r.answers == nil {
			r.answers = map[string]*answer[T]{}
		}
		a = &answer[T]{sync.OnceValues(ask)}
		r.answers[key] = a
		time.AfterFunc(keep, func() { r.forget(key, a) })
	}
	r.mu.Unlock()
	value, err := a.get()
	if err != nil {
		r.forget(key, a)
	}
	return value, err
}

func (r *remembered[T]) forget(key string, a *answer[T]) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.answers[key] == a {
		delete(r.answers, key)
	}
}
