package access

import (
	"context"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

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
