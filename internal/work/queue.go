// Package work gives each key one worker at a time.
package work

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
)

// Reconcile does the next piece of work for a key. It returns how soon to be
// called again, or zero to wait until the key is added. An error brings a retry.
type Reconcile func(ctx context.Context, key string) (time.Duration, error)

// The delay before a retry doubles from the first of these to the second.
const firstRetry, longestRetry = 100 * time.Millisecond, 15 * time.Second

// Queue runs different keys side by side, so that one that hangs holds up no other.
type Queue struct {
	name  string
	queue workqueue.TypedRateLimitingInterface[string]
}

// NewQueue returns a queue. Its name goes into the log.
func NewQueue(name string) *Queue {
	limiter := workqueue.NewTypedItemExponentialFailureRateLimiter[string](firstRetry, longestRetry)
	return &Queue{name: name, queue: workqueue.NewTypedRateLimitingQueue(limiter)}
}

// Add asks for key to be reconciled. Adds that pile up count as one.
func (q *Queue) Add(key string) { q.queue.Add(key) }

// Run works until ctx ends, and returns when every worker has.
func (q *Queue) Run(ctx context.Context, log *slog.Logger, reconcile Reconcile) {
	var workers sync.WaitGroup
	defer workers.Wait()
	context.AfterFunc(ctx, q.queue.ShutDown)
	for {
		key, stopped := q.queue.Get()
		if stopped || ctx.Err() != nil {
			return
		}
		workers.Go(func() {
			defer q.queue.Done(key)
			var again time.Duration
			err := Safely(func() (err error) {
				again, err = reconcile(ctx, key)
				return err
			})
			switch {
			case ctx.Err() != nil:
			case err != nil:
				log.Warn("will retry", "queue", q.name, "key", key, "error", err)
				q.queue.AddRateLimited(key)
			default:
				q.queue.Forget(key)
				if again > 0 {
					q.queue.AddAfter(key, again)
				}
			}
		})
	}
}

// Panic is a bug that was caught. Its stack is for the log, not for people.
type Panic struct {
	Cause, Stack string
}

func (p *Panic) Error() string { return "internal error: " + p.Cause }

// LogValue implements slog.LogValuer.
func (p *Panic) LogValue() slog.Value { return slog.StringValue(p.Error() + "\n" + p.Stack) }

// Safely turns a panic in fn into an error: the process may have changes to restore.
func Safely(fn func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Panic{Cause: fmt.Sprint(cause), Stack: string(debug.Stack())}
		}
	}()
	return fn()
}
