// Package access decides who may do what.
package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

// Member is what Slack says of a user.
type Member struct {
	Name string
	// Outsider is empty for a full member of the workspace. Otherwise it says what
	// the user is instead, as in "a guest".
	Outsider string
}

// Directory looks people up in Slack.
type Directory interface {
	Member(ctx context.Context, user string) (Member, error)
	// Group lists the IDs of a user group's members.
	Group(ctx context.Context, group string) ([]string, error)
}

// Role is a part that a person may play on a cluster.
type Role string

// The roles.
const (
	Requester Role = "requester"
	Approver  Role = "approver"
	// Operator is either of those. Stopping and restoring are open to both.
	Operator Role = "requester or approver"
	// Reader is an operator or one of the audit trail's readers.
	Reader Role = "requester, approver or reader"
)

// Gate checks people against the configured lists. When a lookup fails, nobody passes.
type Gate struct {
	Config    *config.Config
	Directory Directory
}

// Member returns the person, with their current name, if they are a full member of
// the workspace.
func (g *Gate) Member(ctx context.Context, user string) (model.Person, error) {
	member, err := g.Directory.Member(ctx, user)
	if err != nil {
		return model.Person{}, fmt.Errorf("look up %s in Slack: %w", user, err)
	}
	if member.Outsider != "" {
		return model.Person{}, model.Refuse("%s is %s. Only full members of this workspace can do that.", member.Name, member.Outsider)
	}
	return model.Person{ID: user, Name: member.Name}, nil
}

// Admit returns the person if they are a full member and hold the role on the
// cluster. Otherwise it refuses, or fails if Slack could not say.
func (g *Gate) Admit(ctx context.Context, cluster *config.Cluster, user string, role Role) (model.Person, error) {
	member, err := g.Member(ctx, user)
	if err != nil {
		return member, err
	}
	listed, err := g.listed(ctx, user, g.list(cluster, role))
	switch {
	case err != nil:
		return model.Person{}, err
	case listed:
		return member, nil
	case role != Reader && cluster.Approvals.ReadOnly():
		return model.Person{}, model.Refuse("%s is read-only. To change it, list its requesters and approvers in Sluice's configuration.", cluster.Name)
	}
	return model.Person{}, model.Refuse("%s is not a listed %s for %s. Ask someone who is, or have the list changed in Sluice's configuration.", member.Name, role, cluster.Name)
}

func (g *Gate) list(cluster *config.Cluster, role Role) []string {
	a := cluster.Approvals
	switch role {
	case Requester:
		return a.Requesters
	case Approver:
		return a.Approvers
	case Operator:
		return slices.Concat(a.Requesters, a.Approvers)
	}
	return slices.Concat(a.Requesters, a.Approvers, g.Config.Audit.Readers)
}

func (g *Gate) listed(ctx context.Context, user string, list []string) (bool, error) {
	if slices.Contains(list, user) {
		return true, nil
	}
	var failed error
	for _, id := range list {
		if !strings.HasPrefix(id, "S") {
			continue
		}
		members, err := g.Directory.Group(ctx, id)
		if err != nil {
			failed = fmt.Errorf("look up user group %s in Slack: %w", id, err)
		} else if slices.Contains(members, user) {
			return true, nil
		}
	}
	return false, failed
}

// Stands refuses an approval that these people could not give now. Days can pass
// between an approval and its window.
func (g *Gate) Stands(ctx context.Context, cluster *config.Cluster, requester model.Person, approvers []model.Person) error {
	if needed := cluster.Approvals.Needed; len(approvers) < needed {
		return model.Refuse("%s now needs %s.", cluster.Name, prose.Count(needed, "approver"))
	}
	for _, approver := range approvers {
		if approver.ID == requester.ID {
			return model.Refuse("%s cannot approve their own request.", requester)
		}
		if _, err := g.Admit(ctx, cluster, approver.ID, Approver); err != nil {
			return err
		}
	}
	_, err := g.Admit(ctx, cluster, requester.ID, Requester)
	return err
}
