package aks

import (
	"context"

	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/containerservice/armcontainerservice/v9"
	"k8s.io/utils/ptr"

	"github.com/sluice/sluice/internal/model"
)

// Pools lists the cluster's node pools.
func (c *Client) Pools(ctx context.Context) ([]model.Pool, error) {
	var pools []model.Pool
	for pager := c.pools.NewListPager(c.group, c.name, nil); pager.More(); {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, explain("list the pools of "+c.name, err)
		}
		for _, p := range page.Value {
			pools = append(pools, poolOf(p))
		}
	}
	return pools, nil
}

// Pool reads one node pool.
func (c *Client) Pool(ctx context.Context, name string) (model.Pool, error) {
	reply, err := c.pools.Get(ctx, c.group, c.name, name, nil)
	if err != nil {
		return model.Pool{}, explain("read pool "+name, err)
	}
	return poolOf(&reply.AgentPool), nil
}

// Offered lists the Kubernetes versions that AKS will upgrade a pool to.
func (c *Client) Offered(ctx context.Context, pool string) ([]string, error) {
	reply, err := c.pools.GetUpgradeProfile(ctx, c.group, c.name, pool, nil)
	if err != nil {
		return nil, explain("read the upgrades of pool "+pool, err)
	}
	var versions []string
	for _, upgrade := range value(reply.Properties).Upgrades {
		versions = append(versions, value(upgrade.KubernetesVersion))
	}
	return versions, nil
}

// Upgrade starts or resumes a pool's upgrade and returns at once. It fails with
// ErrBusy unless the pool is still as it was when seen was read.
func (c *Client) Upgrade(ctx context.Context, seen model.Pool, version string) error {
	reply, err := c.pools.Get(ctx, c.group, c.name, seen.Name, nil)
	if err == nil {
		p := reply.Properties
		p.OrchestratorVersion = &version
		p.NodeImageVersion = nil // Sending it back asks for a rollback.
		options := &armcontainerservice.AgentPoolsClientBeginCreateOrUpdateOptions{IfMatch: &seen.ETag}
		// The poller is dropped: the pool's own state survives a restart, and says the same.
		_, err = c.pools.BeginCreateOrUpdate(ctx, c.group, c.name, seen.Name, reply.AgentPool, options)
	}
	return explain("upgrade pool "+seen.Name, err)
}

// Abort stops whichever operation is the pool's latest, and returns at once.
func (c *Client) Abort(ctx context.Context, pool string) error {
	_, err := c.pools.BeginAbortLatestOperation(ctx, c.group, c.name, pool, nil)
	return explain("abort the operation on pool "+pool, err)
}

func poolOf(from *armcontainerservice.AgentPool) model.Pool {
	p := value(from.Properties)
	settings := value(p.UpgradeSettings)
	pool := model.Pool{
		Name: value(from.Name), System: value(p.Mode) == armcontainerservice.AgentPoolModeSystem,
		Count: int(value(p.Count)), VMSize: value(p.VMSize), NodeImage: value(p.NodeImageVersion),
		Version: ptr.Deref(p.CurrentOrchestratorVersion, value(p.OrchestratorVersion)),
		State:   value(p.ProvisioningState), ETag: value(p.ETag),
		MaxSurge: value(settings.MaxSurge), MaxUnavailable: value(settings.MaxUnavailable),
		DrainMinutes: int(value(settings.DrainTimeoutInMinutes)), SoakMinutes: int(value(settings.NodeSoakDurationInMinutes)),
		Zones: values(p.AvailabilityZones), Taints: values(p.NodeTaints), Labels: map[string]string{},
	}
	for key, label := range p.NodeLabels {
		pool.Labels[key] = value(label)
	}
	if value(p.EnableAutoScaling) {
		pool.Autoscale = &model.Autoscale{Min: int(value(p.MinCount)), Max: int(value(p.MaxCount))}
	}
	if failure := value(p.Status).ProvisioningError; failure != nil {
		pool.Failure = value(failure.Code) + ": " + value(failure.Message)
	}
	return pool
}

// value reads one of the SDK's optional fields.
func value[T any](p *T) T { return ptr.Deref(p, *new(T)) }

func values[T any](pointers []*T) []T {
	var all []T
	for _, p := range pointers {
		all = append(all, value(p))
	}
	return all
}
