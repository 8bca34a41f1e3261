package cluster

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/sluice/sluice/internal/snapshot"
)

const (
	// etcd counts all that is left of a list for each page, so a long list gets
	// larger pages rather than more of them.
	minPage, maxPage = 2_000, 10_000
	fewPages         = 15
	pageTimeout      = time.Minute
)

// Read lists every kind once, side by side.
func (c *Client) Read(ctx context.Context) (*snapshot.Snapshot, error) {
	return c.ReadKinds(ctx, "", snapshot.Kinds)
}

// ReadKinds lists some kinds, in one namespace or, for "", in all.
func (c *Client) ReadKinds(ctx context.Context, namespace string, kinds []snapshot.Kind) (*snapshot.Snapshot, error) {
	lists := make([]snapshot.List, len(kinds))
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
	return snapshot.New(lists...), nil
}

// list reads one kind a page at a time, and returns the version to watch from. Each
// page is decoded while the next is on its way.
func (c *Client) list(ctx context.Context, kind snapshot.Kind, namespace string, trimmer *snapshot.Trimmer) (snapshot.List, string, error) {
	var decoders errgroup.Group
	decoders.SetLimit(2)
	var pages []*[]snapshot.Item
	var at metav1.ListMeta
	var err error
	size := int64(minPage)
	for more := true; more && err == nil; more = at.Continue != "" {
		if at.RemainingItemCount != nil {
			size = min(max(size, *at.RemainingItemCount/fewPages), maxPage)
		}
		result := c.rest.Get().AbsPath(collection(kind, namespace)).Timeout(pageTimeout).
			Param("fieldSelector", kind.Fields).Param("limit", strconv.FormatInt(size, 10)).Param("continue", at.Continue).Do(ctx)
		var decode func() ([]snapshot.Item, error)
		if at, decode, err = open(result, kind, trimmer); err == nil {
			items := new([]snapshot.Item)
			pages = append(pages, items)
			decoders.Go(func() (err error) { *items, err = decode(); return err })
		}
	}
	if err = cmp.Or(err, decoders.Wait()); apierrors.IsForbidden(err) {
		return nil, "", fmt.Errorf("%w. Without %s the answer could be wrong, so grant list and watch on them", err, kind.Resource)
	} else if err != nil {
		return nil, "", fmt.Errorf("list %s: %w", kind.Resource, err)
	}
	var items []snapshot.Item
	for _, page := range pages {
		items = append(items, *page...)
	}
	return snapshot.Sorted(items), at.ResourceVersion, nil
}

// open returns where a page stands in its list, and the work of decoding it.
func open(result rest.Result, kind snapshot.Kind, trimmer *snapshot.Trimmer) (metav1.ListMeta, func() ([]snapshot.Item, error), error) {
	var contentType string
	if body, err := result.ContentType(&contentType).Raw(); err == nil && contentType == runtime.ContentTypeProtobuf {
		page, err := snapshot.ParsePage(body)
		return page.ListMeta, func() ([]snapshot.Item, error) { return trimmer.TrimPage(kind, page) }, err
	}
	list, err := result.Get()
	if err != nil {
		return metav1.ListMeta{}, nil, err
	}
	at, err := meta.ListAccessor(list)
	if err != nil {
		return metav1.ListMeta{}, nil, err
	}
	return metav1.ListMeta{Continue: at.GetContinue(), ResourceVersion: at.GetResourceVersion()}, func() (items []snapshot.Item, err error) {
		err = meta.EachListItemWithAlloc(list, func(o runtime.Object) error {
			items = append(items, trimmer.Trim(o.(snapshot.Object)))
			return nil
		})
		return items, err
	}, nil
}
