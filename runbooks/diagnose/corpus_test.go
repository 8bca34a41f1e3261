package diagnose_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

// truth is what three upgrades of a cluster on a real control plane did. Cause and
// NeverOffer are model-labelled; the rest is measured.
type truth struct {
	Pool                     string
	MaxSurge, MaxUnavailable int
	Drain                    model.Verdict
	Outages, PossibleOutages []model.Ref
	Fixable                  bool
	Cause                    model.Code
	NeverOffer               []model.FixKind
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestTheForecastMatchesMeasuredUpgrades(t *testing.T) {
	for _, entry := range must(os.ReadDir("testdata/corpus")) {
		t.Run(entry.Name(), func(t *testing.T) {
			read := func(name string) []byte {
				return must(os.ReadFile(filepath.Join("testdata/corpus", entry.Name(), name)))
			}
			var want truth
			if err := json.Unmarshal(read("truth.json"), &want); err != nil {
				t.Fatal(err)
			}
			f := diagnose.Check(must(snapshot.ReadDump(bytes.NewReader(read("cluster.json")))), diagnose.Upgrade{
				Pool: model.Pool{Name: want.Pool, MaxSurge: fmt.Sprint(want.MaxSurge), MaxUnavailable: fmt.Sprint(want.MaxUnavailable)},
			})
			// Three upgrades cannot tell "always" from "often".
			if f.Drain == model.Unknown || (f.Drain == model.Clear) != (want.Drain == model.Clear) {
				t.Errorf("drain is %s, and was %s", f.Drain, want.Drain)
			}
			for _, ref := range slices.Concat(f.Outages, want.Outages) {
				if f.Drain == model.Clear && slices.Contains(f.Outages, ref) != slices.Contains(want.Outages, ref) && !slices.Contains(want.PossibleOutages, ref) {
					t.Errorf("outages are %v, and were %v", f.Outages, want.Outages)
				}
			}
			if want.Cause != "" && !slices.ContainsFunc(f.Findings, func(found model.Finding) bool { return found.Code == want.Cause }) {
				t.Errorf("no finding %s in %v", want.Cause, f.Findings)
			}
			for _, fix := range f.Plan {
				if slices.Contains(want.NeverOffer, fix.Kind) {
					t.Errorf("the plan has %s", fix.Summary)
				}
			}
			if want.Fixable && f.DrainAfterPlan != model.Clear {
				t.Errorf("the drain is %s after the plan, though a safe fix exists", f.DrainAfterPlan)
			}
		})
	}
}
