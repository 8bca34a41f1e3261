package commands

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/internal/view"
	"github.com/sluice/sluice/runbooks"
	"github.com/sluice/sluice/runbooks/approval"
	"github.com/sluice/sluice/store"
)

// findChange finds a change, and notes that the call is about it.
func (s *Service) findChange(c *Call, id string) (model.Change, error) {
	if store.IsRun(id) {
		return model.Change{}, model.Refuse("%s is a run, and %s takes a change. To end the run and put all its changes back: stop %[1]s", id, c.verb.Name)
	}
	found, err := store.Get(s.Store, (*store.Tx).Change, id)
	c.about.Cluster, c.about.Run, c.about.Request, c.about.Change = found.Cluster, found.Run, found.Request, found.ID
	return found, err
}

// openChange finds a change that has not begun to end, for someone in a role.
func (s *Service) openChange(ctx context.Context, c *Call, id string, role access.Role) (model.Change, error) {
	found, err := s.findChange(c, id)
	if err != nil {
		return found, err
	}
	if err := s.admit(ctx, c, found.Cluster, role); err != nil {
		return found, err
	}
	if !found.Amendable(time.Now()) {
		return found, model.Refuse("%s has already ended, and is %s. %s", found.ID, found.State, cmp.Or(found.Waiting, found.Ending))
	}
	return found, nil
}

// restore needs no approval.
func (s *Service) restore(ctx context.Context, c *Call) (Reply, error) {
	found, err := s.openChange(ctx, c, c.Values["change"], access.Operator)
	if err != nil {
		return Reply{}, err
	}
	reply, err := s.order(c, found.ID, model.OrderRestore, model.EntryRestore, fmt.Sprintf("%s asked for %s to be restored", c.By, found.ID))
	if err == nil && found.Run == "" && found.State == model.ChangeProposed {
		err = s.Store.Update(func(tx *store.Tx) error {
			return approval.Withdraw(tx, found.Request, "Its change is no longer wanted.")
		})
	}
	if s.Config != nil {
		reply.View = view.Say(view.Good, "Ending {}. Its thread will say when it is back.", found.ID)
	}
	return reply, err
}

func (s *Service) extend(ctx context.Context, c *Call) (Reply, error) {
	id := c.Values["what"]
	more, err := lengthOf(cmp.Or(c.Values["time"], usualLength.String()))
	switch {
	case err != nil:
		return Reply{}, err
	case store.IsRun(id):
		return s.extendRun(ctx, c, id, more)
	case store.IsChange(id):
		return s.extendChange(ctx, c, id, more)
	}
	return Reply{}, model.Refuse("%q is neither a run nor a change. Give an ID such as R-7 or C-4.", id)
}

func (s *Service) extendRun(ctx context.Context, c *Call, id string, more time.Duration) (Reply, error) {
	run, err := s.findRun(c, id)
	if err != nil {
		return Reply{}, err
	}
	site, err := s.requestedSite(ctx, c, run.Cluster)
	if err != nil {
		return Reply{}, err
	}
	request, err := runbooks.Extend(s.Store, site.Cluster, run.ID, c.By, more)
	if err != nil {
		return Reply{}, err
	}
	c.about.Request = request.ID
	return Reply{Model: request, View: view.Say(view.Good, "Asked for the window to end at {} ({}). Unless that is approved, it ends at {}.",
		view.Time(request.Upgrade.Window.End), request.ID, view.Time(run.Scope.Window.End))}, nil
}

func (s *Service) extendChange(ctx context.Context, c *Call, id string, more time.Duration) (Reply, error) {
	return s.amend(ctx, c, id, func(tx *store.Tx, site *fleet.Site, r *model.Request, found model.Change) error {
		until := found.Expires.Add(more)
		if id := cmp.Or(found.Run, found.During); id != "" {
			if run, err := tx.Run(id); err != nil {
				return err
			} else if until.After(run.Scope.Window.End) {
				return model.Refuse("%s ends with the window of run %s, at %s. Extend that run.", found.ID, id, prose.Time(run.Scope.Window.End))
			}
		}
		r.Title = fmt.Sprintf("Give %s in %s another %s", found.ID, found.Cluster, prose.Duration(more))
		return approval.AskLonger(tx, site.Cluster, r, []model.Change{found}, until)
	})
}

func (s *Service) keep(ctx context.Context, c *Call) (Reply, error) {
	return s.amend(ctx, c, c.Values["change"], func(tx *store.Tx, site *fleet.Site, r *model.Request, found model.Change) error {
		p := found.Fix.Patches[0]
		r.Title = fmt.Sprintf("Keep %s in %s for good", found.ID, found.Cluster)
		if reason := c.Values[reasonParam.Name]; reason != "" {
			r.Title += ": " + strings.TrimSuffix(reason, ".")
		}
		r.Accept = []string{fmt.Sprintf("%s keeps %s. Sluice will never put %s back.", p.Object, p.After(), p.Before())}
		if hold := found.Fix.Hold; hold != nil {
			r.Accept = append(r.Accept, fmt.Sprintf("Git has the new value too. The hold is lifted, and %s then sets what Git says.", hold.Reconciler))
		}
		return approval.AskToKeep(tx, site.Cluster, r, found)
	})
}

// amend asks for a fresh approval about a change that is in force.
func (s *Service) amend(ctx context.Context, c *Call, id string, ask func(*store.Tx, *fleet.Site, *model.Request, model.Change) error) (Reply, error) {
	found, err := s.openChange(ctx, c, id, access.Requester)
	if err != nil {
		return Reply{}, err
	}
	if found.State != model.ChangeActive {
		return Reply{}, model.Refuse("%s is %s, and not in force yet. Wait until it is, or restore it and ask again.", found.ID, found.State)
	}
	site, err := s.Fleet.Site(found.Cluster)
	if err != nil {
		return Reply{}, err
	}
	r := model.Request{Requester: c.By, ApprovalID: found.ApprovalID, Lapses: lapse(site, found), Otherwise: "The change is restored when it expires."}
	if err := s.Store.Update(func(tx *store.Tx) error { return ask(tx, site, &r, found) }); err != nil {
		return Reply{}, err
	}
	return Reply{Model: r, View: view.Say(view.Good, "Asked in {}. Unless that is approved, {} still ends at {}.", r.ID, found.ID, view.Time(found.Expires))}, nil
}
