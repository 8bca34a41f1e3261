package runbooks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/suggest"
)

// AllPools stands for every pool of a cluster.
const AllPools = "all"

// Names lists the pools' names.
func Names(pools []model.Pool) []string {
	names := make([]string, len(pools))
	for i, p := range pools {
		names[i] = p.Name
	}
	return names
}

// Pick returns the pool that someone named or, for AllPools, each in its turn: one
// that is under way, then system pools, then the rest.
func Pick(all []model.Pool, typed string) ([]model.Pool, error) {
	name, err := suggest.Pick("pool", typed, append(Names(all), AllPools))
	picked := slices.DeleteFunc(slices.Clone(all), func(p model.Pool) bool { return name != AllPools && p.Name != name })
	turn := func(p model.Pool) int { return slices.Index([]bool{p.Upgrading(), p.System, true}, true) }
	slices.SortStableFunc(picked, func(a, b model.Pool) int { return turn(a) - turn(b) })
	return picked, err
}

// Offers is what AKS will take some pools to.
type Offers struct {
	Plane model.ControlPlane
	pools []model.Pool
	each  map[string]aks.Offer
	// ahead holds the versions for which the control plane must go first.
	ahead []string
}

// ReadOffers reads the upgrade profiles of some pools and of their control plane.
func ReadOffers(ctx context.Context, site *fleet.Site, pools []model.Pool) (o Offers, err error) {
	o = Offers{pools: pools, each: map[string]aks.Offer{}}
	for _, p := range pools {
		if o.each[p.Name], err = site.Azure.Offer(ctx, p.Name); err != nil {
			return o, err
		}
	}
	if o.Plane, err = site.Azure.ControlPlane(ctx); err != nil {
		return o, err
	}
	o.ahead, err = site.Azure.ControlPlaneOffer(ctx)
	return o, err
}

// Targets lists what the pools may be taken to: first where one is already heading,
// then what needs no more of the control plane, newest first.
func (o Offers) Targets() []string {
	var heading, ready []string
	for _, p := range o.pools {
		if p.Upgrading() || p.Halted() {
			heading = append(heading, Heading(p))
		}
		ready = append(ready, o.each[p.Name].Versions...)
	}
	newest := func(versions []string) []string {
		return slices.SortedFunc(slices.Values(versions), func(a, b string) int { return model.CompareVersions(b, a) })
	}
	var targets []string
	for _, t := range slices.Concat(heading, newest(ready), newest(o.ahead), []string{model.NodeImage}) {
		if _, err := o.poolsFor(t); err == nil && !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets
}

// Resolve reads a typed target, and returns it with the pools that have yet to reach
// it. 1.34 means the newest patch on offer.
func (o Offers) Resolve(typed string) (string, []model.Pool, error) {
	target, targets := strings.TrimPrefix(strings.ToLower(typed), "v"), o.Targets()
	if IsImage(target) {
		target = model.NodeImage
	} else if i := slices.IndexFunc(targets, func(t string) bool { return strings.HasPrefix(t+".", target+".") }); i >= 0 && strings.Contains(target, ".") {
		target = targets[i]
	}
	pools, err := o.poolsFor(target)
	if !errors.Is(err, errNotOffered) {
		return target, pools, err
	}
	_, err = suggest.Pick("version on offer called", typed, targets)
	return "", nil, cmp.Or(err, model.Refuse("AKS does not offer %s for every one of those pools. Take them one at a time.", target))
}

// IsImage reports whether a word asks for the latest node image.
func IsImage(word string) bool {
	return slices.Contains([]string{model.NodeImage, "nodeimage", "node_image", "image"}, strings.ToLower(word))
}

var errNotOffered = errors.New("not on offer")

// poolsFor leaves out the pools that have the target or better, and refuses if that is all of them.
func (o Offers) poolsFor(target string) (pools []model.Pool, passed error) {
	for _, p := range o.pools {
		unfinished := p.Upgrading() || p.Halted()
		switch {
		case p.Upgrading() && Heading(p) != target:
			return nil, model.Refuse("Pool %s is upgrading to %s. Attach to that, or let it finish first.", p.Name, Heading(p))
		case target == model.NodeImage && !unfinished && o.each[p.Name].Image == p.NodeImage:
			passed = model.Refuse("Pool %s already has the latest node image, %s.", p.Name, p.NodeImage)
		case target == model.NodeImage, target == p.Version && unfinished, slices.Contains(o.each[p.Name].Versions, target):
			pools = append(pools, p)
		case model.Minor(target) == 0:
			return nil, errNotOffered
		case strings.HasPrefix(p.Version+".", target+"."):
			passed = model.Refuse("Pool %s is already on %s.", p.Name, p.Version)
		case model.CompareVersions(target, p.Version) < 0:
			passed = model.Refuse("Pool %s is on %s, so %s would be a downgrade, and AKS has none. Make a new pool on that version instead.", p.Name, p.Version, target)
		case slices.Contains(o.ahead, target) && (p.Version == o.Plane.Version || model.Minor(target) <= model.Minor(p.Version)+1):
			pools = append(pools, p)
		case model.Minor(target) > model.Minor(p.Version)+1:
			return nil, model.Refuse("Pool %s is on %s, so %s would skip a minor version. Go to 1.%d first.", p.Name, p.Version, target, model.Minor(p.Version)+1)
		default:
			return nil, errNotOffered
		}
	}
	if len(pools) > 0 {
		return pools, nil
	}
	return nil, cmp.Or(passed, model.Refuse("The cluster has no pool."))
}
