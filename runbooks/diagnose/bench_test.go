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
	for _, c := range []struct {
		bulk.Cluster
		surge string
	}{
		{bulk.Cluster{Nodes: 1000}, "10%"}, {bulk.Cluster{Nodes: 1000, Rules: true}, "10%"}, {bulk.Cluster{Nodes: 1000, Rules: true}, "1"},
		{bulk.Cluster{Nodes: 5000, Rules: true}, "10%"}, {bulk.Cluster{Nodes: 5000, Rules: true}, "1"},
	} {
		b.Run(fmt.Sprintf("nodes=%d/rules=%t/surge=%s", c.Nodes, c.Rules, c.surge), func(b *testing.B) {
			var objects []snapshot.Object
			for _, o := range c.Objects() {
				objects = append(objects, o.(snapshot.Object))
			}
			snap := snapshot.Of(objects...)
			var f model.Forecast
			for b.ReportAllocs(); b.Loop(); {
				f = diagnose.Check(snap, diagnose.Upgrade{Pool: model.Pool{Name: bulk.Pool, MaxSurge: c.surge}})
			}
			b.ReportMetric(float64(len(f.Findings)), "findings")
			b.ReportMetric(float64(len(f.Changes())), "changes")
		})
	}
}
