package change

import (
	"context"
	"strconv"
	"strings"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/fleet"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/capacity"
)

func safeToSurge(_ *snapshot.Snapshot, fix model.Fix) error {
	if fix.MaxSurge < 1 {
		return model.Refuse("An upgrade needs at least 1 surge node. Ask for 1 or more.")
	}
	return nil
}

func littleSurge(_ *snapshot.Snapshot, fix model.Fix, limits config.Changes) error {
	if fix.MaxSurge > limits.MaxSurge {
		return tooLarge("maxSurge", limits.MaxSurge, "That is %d surge nodes", fix.MaxSurge)
	}
	return nil
}

func roomToSurge(ctx context.Context, site *fleet.Site, fix model.Fix) error {
	pool, err := site.Azure.Pool(ctx, fix.Subject.Name)
	if err != nil {
		return err
	}
	return capacity.Room(ctx, site.Azure, pool, fix.MaxSurge)
}

func (p Preparer) prepareSurge(ctx context.Context, snap *snapshot.Snapshot, fix model.Fix) (model.Fix, error) {
	if err := allowed(ctx, p.Site, snap, fix); err != nil {
		return fix, err
	}
	pool, err := p.Site.Azure.Pool(ctx, fix.Subject.Name)
	if err != nil {
		return fix, err
	}
	set := func(name string, n int) model.Field {
		return model.Field{Path: []string{"spec", name}, Old: pool.Setting(name), New: model.Text(strconv.Itoa(n))}
	}
	fields := []model.Field{set(model.SettingSurge, fix.MaxSurge)}
	if strings.Trim(pool.MaxUnavailable, "0%") != "" { // AKS takes one or the other.
		fields = append(fields, set(model.SettingUnavailable, 0))
	}
	fix.Patches = []model.Patch{{Object: pool.Ref(), Fields: fields}}
	switch surge := fields[0]; {
	case surge.Old == surge.New && len(fields) == 1:
		return fix, model.Refuse("Pool %s already has maxSurge: %d.", pool.Name, fix.MaxSurge)
	case pool.Terraform:
		return fix, model.Refuse("Terraform manages pool %s. Merge upgrade_settings { max_surge = %s } there, and apply it.", pool.Name, string(surge.New))
	case pool.Spot:
		return fix, model.Refuse("Pool %s runs Spot nodes, which take no surge.", pool.Name)
	case pool.Busy():
		return fix, model.Refuse("Pool %s is %s, and takes no setting until that ends.", pool.Name, pool.State)
	case pool.Halted() && fix.ByName:
		return fix, model.Refuse("Pool %s is %s, and any change to it would resume its upgrade. Open a run with the upgrade command, whose plan can set the surge.", pool.Name, pool.State)
	}
	return fix, nil
}
