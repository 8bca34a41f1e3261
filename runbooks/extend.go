package runbooks

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/runbooks/window"
	"github.com/sluice/sluice/store"
)

// extension returns the latest request for a longer window, or the zero Request.
func extension(tx *store.Tx, run string) (model.Request, error) {
	order, err := tx.Order(run, model.OrderAmend)
	if order == nil {
		return model.Request{}, err
	}
	return tx.Request(order.Request)
}

func unadopted(longer model.Request, run model.Run) bool {
	return longer.State == model.RequestApproved && longer.Upgrade.Window.End.After(run.Scope.Window.End)
}

// Extend asks the approvers for a longer window, and as much more time for the run's changes.
func Extend(db store.DB, cluster *config.Cluster, id string, by model.Person, more time.Duration) (request model.Request, err error) {
	err = db.Update(func(tx *store.Tx) error {
		run, err := tx.Run(id)
		if err != nil {
			return err
		}
		earlier, err := extension(tx, run.ID)
		switch {
		case err != nil:
			return err
		case run.Closing() || !time.Now().Before(run.Scope.Window.End):
			return model.Refuse("Run %s has ended. To go on in a new window: resume %[1]s", run.ID)
		case !run.Approved:
			return model.Refuse("Run %s is not approved yet. Have that answered first, or stop it and open it with a longer window.", run.ID)
		case earlier.State == model.RequestPending, unadopted(earlier, run):
			return model.Refuse("%s already asks for more time for %s. Have it approved or denied first.", earlier.ID, run.ID)
		}
		scope := run.Scope
		scope.Window.End = scope.Window.End.Add(more)
		if err := window.Allowed(cluster.Upgrade, scope.Window, time.Now()); err != nil {
			return err
		}
		changes, err := tx.ChangesByID(run.Changes)
		if err != nil {
			return err
		}
		request = model.Request{
			Run: run.ID, Requester: by, ApprovalID: run.ApprovalID, Upgrade: &scope, Lapses: run.Scope.Window.End,
			Title:     fmt.Sprintf("Extend the window of %s in %s by %s", run.ID, run.Cluster, prose.Duration(more)),
			Otherwise: "The window ends as planned, and the run is deferred if it has not finished.",
		}
		if err := approval.AskLonger(tx, cluster, &request, changes, scope.Window.End); err != nil {
			return err
		}
		return tx.ReplaceOrder(run.ID, model.Order{Kind: model.OrderAmend, By: by, Request: request.ID, At: time.Now().UTC()})
	})
	return request, err
}
