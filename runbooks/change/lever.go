package change

import (
	"context"
	"fmt"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// lever sets a change's values in one place, and puts them back. Each method is safe
// to repeat after an unknown outcome, and may answer with a wait.
type lever interface {
	// ready refuses unless the old values are there. It is asked before the first write
	// only: after that, the new values count as Sluice's.
	ready(ctx context.Context) error
	// apply calls permit before it sends anything new.
	apply(ctx context.Context, permit func() error) error
	// peek says how the values stand.
	peek(ctx context.Context) (standing, error)
	// inspect is peek for a change in force, and keeps its marker current.
	inspect(ctx context.Context) (standing, error)
	// undo returns asBefore once the old values are back, or else why they were left alone.
	undo(ctx context.Context) (standing, error)
	// release takes every trace of Sluice away, and leaves the values.
	release(ctx context.Context) error
}

func (j *job) lever() lever {
	if j.Fix.Kind == model.SetSurge {
		return &pool{j}
	}
	o := &object{kube: j.site.Kube, Change: &j.Change, markedOnly: j.restore != nil && j.restore.MarkedOnly}
	if j.Fix.Commit != nil {
		return &git{o, j}
	}
	return o
}

// standing is how a change's values compare with what is there now.
type standing int

const (
	asBefore standing = iota
	asChanged
	edited
	gone
)

func standingOf(p model.Patch, value func(...string) model.Value) standing {
	switch {
	case p.In(value):
		return asChanged
	case p.Reversed().In(value):
		return asBefore
	}
	return edited
}

// wait is an answer of not yet.
type wait struct {
	why string
	// loud marks a wait that can last, so that the channel is told. parked marks
	// one that can outlast the run.
	loud, parked bool
}

func (w *wait) Error() string { return w.why }

func waitFor(format string, args ...any) *wait { return &wait{why: fmt.Sprintf(format, args...)} }

// unconfirmed reports whether a write may have been sent whose outcome never came back.
func unconfirmed(c *model.Change) bool { return c.Applied.IsZero() && !c.Declined }

// outlast waits until a write from before the change ended can no longer land.
func outlast(c *model.Change, timeout time.Duration) error {
	if time.Since(c.Ended) < timeout+timeout/2 {
		return waitFor("Sluice is making sure that no unanswered write lands late.")
	}
	return nil
}
