//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/sluice/sluice/internal/demo/demotest"
	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/controlplane"
	"github.com/sluice/sluice/internal/sandbox/kube"
)

var (
	firstSeed = flag.Uint64("first-seed", 1, "the first random cluster to upgrade")
	seedCount = flag.Uint64("seeds", 8, "how many random clusters to upgrade")
)

// sideBySide is how many clusters share the control plane at a time. They mostly wait.
const sideBySide = 8

func TestTheForecastAgreesWithRealUpgrades(t *testing.T) {
	plane := demotest.ControlPlane(t)
	if err := plane.Create(t.Context(), kube.Priorities, &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: urgentClass}, Value: 1000}); err != nil {
		t.Fatal(err)
	}
	var mu sync.Mutex
	var all sync.WaitGroup
	tally, turns := map[string]int{}, make(chan struct{}, sideBySide)
	for seed := *firstSeed; seed < *firstSeed+*seedCount; seed++ {
		turns <- struct{}{}
		all.Go(func() {
			defer func() { <-turns }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				compareSeed(t, plane, seed, func(outcome ...any) {
					mu.Lock()
					defer mu.Unlock()
					tally[fmt.Sprint(outcome...)]++
					t.Log(fmt.Sprint(outcome...))
				})
			})
		})
	}
	all.Wait()
	for _, outcome := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%4d  %s", tally[outcome], outcome)
	}
}

// Random clusters seldom stall for want of attach slots alone.
func TestAttachLimitsStallADrain(t *testing.T) {
	t.Parallel()
	plane := demotest.ControlPlane(t)
	for slots, want := range map[int32]model.Verdict{2: model.Blocked, 3: model.Clear} {
		c := emptyCluster(1)
		c.addPool(fmt.Sprint("slots", slots), 3, 1, 0, 1)
		c.replicas["db"] = 6
		c.addStatefulSet(c.deployment("db", 6, "250m"), true)
		c.add(kube.Budgets, kube.MaxUnavailable(c.pool.Name, "db", "1"))
		c.limitDisks(slots)
		r := rehearse(t, plane, c)
		f := r.forecast()
		if stalled := r.stalls(patience(f.Drain)); f.Drain != want || stalled != (want == model.Blocked) {
			r.disagree(f, "with %d slots a node the forecast was %s, and stalled is %t", slots, f.Drain, stalled)
		}
		r.remove()
	}
}

// patience is how long nothing must move. A stall that nobody foresaw must be beyond doubt.
func patience(drain model.Verdict) time.Duration {
	if drain == model.Clear {
		return 45 * time.Second
	}
	return 6 * time.Second
}

func compareSeed(t *testing.T, plane *controlplane.Plane, seed uint64, count func(...any)) {
	r := rehearse(t, plane, newRandomCluster(fmt.Sprint("s", seed), seed))
	f, objected := r.forecast(), r.dryRunObjects()
	stalled := r.stalls(patience(f.Drain))
	fate := map[bool]string{true: "stalled", false: "finished"}
	count(fate[stalled], ", forecast ", f.Drain)
	count(fate[stalled], ", kubectl's dry run ", map[bool]string{true: "objected", false: "passed"}[objected])
	if f.Drain == model.Unknown || stalled && f.Drain == model.Clear || !stalled && f.Drain == model.Blocked {
		r.disagree(f, "the upgrade %s, and the forecast was %s", fate[stalled], f.Drain)
	}
	if !stalled {
		r.compareOutages(f, count)
	}
	if r.remove(); len(f.Changes()) == 0 || f.DrainAfterPlan != model.Clear {
		return
	}

	// The pods of a second copy may land elsewhere, so it gets a plan of its own.
	r = rehearse(t, plane, newRandomCluster(fmt.Sprint("s", seed, "b"), seed))
	if f = r.forecast(); len(f.Changes()) > 0 && f.DrainAfterPlan == model.Clear {
		r.apply(f.Changes())
		stalled = r.stalls(patience(model.Clear))
		surprise := slices.ContainsFunc(slices.Collect(maps.Keys(r.down)), func(name string) bool {
			return !slices.ContainsFunc(f.Remaining, func(found model.Finding) bool { return found.Object.Name == name })
		})
		if count("with the plan: ", fate[stalled], map[bool]string{true: ", with a new outage"}[surprise]); stalled || surprise {
			r.disagree(f, "with the plan the upgrade %s, and took down %v", fate[stalled], r.down)
		}
	}
	r.remove()
}

func (r *rehearsal) compareOutages(f model.Forecast, count func(...any)) {
	foreseen := map[string]string{}
	for _, ref := range f.PossibleOutages {
		foreseen[ref.Name] = "possible"
	}
	for _, ref := range f.Outages {
		if foreseen[ref.Name] = "likely"; !r.down[ref.Name] {
			count("no outage, forecast likely")
		}
	}
	for name := range r.down {
		if count("outage, forecast ", cmp.Or(foreseen[name], "none")); foreseen[name] == "" {
			r.disagree(f, "%s went down, which was not foreseen", name)
		}
	}
}

func (r *rehearsal) disagree(f model.Forecast, format string, args ...any) {
	var pods []string
	for _, p := range r.snapshot().Pods {
		pods = append(pods, fmt.Sprintf("%s on %q, Ready %t %s", p.Name, p.Node, p.Ready, p.Unschedulable))
	}
	said, _ := json.Marshal(f)
	r.t.Errorf("%s\n%s\n%s\n%s", fmt.Sprintf(format, args...), strings.Join(r.story, "\n"), strings.Join(pods, "\n"), said)
}
