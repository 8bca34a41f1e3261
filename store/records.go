package store

import (
	"errors"
	"iter"
	"slices"

	"github.com/sluice/sluice/internal/model"
)

var (
	runs     = table[model.Run]{bucketRuns, "R", "run"}
	changes  = table[model.Change]{bucketChanges, "C", "change"}
	requests = table[model.Request]{bucketRequests, "A", "request"}
)

// IsRun reports whether id is a run's.
func IsRun(id string) bool { return runs.owns(id) }

// IsChange reports whether id is a change's.
func IsChange(id string) bool { return changes.owns(id) }

// IsRequest reports whether id is a request's.
func IsRequest(id string) bool { return requests.owns(id) }

// Run returns a run, or refuses if there is none by that ID.
func (tx *Tx) Run(id string) (model.Run, error) { return runs.get(tx, id) }

// OpenRuns lists the runs that have not closed, oldest first.
func (tx *Tx) OpenRuns() ([]model.Run, error) { return runs.open(tx) }

// Runs yields every run, newest first.
func (tx *Tx) Runs() iter.Seq2[model.Run, error] { return runs.all(tx) }

// AddRun gives the run its ID and stores it. A cluster has one open run at a time.
func (tx *Tx) AddRun(r *model.Run) error {
	open, err := tx.OpenRuns()
	if err != nil {
		return err
	}
	for _, other := range open {
		if other.Cluster == r.Cluster {
			return model.Refuse("Run %s is still open on %s. Let it finish, or stop it first.", other.ID, r.Cluster)
		}
	}
	if r.ID, err = runs.nextID(tx); err != nil {
		return err
	}
	return tx.PutRun(*r)
}

// PutRun stores a run. Only the run's worker may call it.
func (tx *Tx) PutRun(r model.Run) error {
	tx.touch(r.ID)
	return errors.Join(runs.put(tx, r.ID, r, r.Open()), tx.MarkStale(r.ID))
}

// Change returns a change, or refuses if there is none by that ID.
func (tx *Tx) Change(id string) (model.Change, error) { return changes.get(tx, id) }

// ChangesByID returns the named changes, in that order.
func (tx *Tx) ChangesByID(ids []string) ([]model.Change, error) {
	found := make([]model.Change, len(ids))
	for i, id := range ids {
		var err error
		if found[i], err = tx.Change(id); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// OpenChanges lists the changes that have not closed, oldest first.
func (tx *Tx) OpenChanges() ([]model.Change, error) {
	watched, err := tx.WatchedChanges()
	return slices.DeleteFunc(watched, func(c model.Change) bool { return c.Settling }), err
}

// WatchedChanges lists the open changes, and the restored ones that have yet to settle.
func (tx *Tx) WatchedChanges() ([]model.Change, error) { return changes.open(tx) }

// AddChange gives the change its ID and stores it. An object has one open change
// at a time: a second would take the first one's new value for the old. One that
// only has to be restored is always taken.
func (tx *Tx) AddChange(c *model.Change) error {
	open, err := tx.OpenChanges()
	if err != nil {
		return err
	}
	for _, other := range open {
		for _, ref := range c.Fix.Touches() {
			if c.State != model.ChangeRestoring && other.Cluster == c.Cluster && slices.Contains(other.Fix.Touches(), ref) {
				return model.Refuse("%s already has change %s (%s). Restore that one first.", ref, other.ID, other.State)
			}
		}
	}
	if c.ID, err = changes.nextID(tx); err != nil {
		return err
	}
	return tx.PutChange(*c)
}

// PutChange stores a change. Only the change's worker may call it.
func (tx *Tx) PutChange(c model.Change) error {
	tx.touch(c.ID, c.Run)
	return errors.Join(changes.put(tx, c.ID, c, c.State.Open() || c.Settling), tx.MarkStale(c.Run), tx.MarkStale(c.Request), tx.MarkStale(c.Amended))
}

// Request returns a request for approval, or refuses if there is none by that ID.
func (tx *Tx) Request(id string) (model.Request, error) { return requests.get(tx, id) }

// PendingRequests lists the requests that await an answer, oldest first.
func (tx *Tx) PendingRequests() ([]model.Request, error) { return requests.open(tx) }

// NextRequestID reserves an ID, which a request's changes need before it is stored.
func (tx *Tx) NextRequestID() (string, error) { return requests.nextID(tx) }

// PutRequest stores a request, and wakes the run and changes that wait on it.
func (tx *Tx) PutRequest(r model.Request) error {
	tx.touch(r.Run)
	for _, grant := range r.Changes {
		tx.touch(grant.Change)
	}
	return errors.Join(requests.put(tx, r.ID, r, r.State == model.RequestPending), tx.MarkStale(r.ID), tx.MarkStale(r.Run))
}

// Order returns the order of that kind for a run or a change, or nil.
func (tx *Tx) Order(id string, kind model.OrderKind) (*model.Order, error) {
	order, _, err := getJSON[*model.Order](tx.tx.Bucket(bucketOrders), []byte(id+"/"+string(kind)))
	return order, err
}

// PutOrder leaves an order for a run or a change. The first of each kind stands;
// it reports whether this one is that.
func (tx *Tx) PutOrder(id string, o model.Order) (bool, error) {
	if given, err := tx.Order(id, o.Kind); given != nil || err != nil {
		return false, err
	}
	return true, tx.ReplaceOrder(id, o)
}

// ReplaceOrder leaves an order in place of any earlier one of its kind.
func (tx *Tx) ReplaceOrder(id string, o model.Order) error {
	tx.touch(id)
	return putJSON(tx.tx.Bucket(bucketOrders), []byte(id+"/"+string(o.Kind)), o)
}

func (tx *Tx) touch(ids ...string) {
	for _, id := range ids {
		if IsRun(id) {
			tx.commit.Runs = append(tx.commit.Runs, id)
		} else if IsChange(id) {
			tx.commit.Changes = append(tx.commit.Changes, id)
		}
	}
}
