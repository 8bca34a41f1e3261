package runbooks

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sluice/sluice/internal/aks"
	"github.com/sluice/sluice/internal/model"
)

func TestTargets(t *testing.T) {
	all := []model.Pool{
		{Name: "user", Version: "1.33.4", State: "Succeeded", NodeImage: "old"},
		{Name: "ahead", Version: "1.33.10", State: "Succeeded", NodeImage: "new"},
		{Name: "system", Version: "1.33.4", State: "Succeeded", NodeImage: "old", System: true},
	}
	others := []model.Pool{
		{Name: "failed", Version: "1.33.10", State: "Failed"},
		{Name: "busy", Version: "1.33.10", State: "Upgrading"},
		{Name: "lagging", Version: "1.32.1", State: "Succeeded"},
	}
	for typed, want := range map[string]string{
		"all 1.33":         "1.33.10 [system user]",
		"ALL v1.33.9":      "1.33.9 [system user]",
		"all 1.34":         "1.34.1 [system user ahead]",
		"all Node-Image":   "node-image [system user]",
		"failed 1.33.10":   "1.33.10 [failed]",
		"busy 1.33":        "1.33.10 [busy]",
		"busy 1.34.1":      "is upgrading to 1.33.10",
		"ahead 1.33":       "already on 1.33.10",
		"ahead node-image": "already has the latest",
		"ahead 1.33.9":     "downgrade",
		"user 1.32":        "downgrade",
		"user 1.35.0":      "skip a minor version. Go to 1.34 first",
		"lagging 1.34.1":   "skip a minor version. Go to 1.33 first",
		"user 1.34.2":      "Did you mean 1.34.1?",
		"user latest":      "no version on offer",
		"user 1":           "no version on offer",
		"user 2.0":         "no version on offer",
		"usr 1.34":         "Did you mean user?",
	} {
		name, version, _ := strings.Cut(typed, " ")
		pools, err := Pick(all, name)
		if other, notOther := Pick(others, name); err != nil && notOther == nil {
			pools, err = other, nil
		}
		if err == nil {
			o := Offers{Plane: model.ControlPlane{Version: "1.33.10"}, pools: pools, ahead: []string{"1.34.0", "1.34.1"}, each: map[string]aks.Offer{}}
			for _, p := range pools {
				offer := aks.Offer{Image: "new"}
				if p.Version != o.Plane.Version {
					offer.Versions = []string{"1.33.9", "1.33.10"}
				}
				o.each[p.Name] = offer
			}
			version, pools, err = o.Resolve(version)
		}
		got := fmt.Sprint(version, " ", Names(pools))
		if model.Refused(err) {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s gave %s; want %s", typed, got, want)
		}
	}
}
