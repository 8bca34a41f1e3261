package forecast

import (
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/snapshot"
)

func TestACrowdsHeadcountIsKeptTrue(t *testing.T) {
	var objects []snapshot.Object
	for _, o := range (bulk.Cluster{Nodes: 50, Seed: 1}).Objects() {
		objects = append(objects, o)
	}
	c := New(Take(snapshot.Of(objects...)), Upgrade{Pool: model.Pool{Name: bulk.Pool}, Surge: 2})
	var everyPod []podID
	for _, b := range c.breeds {
		everyPod = b.appendTo(everyPod)
	}
	for _, key := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		for _, skipsCordoned := range []bool{false, true} {
			t.Run(fmt.Sprint(key, " ", skipsCordoned), func(t *testing.T) {
				of := &placed{&term{pods: everyPod}, c.topology(key), c.hostsWhere(false, func(hostID) bool { return true }), skipsCordoned}
				r := c.newRun(newResult(), Edits{}, 1)
				kept := r.standing(of)
				before := kept.digest
				r.upgrade(c.old, 0, 0)
				r.cordon(c.reimaged[c.old[0]])
				fresh := &headcount{count: make([]int32, of.domains)}
				r.recount(fresh, of)
				if !slices.Equal(kept.count, fresh.count) || kept.occupied != fresh.occupied || kept.digest != fresh.digest || kept.digest == before {
					t.Errorf("kept  %v, %d occupied, digest %d (from %d)\nfresh %v, %d occupied, digest %d",
						kept.count, kept.occupied, kept.digest, before, fresh.count, fresh.occupied, fresh.digest)
				}
			})
		}
	}
}
