// Package capacity says whether Azure and the nodes have room for an upgrade. It
// comes before the budgets: a blocked budget may be only the last symptom.
package capacity

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/prose"
)

const largestPool = 1000

// Azure is what Azure has left for one cluster. What is missing from a map was not read.
type Azure struct {
	Plane model.ControlPlane
	Pools []model.Pool
	// Sizes is by VM size, Quotas by family in lower case, and Subnets by ARM ID.
	Sizes   map[string]aks.Size
	Quotas  map[string]aks.Usage
	Subnets map[string]aks.Usage
	// Refused holds Azure's reason for each size, subnet or "quota" that it would not show.
	Refused map[string]error
}

// Read asks Azure what the wanted pools draw on. A fault is an error, since it may
// pass. A refusal, such as a missing permission, becomes a finding.
func Read(ctx context.Context, client *aks.Client, all, wanted []model.Pool) (a Azure, err error) {
	a = Azure{Pools: all, Sizes: map[string]aks.Size{}, Subnets: map[string]aks.Usage{}, Refused: map[string]error{}}
	if a.Plane, err = client.ControlPlane(ctx); err != nil {
		return a, err
	}
	a.Quotas, a.Refused["quota"] = client.Quotas(ctx, a.Plane.Region)
	for _, pool := range wanted {
		a.Sizes[pool.VMSize], a.Refused[pool.VMSize] = client.Size(ctx, a.Plane.Region, pool.VMSize)
		for subnet := range a.addresses(pool) {
			if _, read := a.Subnets[subnet]; !read {
				a.Subnets[subnet], a.Refused[subnet] = client.Addresses(ctx, subnet)
			}
		}
	}
	for _, err := range a.Refused {
		if err != nil && !model.Refused(err) {
			return a, err
		}
	}
	return a, nil
}

// Room refuses unless Azure is known to have quota and addresses for that many surge nodes.
func Room(ctx context.Context, client *aks.Client, pool model.Pool, surge int) error {
	all, err := client.Pools(ctx)
	if err != nil {
		return err
	}
	a, err := Read(ctx, client, all, []model.Pool{pool})
	if err != nil {
		return err
	}
	for _, f := range a.room(pool, surge) {
		if f.Effect == model.Blocks || f.Code == model.NotChecked {
			return model.Refuse("%s %s", f.Summary, f.Do)
		}
	}
	return nil
}

// Check lists what Azure may hold against adding surge nodes to the pool.
func (a Azure) Check(pool model.Pool, surge int, now time.Time) []model.Finding {
	found := a.room(pool, surge)
	if a.Plane.Stopped {
		found = append(found, finding(model.ClusterStopped, model.Blocks, pool, "Start it with az aks start.", "Cluster %s is stopped.", a.Plane.Name))
	}
	if a.Plane.ForcedUntil.After(now) {
		found = append(found, finding(model.ForceUpgrade, model.Blocks, pool, "Turn it off with az aks update --disable-force-upgrade.",
			"Force upgrade is on until %s, so AKS would ignore every budget.", prose.Time(a.Plane.ForcedUntil)))
	}
	return found
}

func (a Azure) room(pool model.Pool, surge int) []model.Finding {
	if surge <= 0 {
		return nil
	}
	found := slices.Concat(a.quota(pool, surge), a.subnets(pool, surge), a.podRange(pool, surge))
	if pool.Count+surge > largestPool {
		found = append(found, finding(model.PoolTooLarge, model.Blocks, pool, lower(largestPool-pool.Count, "Make the pool smaller"),
			"%d nodes and a surge of %d pass AKS's limit of %d in a pool.", pool.Count, surge, largestPool))
	}
	return found
}

func (a Azure) quota(pool model.Pool, surge int) (found []model.Finding) {
	if err := cmp.Or(a.Refused[pool.VMSize], a.Refused["quota"]); err != nil {
		return []model.Finding{Unchecked("vcpu-quota", err)}
	}
	size := a.Sizes[pool.VMSize]
	barred := slices.DeleteFunc(slices.Clone(pool.Zones), func(zone string) bool { return !slices.Contains(size.BarredZones, zone) })
	const restriction = "Ask Azure support to lift the restriction, or move to a pool of another size."
	if size.Barred {
		found = append(found, finding(model.SizeRestricted, model.Blocks, pool, restriction, "The subscription may not create %s in %s.", pool.VMSize, a.Plane.Region))
	} else if len(barred) > 0 {
		found = append(found, finding(model.SizeRestricted, model.MayBlock, pool, restriction,
			"The subscription may not create %s in zone %s, and a surge node may land there.", pool.VMSize, prose.List(barred, 3)))
	}
	family, known := a.Quotas[strings.ToLower(size.Family)]
	if !known || size.VCPUs == 0 {
		return append(found, Unchecked("vcpu-quota", fmt.Errorf("no quota is listed for %s", pool.VMSize)))
	}
	name, tightest := "family "+size.Family, family
	if total, known := a.Quotas[aks.RegionalCores]; known && total.Free() < family.Free() {
		name, tightest = "the regional total", total
	}
	if need := surge * size.VCPUs; need > tightest.Free() {
		f := finding(model.VCPUQuota, model.Blocks, pool, lower(tightest.Free()/size.VCPUs, fmt.Sprintf("Ask Azure for a limit of %d or more", tightest.Used+need)),
			"A surge of %s of %s needs %d vCPUs, and %s has %d of %d left in %s.", prose.Count(surge, "node"), pool.VMSize, need, name, tightest.Free(), tightest.Limit, a.Plane.Region)
		f.Avoid, f.Command = "Relaxing a budget will not help.", "az vm list-usage --output table --location "+a.Plane.Region
		found = append(found, f)
	}
	return found
}

// addresses says how many addresses one new node takes from each subnet.
func (a Azure) addresses(pool model.Pool) map[string]int {
	const block = 16
	each := map[string]int{pool.Subnet: 1}
	switch {
	case pool.PodSubnet != "" && pool.StaticBlocks:
		each[pool.PodSubnet] += block * ((pool.MaxPods + block) / block)
	case pool.PodSubnet != "":
		each[pool.PodSubnet] += block
	case a.Plane.PodRange == "" && !a.Plane.OwnCNI:
		each[pool.Subnet] += pool.MaxPods
	}
	delete(each, "") // A network that AKS manages is a /16, and has no ID to ask about.
	return each
}

func (a Azure) subnets(pool model.Pool, surge int) (found []model.Finding) {
	addresses := a.addresses(pool)
	for _, id := range slices.Sorted(maps.Keys(addresses)) {
		each, free, name := addresses[id], a.Subnets[id].Free(), path.Base(id)
		var f model.Finding
		switch {
		case a.Refused[id] != nil:
			found = append(found, Unchecked("subnet-"+name, a.Refused[id]))
			continue
		case surge*each > free:
			f = finding(model.SubnetFull, model.Blocks, pool, lower(free/each, "Free some addresses, or move the pool to a larger subnet"),
				"A surge of %s needs %d addresses, and subnet %s has %d free.", prose.Count(surge, "node"), surge*each, name, free)
		case pool.Autoscale != nil && (pool.Autoscale.Max-pool.Count+surge)*each > free:
			f = finding(model.SubnetFull, model.MayBlock, pool, "Lower the autoscaler's maximum for the window, or free some addresses.",
				"AKS counts the pool at its maximum of %d nodes. With the surge that needs %d more addresses, and subnet %s has %d free.",
				pool.Autoscale.Max, (pool.Autoscale.Max-pool.Count+surge)*each, name, free)
		default:
			continue
		}
		found = append(found, f)
	}
	return found
}

func (a Azure) podRange(pool model.Pool, surge int) []model.Finding {
	cidr, err := netip.ParsePrefix(a.Plane.PodRange)
	if err != nil || !cidr.Addr().Is4() {
		return nil
	}
	free := 1 << max(24-cidr.Bits(), 0)
	for _, p := range a.Pools {
		free -= p.Count
	}
	if surge <= free {
		return nil
	}
	return []model.Finding{finding(model.PodRangeFull, model.Blocks, pool, lower(free, "Remove some nodes, or widen the pod range"),
		"Each node takes a /24 of the pod range %s, which has %d left for a surge of %d.", cidr, max(free, 0), surge)}
}

// lower adds the other way out, a smaller surge, if any surge fits.
func lower(fits int, do string) string {
	if fits > 0 {
		return fmt.Sprintf("%s; or lower maxSurge to %d.", do, fits)
	}
	return do + "."
}

// Unchecked is the finding for something that could not be read, and so is not known to be sound.
func Unchecked(what string, err error) model.Finding {
	return model.Finding{
		Code: model.NotChecked, Effect: model.MayBlock, Object: model.Ref{Kind: "Check", Name: what},
		Summary: fmt.Sprintf("The %s check could not be made: %s", what, prose.Sentence(err.Error())), Do: "Check it by hand, or run sluice setup check.",
	}
}

func finding(code model.Code, effect model.Effect, pool model.Pool, do, format string, args ...any) model.Finding {
	return model.Finding{Code: code, Effect: effect, Object: pool.Ref(), Summary: fmt.Sprintf(format, args...), Do: do}
}
