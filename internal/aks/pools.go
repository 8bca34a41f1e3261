package aks

import (
	"context"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"

	"github.com/sluice/sluice/internal/model"
)

// Pools lists the cluster's node pools.
func (c *Client) Pools(ctx context.Context) ([]model.Pool, error) {
	var pools []model.Pool
	began := time.Now()
	for pager := c.pools.NewListPager(c.group, c.name, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, explain("list the pools of "+c.name, err)
		}
		for _, p := range values(page.Value) {
			pools = append(pools, c.poolOf(p))
		}
	}
	c.recent.put(pools, began)
	return pools, nil
}

// Pool reads one node pool.
func (c *Client) Pool(ctx context.Context, name string) (model.Pool, error) {
	reply, err := c.pools.Get(ctx, c.group, c.name, name, nil)
	if err != nil {
		return model.Pool{}, explain("read pool "+name, err)
	}
	return c.poolOf(reply.AgentPool), nil
}

// Upgrade starts or resumes a pool's upgrade and returns at once. It fails with
// ErrBusy unless the pool is still as it was when seen was read. It sends seen's
// surge settings too, since a halted pool can be given new ones in no other way.
func (c *Client) Upgrade(ctx context.Context, seen model.Pool, version string) error {
	return c.put(ctx, "upgrade pool "+seen.Name, seen, func(p *properties) {
		// A snapshot that the pool was made from would hold it to that version and image.
		p.OrchestratorVersion, p.CreationData = &version, nil
		setSurge(p, seen)
	})
}

// SetSurge sends seen's MaxSurge and MaxUnavailable, and returns at once. It fails
// with ErrHalted on a pool whose upgrade it would resume, and with ErrBusy on one
// that has an operation running or is no longer as it was when seen was read.
func (c *Client) SetSurge(ctx context.Context, seen model.Pool) error {
	doing := "set maxSurge on pool " + seen.Name
	if seen.Halted() {
		return fmt.Errorf("%s: %w", doing, ErrHalted)
	}
	return c.put(ctx, doing, seen, func(p *properties) { setSurge(p, seen) })
}

func setSurge(p *properties, to model.Pool) {
	optional := func(setting string) *string {
		if setting == "" {
			return nil
		}
		return &setting
	}
	p.UpgradeSettings = new(value(p.UpgradeSettings))
	p.UpgradeSettings.MaxSurge, p.UpgradeSettings.MaxUnavailable = optional(to.MaxSurge), optional(to.MaxUnavailable)
}

type properties = armcontainerservice.ManagedClusterAgentPoolProfileProperties

// unchanged reads the pool again, and fails with ErrBusy unless it is idle and as seen.
func (c *Client) unchanged(ctx context.Context, doing string, seen model.Pool) (armcontainerservice.AgentPool, error) {
	reply, err := c.pools.Get(ctx, c.group, c.name, seen.Name, nil)
	if now := c.poolOf(reply.AgentPool); err == nil && (now.Busy() || now.State != seen.State || seen.ETag != "" && now.ETag != seen.ETag) {
		err = ErrBusy
	}
	return reply.AgentPool, explain(doing, err)
}

func (c *Client) put(ctx context.Context, doing string, seen model.Pool, edit func(*properties)) error {
	defer c.recent.drop()
	pool, err := c.unchanged(ctx, doing, seen)
	if err != nil {
		return err
	}
	edit(pool.Properties)
	pool.Properties.NodeImageVersion = nil // Sending it back asks for a rollback.
	options := &armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: pool.Properties.ETag}
	// The poller is dropped: the pool's own state survives a restart, and says the same.
	_, err = c.pools.BeginCreateOrUpdate(ctx, c.group, c.name, seen.Name, pool, options)
	return explain(doing, err)
}

// UpgradeImage is Upgrade for the latest node image. The call takes no If-Match.
func (c *Client) UpgradeImage(ctx context.Context, seen model.Pool) error {
	doing := "upgrade the node image of pool " + seen.Name
	defer c.recent.drop()
	if _, err := c.unchanged(ctx, doing, seen); err != nil {
		return err
	}
	_, err := c.pools.BeginUpgradeNodeImageVersion(ctx, c.group, c.name, seen.Name, nil)
	return explain(doing, err)
}

// Abort stops whichever operation is the pool's latest, and returns at once.
func (c *Client) Abort(ctx context.Context, pool string) error {
	defer c.recent.drop()
	_, err := c.pools.BeginAbortLatestOperation(ctx, c.group, c.name, pool, nil)
	return explain("abort the operation on pool "+pool, err)
}
