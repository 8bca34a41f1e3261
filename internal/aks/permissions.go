package aks

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/model"
)

// Action is an ARM action on a resource, by its ID.
type Action struct{ Name, Scope string }

// Writes lists what Sluice does to the cluster's pools. None can be tried without doing it.
func (c *Client) Writes(pools []model.Pool) []Action {
	id := fmt.Sprintf("/subscriptions/%s/resourceGroups/%s/providers/Microsoft.ContainerService/managedClusters/%s", c.subscription, c.group, c.name)
	actions := []Action{{onPools + "write", id}, {onPools + "abort/action", id}, {onPools + "upgradeNodeImageVersion/action", id}}
	for _, pool := range pools {
		// A pool's PUT names its subnet, so ARM may check that the caller can join it.
		if join := (Action{"Microsoft.Network/virtualNetworks/subnets/join/action", pool.Subnet}); pool.Subnet != "" && !slices.Contains(actions, join) {
			actions = append(actions, join)
		}
	}
	return actions
}

// grant is what one role assignment gives.
type grant struct{ Actions, NotActions []string }

// Allowed asks ARM whether this identity's roles hold the action.
func (c *Client) Allowed(ctx context.Context, a Action) (bool, error) {
	grants, err := list[grant](ctx, c, a.Scope+"/providers/Microsoft.Authorization/permissions", url.Values{"api-version": {"2022-04-01"}})
	covers := func(pattern string) bool {
		return regexp.MustCompile("(?i)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(a.Name)
	}
	// NotActions take away from their own role only.
	return slices.ContainsFunc(grants, func(g grant) bool {
		return slices.ContainsFunc(g.Actions, covers) && !slices.ContainsFunc(g.NotActions, covers)
	}), explain("list Sluice's permissions", err)
}
