package cluster

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/sluice/sluice/internal/snapshot"
)

// Watch keeps a cluster's objects current. An informer would hold them whole;
// this holds them trimmed, and says when it has lost touch.
type Watch struct {
	client *Client
	stop   context.CancelFunc
	done   sync.WaitGroup
	listed sync.WaitGroup

	mu     sync.Mutex
	kinds  []*watched
	latest *snapshot.Snapshot
}

type watched struct {
	snapshot.Kind
	items snapshot.List
	// err is set while items may be out of date.
	err error
}

// Watch starts to follow the cluster. Close it when done.
func (c *Client) Watch() *Watch {
	ctx, stop := context.WithCancel(context.Background())
	w := &Watch{client: c, stop: stop}
	for _, kind := range snapshot.Kinds {
		k := &watched{Kind: kind}
		w.kinds = append(w.kinds, k)
		w.listed.Add(1)
		tried := sync.OnceFunc(w.listed.Done)
		w.done.Go(func() {
			defer tried()
			delay := wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: 6, Cap: 10 * time.Second}.DelayFunc()
			_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) { // Ends only with ctx.
				err := w.follow(ctx, k, tried)
				w.update(func() { k.err = err })
				tried()
				return false, nil
			})
		})
	}
	return w
}

// Close stops the watch.
func (w *Watch) Close() {
	w.stop()
	w.done.Wait()
	w.update(func() { w.kinds[0].err = errors.New("the watch was closed") })
}

// Snapshot returns the cluster as last heard of, or an error if any kind is out
// of touch. It returns the same snapshot until something changes.
func (w *Watch) Snapshot() (*snapshot.Snapshot, error) {
	w.listed.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.latest == nil {
		var lists []snapshot.List
		for _, k := range w.kinds {
			if k.err != nil {
				return nil, k.err
			}
			lists = append(lists, k.items)
		}
		w.latest = snapshot.New(lists...)
	}
	return w.latest, nil
}

func (w *Watch) update(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
	w.latest = nil
}

// follow lists one kind and then watches it, until something goes wrong.
func (w *Watch) follow(ctx context.Context, k *watched, listed func()) error {
	var trimmer snapshot.Trimmer
	items, version, err := w.client.list(ctx, k.Kind, "", &trimmer)
	if err != nil {
		return err
	}
	w.update(func() { k.items, k.err = items, nil })
	listed()
	for err == nil {
		version, err = w.stream(ctx, k, version, &trimmer)
		trimmer.Retain(k.items) // No other goroutine writes them.
	}
	return fmt.Errorf("watch %s: %w", k.Resource, err)
}

// stream applies events until the server ends the watch, and returns where to resume.
func (w *Watch) stream(ctx context.Context, k *watched, version string, trimmer *snapshot.Trimmer) (string, error) {
	began := time.Now()
	events, err := w.client.rest.Get().AbsPath(collection(k.Kind, "")).Param("watch", "true").Param("fieldSelector", k.Fields).
		Param("resourceVersion", version).Param("allowWatchBookmarks", "true").Param("timeoutSeconds", "300").Watch(ctx)
	if err != nil {
		return "", err
	}
	defer events.Stop()
	for event := range events.ResultChan() {
		o, ok := event.Object.(snapshot.Object)
		if !ok {
			return "", apierrors.FromObject(event.Object)
		}
		version = o.GetResourceVersion()
		switch event.Type {
		case watch.Added, watch.Modified:
			item := trimmer.Trim(o)
			w.update(func() { k.items.Put(item) })
		case watch.Deleted:
			w.update(func() { k.items.Remove(o.GetNamespace(), o.GetName()) })
		}
	}
	// client-go reports a dropped connection as a watch that simply ends.
	if time.Since(began) < time.Second {
		return "", errors.New("the API server closed the connection")
	}
	return version, ctx.Err()
}
