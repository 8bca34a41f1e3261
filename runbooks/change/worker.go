// Package change prepares, applies, watches and restores temporary changes.
//
// A kind (kinds.go) says what may be set, and when. A lever (object.go, git.go,
// pool.go) sets the values in one place and puts them back. The rest is the same for
// all of them, and reads in this order: prepare.go and route.go before the approval,
// then apply.go, watch.go, restore.go and settle.go. Without a stored change, rescue.go
// and adopt.go work from the marker.
package change

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/access"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/store"
)

// Worker is the only writer of changes.
type Worker struct {
	DB    store.DB
	Fleet fleet.Fleet
	Gate  *access.Gate
	// Transport carries requests to Git hosts.
	Transport http.RoundTripper
	// Install tells this Sluice's markers from another's.
	Install string
	// Poll is how often a change that is in force, or waits, is looked at.
	Poll time.Duration

	mu sync.Mutex
	// unsaved holds the restores that the store would not take, by ID.
	unsaved map[string]unsaved
}

// job is one look at one change.
type job struct {
	*Worker
	model.Change
	site    *fleet.Site
	request model.Request
	// amendment is the latest approved request for more time or a Keep, or nil.
	amendment *model.Request
	// run is the run that the change ends with, if there is one.
	run model.Run
	// apply and restore are the orders given, or nil.
	apply, restore *model.Order
	// lines are the entries that go into the next commit.
	lines []line
}

// Reconcile reads the stored change and the world, and takes the next step. It is
// safe to repeat, and to interrupt anywhere. It returns how soon to look again, or
// zero if only a commit or the expiry can bring news.
func (w *Worker) Reconcile(ctx context.Context, id string) (time.Duration, error) {
	j := &job{Worker: w}
	if err := w.DB.View(func(tx *store.Tx) error { return j.load(tx, id) }); err != nil {
		return 0, err
	}
	if u, found := w.recall(id); found {
		j.Change, j.lines = u.Change, slices.Clone(u.lines)
	}
	again, err := j.step(ctx)
	if len(j.lines) > 0 && j.undoing() {
		err = errors.Join(err, j.save())
	}
	return again, err
}

func (j *job) step(ctx context.Context) (time.Duration, error) {
	if !j.State.Open() && !j.Settling {
		return 0, nil
	}
	if err := j.amend(); err != nil && !j.Expired(time.Now()) {
		return 0, err
	}
	if j.restore != nil && !j.undoing() {
		j.Keep = false
	}
	// A missing cluster is an error only for the steps that need one.
	j.site, _ = j.Fleet.Site(j.Cluster)
	switch ending := j.ending(); {
	case j.Settling:
		return j.settle(ctx)
	case j.State == model.ChangeRestoring, j.State.Live() && ending != "":
		return j.putBack(ctx, ending)
	case j.request.State == model.RequestDenied:
		return 0, j.drop(model.ChangeDenied, "Its request was denied.")
	case ending != "":
		return 0, j.drop(model.ChangeLapsed, ending)
	case j.State == model.ChangeProposed:
		return 0, j.awaitApproval()
	// A run says when; a change on its own goes ahead at once.
	case j.State == model.ChangeApproved && j.Run != "" && j.apply == nil:
		return 0, nil
	case j.site == nil:
		return 0, j.unconfigured()
	}
	// A call that hangs must not hold up the restore.
	timely, cancel := context.WithDeadline(ctx, j.Expires)
	defer cancel()
	if j.State == model.ChangeActive {
		return j.watch(timely)
	}
	return j.make(timely)
}

func (j *job) load(tx *store.Tx, id string) (err error) {
	if j.Change, err = tx.Change(id); err != nil {
		return err
	}
	if j.Request != "" {
		if j.request, err = tx.Request(j.Request); err != nil {
			return err
		}
	}
	if run := cmp.Or(j.Run, j.During); run != "" {
		if j.run, err = tx.Run(run); err != nil {
			return err
		}
	}
	if j.apply, err = tx.Order(id, model.OrderApply); err != nil {
		return err
	}
	if j.restore, err = tx.Order(id, model.OrderRestore); err != nil {
		return err
	}
	amend, err := tx.Order(id, model.OrderAmend)
	if amend == nil {
		return err
	}
	j.amendment = &model.Request{}
	*j.amendment, err = tx.Request(amend.Request)
	return err
}

// ending says why the change must not be in force, or "" if it may be.
func (j *job) ending() string {
	switch {
	case j.Keep:
		return fmt.Sprintf("Keeping it was approved in %s.", j.Amended)
	case j.Expired(time.Now()):
		return "It expired."
	case j.restore != nil:
		return cmp.Or(j.restore.Reason, "It was ordered back.")
	case j.run.Closing():
		return fmt.Sprintf("Run %s has ended.", j.run.ID)
	case j.request.State == model.RequestLapsed, j.request.State == model.RequestWithdrawn:
		return fmt.Sprintf("Its request was %s.", j.request.State)
	}
	return ""
}

func (j *job) unconfigured() error {
	return fmt.Errorf("cluster %s is no longer in the configuration; put it back, or run sluice restore --all there", j.Cluster)
}
