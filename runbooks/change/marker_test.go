package change

import (
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/cluster"
	"github.com/sluice/sluice/internal/model"
)

// Anyone who can edit an object can write its marker, so whatever passes must lead
// to nothing but the fields that Sluice itself sets.
func FuzzMarker(f *testing.F) {
	kinds := []string{model.KindDeployment, model.KindBudget, model.KindQuota, model.KindAutoscaler}
	settable := []string{"replicas", "minAvailable", "maxUnavailable", "hard", "minReplicas", "maxReplicas"}
	f.Add(uint8(0), "3-to-4", "helm", "")
	f.Add(uint8(1), "", "", `{"uid":"u","fields":[{"path":["spec","minAvailable"],"old":"100%","new":2}]}`)
	f.Add(uint8(2), "", "", `{"uid":"u","fields":[{"path":["spec","hard","pods"],"old":"2","new":"4"}],"hold":{}}`)
	f.Add(uint8(3), "", "", `{"uid":"u","fields":[{"path":[],"old":{"a":1},"new":null}]}`)
	f.Fuzz(func(t *testing.T, kind uint8, replicas, route, undo string) {
		live := &cluster.Object{}
		live.Meta.UID, live.Meta.Annotations = "u", map[string]string{keyUndo: undo}
		live.Meta.Labels = map[string]string{keyChange: "C-1.x", keyExpires: "1", keyUID: "u", keyReplicas: replicas, keyRoute: route, keyApp: route}
		c, err := readMarker(model.Ref{Kind: kinds[int(kind)%len(kinds)], Namespace: "shop", Name: "cart"}, live)
		if err != nil {
			return
		}
		for _, field := range c.Fix.Patches[0].Fields {
			if field.Path[0] != "spec" || !slices.Contains(settable, field.Path[1]) {
				t.Errorf("it would write %s", c.Fix.Patches[0].Reversed().Merge())
			}
		}
	})
}
