package diagnose_test

import (
	"fmt"
	"testing"

	"github.com/sluice/sluice/internal/model"
	"github.com/sluice/sluice/internal/sandbox/bulk"
	"github.com/sluice/sluice/internal/snapshot"
	"github.com/sluice/sluice/runbooks/diagnose"
)

func BenchmarkCheck(b *testing.B) {
	for _, c := range bulk.Sizes(1) {
		b.Run(c.String(), func(b *testing.B) {
			var objects []snapshot.Object
			for _, o := range c.Objects() {
				objects = append(objects, o)
			}
			snap := snapshot.Of(objects...)
			for _, surge := range []string{"10%", "1"} {
				b.Run(fmt.Sprint("surge=", surge), func(b *testing.B) {
					var f model.Forecast
					for b.ReportAllocs(); b.Loop(); {
						f = diagnose.Check(snap, diagnose.Upgrade{Pool: model.Pool{Name: bulk.Pool, MaxSurge: surge}})
					}
					b.ReportMetric(float64(len(f.Findings)), "findings")
					b.ReportMetric(float64(len(f.Changes())), "changes")
				})
			}
		})
	}
}
