package aks

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/model"
)

// RecentPools is Pools for routine use. It returns what was last read, and when, if
// that is younger than maxAge, or up to ten times as old while no reads are spare.
// It never returns what was read before one of Sluice's own writes.
func (c *Client) RecentPools(ctx context.Context, maxAge time.Duration) ([]model.Pool, time.Time, error) {
	pools, read := c.recent.get()
	if age := time.Since(read); pools != nil && (age < maxAge || age < 10*maxAge && !c.Spare()) {
		return pools, read, nil
	}
	pools, err := c.Pools(ctx)
	return pools, time.Now(), err
}

// recent is a cluster's pools as last listed.
type recent struct {
	mu    sync.Mutex
	pools []model.Pool
	// at is when that read began or, with no pools, when the last write ended.
	at time.Time
}

func (r *recent) get() ([]model.Pool, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pools), r.at
}

func (r *recent) put(pools []model.Pool, began time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !began.Before(r.at) {
		r.pools, r.at = slices.Clone(pools), began
	}
}

func (r *recent) drop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pools, r.at = nil, time.Now()
}
