package runbooks

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
	"github.com/sluice/sluice/store"
)

// orders is what people have asked of a run.
type orders struct {
	stop, postpone *model.Order
	longer         model.Request
}

func inbox(tx *store.Tx, run string) (in orders, err error) {
	if in.stop, err = tx.Order(run, model.OrderStop); err != nil {
		return in, err
	}
	if in.postpone, err = tx.Order(run, model.OrderDefer); err != nil {
		return in, err
	}
	in.longer, err = extension(tx, run)
	return in, err
}

// untilInterrupted ends with a stop or the window, so that neither waits for a server
// that hangs and nothing is started after them.
func (p *pass) untilInterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	var cancel context.CancelFunc
	if p.run.Step <= model.StepUpgrade {
		ctx, cancel = context.WithDeadline(ctx, p.run.Scope.Window.End)
	} else {
		ctx, cancel = context.WithCancel(ctx)
	}
	id := p.run.ID
	go func() {
		defer cancel()
		_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(context.Context) (bool, error) {
			in, err := store.Get(p.Store, inbox, id)
			return in.stop != nil || in.postpone != nil, err
		})
	}()
	return ctx, cancel
}

// keepTime carries out orders, extensions and the window's end, from the store alone.
// It reports whether it closed the run.
func (p *pass) keepTime() (bool, error) {
	in, err := store.Get(p.Store, inbox, p.run.ID)
	stop, postpone, longer := in.stop, in.postpone, in.longer
	switch w := &p.run.Scope.Window; {
	case err != nil:
		return false, err
	case stop != nil:
		return true, p.close(model.Decision{Outcome: model.GivenUp, By: stop.By, Reason: stop.Reason, Abort: true})
	case postpone != nil:
		return true, p.close(model.Decision{Outcome: model.Deferred, By: postpone.By, Reason: postpone.Reason, Abort: true})
	case unadopted(longer, p.run):
		e := p.entry(model.EntryStep, "The window now ends at %s (%s).", prose.Time(longer.Upgrade.Window.End), longer.ID)
		e.Before, e.After, e.ApprovalID = prose.Time(w.End), prose.Time(longer.Upgrade.Window.End), longer.ApprovalID
		w.End = longer.Upgrade.Window.End
		return false, p.commit(announce(e))
	case p.run.Step > model.StepUpgrade:
		return false, nil // AKS has finished, and validating disturbs nothing.
	case time.Now().Before(w.End):
		return p.keepChanges()
	case p.run.Step == model.StepApprove:
		return true, p.giveWay("The window ended before anyone answered %s.", p.run.Request)
	}
	return true, p.giveWay("The window ended.")
}

// keepChanges stops the run if something undid one of its changes, since making it
// again would start a fight.
func (p *pass) keepChanges() (bool, error) {
	for _, c := range p.changes {
		if c.Outside && c.State == model.ChangeRestored {
			return true, p.giveWay("%s was undone outside Sluice. %s", c.ID, c.Ending)
		}
	}
	return false, nil
}

// warn leaves time to have an extension approved.
func (p *pass) warn() error {
	w, ends := p.run.Scope.Window, p.run.Progress.Ends
	if !p.run.Approved || p.run.Step > model.StepUpgrade || time.Until(w.End) > min(p.site.Upgrade.Warn.Duration, w.End.Sub(w.Start)/2) {
		return nil
	}
	outlook := prose.Count(len(p.run.Left()), "pool") + " to go."
	if !ends.IsZero() {
		outlook = fmt.Sprintf("%s has %d of %s done, and should finish at about %s.", p.run.Pool, p.run.Progress.Done, prose.Count(p.run.Progress.Total, "node"), prose.Time(ends))
	}
	then := "aborts the upgrade and restores every change"
	if p.run.Operation.Attached {
		then = "restores every change, and leaves the upgrade running"
	}
	e := p.alarm("The window of %s ends in %s. Sluice then %s. %s Extend it to go on; that needs an approval.", p.run.ID, prose.Duration(time.Until(w.End)), then, outlook)
	e.Offers = []model.Offer{{Label: "Extend", Command: []string{"extend", p.run.ID}}}
	return p.tell("window", w.End.String(), e)
}
