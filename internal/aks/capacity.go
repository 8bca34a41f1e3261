package aks

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/sluice/sluice/internal/model"
)

// Size is a VM size in one region.
type Size struct {
	Family string
	VCPUs  int
	// Barred means that the subscription may not have it in the region, and
	// BarredZones that it may not in those zones.
	Barred      bool
	BarredZones []string
}

// A region's list of sizes runs to megabytes, and seldom changes.
const sizesLast = time.Hour

type sizeList struct {
	byName map[string]Size
	read   time.Time
}

type sku struct {
	ResourceType, Name, Family string
	Capabilities               []struct{ Name, Value string }
	Restrictions               []struct {
		Type            string
		RestrictionInfo struct{ Zones []string }
	}
}

// Size looks a VM size up.
func (c *Client) Size(ctx context.Context, region, name string) (Size, error) {
	cached, _ := c.sizes.Load(region)
	sizes, _ := cached.(sizeList)
	if time.Since(sizes.read) > sizesLast {
		query := url.Values{"api-version": {"2021-07-01"}, "$filter": {"location eq '" + region + "'"}}
		skus, err := list[sku](ctx, c, "/subscriptions/"+c.subscription+"/providers/Microsoft.Compute/skus", query)
		if err != nil {
			return Size{}, explain("list the VM sizes of "+region, err)
		}
		sizes = sizeList{map[string]Size{}, time.Now()}
		for _, s := range skus {
			if s.ResourceType == "virtualMachines" {
				sizes.byName[strings.ToLower(s.Name)] = s.size()
			}
		}
		c.sizes.Store(region, sizes)
	}
	size, known := sizes.byName[strings.ToLower(name)]
	if !known {
		return size, model.Refuse("Azure lists no VM size %q in %s.", name, region)
	}
	return size, nil
}

func (s sku) size() Size {
	size := Size{Family: s.Family}
	for _, c := range s.Capabilities {
		if c.Name == "vCPUs" {
			size.VCPUs, _ = strconv.Atoi(c.Value)
		}
	}
	for _, r := range s.Restrictions {
		size.Barred = size.Barred || r.Type == "Location"
		size.BarredZones = append(size.BarredZones, r.RestrictionInfo.Zones...)
	}
	return size
}

// Usage is how much of a limit is taken.
type Usage struct{ Used, Limit int }

// Free is what is left.
func (u Usage) Free() int { return max(u.Limit-u.Used, 0) }

// RegionalCores is the name of the quota that covers every family.
const RegionalCores = "cores"

type usage struct {
	ID                  string
	Name                struct{ Value string }
	CurrentValue, Limit float64
}

// Quotas reads a region's vCPU quotas, by family name in lower case.
func (c *Client) Quotas(ctx context.Context, region string) (map[string]Usage, error) {
	path := "/subscriptions/" + c.subscription + "/providers/Microsoft.Compute/locations/" + region + "/usages"
	usages, err := list[usage](ctx, c, path, url.Values{"api-version": {"2024-07-01"}})
	quotas := map[string]Usage{}
	for _, u := range usages {
		quotas[strings.ToLower(u.Name.Value)] = Usage{int(u.CurrentValue), int(u.Limit)}
	}
	return quotas, explain("read the vCPU quota of "+region, err)
}

// Addresses reads how full a subnet is, given its ARM ID.
func (c *Client) Addresses(ctx context.Context, subnet string) (Usage, error) {
	network, name, _ := strings.Cut(strings.ToLower(subnet), "/subnets/")
	usages, err := list[usage](ctx, c, network+"/usages", url.Values{"api-version": {"2025-05-01"}})
	if err != nil {
		return Usage{}, explain("read the free addresses of subnet "+name, err)
	}
	for _, u := range usages {
		if strings.EqualFold(u.ID, subnet) && u.Limit >= 0 && u.CurrentValue >= 0 {
			return Usage{int(u.CurrentValue), int(u.Limit)}, nil
		}
	}
	return Usage{}, model.Refuse("Azure does not count the addresses of subnet %s.", name)
}

// list reads every page of an ARM collection.
func list[T any](ctx context.Context, c *Client, path string, query url.Values) (all []T, err error) {
	first := func(ctx context.Context) (*policy.Request, error) {
		return runtime.NewRequest(ctx, http.MethodGet, runtime.JoinPaths(c.plain.Endpoint(), path)+"?"+strings.ReplaceAll(query.Encode(), "+", "%20"))
	}
	for next := ""; ; {
		var page struct {
			Value    []T
			NextLink string
		}
		reply, err := runtime.FetcherForNextLink(ctx, c.plain.Pipeline(), next, first, nil) //nolint:bodyclose // The pipeline has read and closed it.
		if err != nil {
			return nil, err
		}
		if err := runtime.UnmarshalAsJSON(reply, &page); err != nil {
			return nil, err
		}
		if all, next = append(all, page.Value...), page.NextLink; next == "" {
			return all, nil
		}
	}
}
