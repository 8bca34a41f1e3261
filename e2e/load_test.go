//go:build e2e && linux

package e2e

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/config"
	"github.com/sluice/sluice/internal/demo"
	"github.com/sluice/sluice/internal/sandbox"
	"github.com/sluice/sluice/internal/sandbox/fakeazure"
)

// BenchmarkSlackLoad types 100 commands a second for 10 s at a bot with 50 clusters
// in 25 subscriptions, and 20 open runs.
func BenchmarkSlackLoad(b *testing.B) {
	const clusters, subscriptions, runs, commands = 50, 25, 20, 1000
	bot, versions := newProcess(b), []string{sandbox.From, sandbox.To}
	name := func(i int) string { return fmt.Sprint("aks-load-", i) }
	setUp := func(s *demo.Stage) {
		s.Config.Azure.Poll = config.Duration{}
		for i := range clusters - 1 {
			if i < runs {
				addStrict(s, name(i), versions)
			} else {
				s.AddCluster(&fakeazure.Cluster{Name: name(i), Versions: versions, Pools: []*fakeazure.Pool{sandbox.NewPool(sandbox.Pool, "user", 3)}})
			}
			s.Config.Clusters[i+1].Subscription = fmt.Sprintf("00000000-0000-4000-8000-%012d", i%subscriptions)
		}
	}
	play := func(s *demo.Stage) {
		time.Sleep(5 * time.Second)
		b.ReportMetric(bot.megabytes(s), "idle-MB")
		for i := range runs {
			s.Says(s.Type(sandbox.OnCall, fmt.Sprintf("upgrade %s %s %s", name(i), sandbox.Pool, sandbox.To)), "Opened")
		}
		s.Request(name(runs - 1))
		mix := []string{"status", "status R-3", "audit", "help", "why " + name(1) + " " + demo.Namespace + "/" + demo.Orders, "check " + name(2) + " " + sandbox.Pool, "nonsense"}
		acks, before := make([]time.Duration, commands), len(s.Slack.Messages())
		var lost atomic.Int64
		var typists sync.WaitGroup
		pace := time.Tick(10 * time.Millisecond)
		for i := range commands {
			<-pace
			typists.Go(func() {
				began := time.Now()
				if s.Slack.Type(sandbox.Approver, sandbox.Channel, "/sluice "+mix[i%len(mix)]) != nil {
					lost.Add(1)
				}
				acks[i] = time.Since(began)
			})
		}
		typists.Wait()
		turnedAway := 0
		s.Until("every command is answered", func() bool {
			answers := 0
			turnedAway = 0
			for _, m := range s.Slack.Messages()[before:] {
				if m.For == sandbox.Approver {
					if answers++; len(m.Blocks) == 0 {
						turnedAway++
					}
				}
			}
			return answers+int(lost.Load()) >= commands
		})
		slices.Sort(acks)
		b.ReportMetric(acks[commands*99/100].Seconds()*1000, "ack-p99-ms")
		b.ReportMetric(acks[commands-1].Seconds()*1000, "ack-max-ms")
		b.ReportMetric(float64(int(lost.Load())+turnedAway), "dropped")
		b.ReportMetric(bot.megabytes(s), "loaded-MB")
	}
	noError(b, demo.Play(b.Context(), demo.Scenario{Setup: setUp, Play: play}, demo.Options{Serve: bot.serve}))
}
