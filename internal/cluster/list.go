package cluster

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/sluice/sluice/internal/snapshot"
)

const (
	pageSize    = "2000"
	pageTimeout = time.Minute
)

// Read lists every kind once, side by side.
func (c *Client) Read(ctx context.Context) (*snapshot.Snapshot, error) {
	return c.ReadKinds(ctx, "", snapshot.Kinds)
}

// ReadKinds lists some kinds, in one namespace or, for "", in all.
func (c *Client) ReadKinds(ctx context.Context, namespace string, kinds []snapshot.Kind) (*snapshot.Snapshot, error) {
	lists := make([][]snapshot.Item, len(kinds))
	group, ctx := errgroup.WithContext(ctx)
	for i, kind := range kinds {
		group.Go(func() (err error) {
			lists[i], _, err = c.list(ctx, kind, namespace, &snapshot.Trimmer{})
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return snapshot.New(slices.Concat(lists...), time.Now()), nil
}

// list reads one kind a page at a time, and returns the version to watch from.
func (c *Client) list(ctx context.Context, kind snapshot.Kind, namespace string, trimmer *snapshot.Trimmer) (items []snapshot.Item, version string, err error) {
	for next := ""; ; {
		page, err := c.rest.Get().AbsPath(collection(kind, namespace)).Timeout(pageTimeout).
			Param("fieldSelector", kind.Fields).Param("limit", pageSize).Param("continue", next).Do(ctx).Get()
		if err == nil {
			err = meta.EachListItemWithAlloc(page, func(o runtime.Object) error {
				items = append(items, trimmer.Trim(o.(snapshot.Object)))
				return nil
			})
		}
		if err != nil {
			return nil, "", fmt.Errorf("list %s: %w", kind.Resource, err)
		}
		list, _ := meta.ListAccessor(page) // It has items, so it is a list.
		if next = list.GetContinue(); next == "" {
			return items, list.GetResourceVersion(), nil
		}
	}
}
