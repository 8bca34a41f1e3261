package work

import (
	"context"
	"log/slog"
	"time"

	"github.com/robfig/cron/v3"
)

// Every has cron call job at an interval of a second or more, never twice at once,
// until ctx ends. Deadlines belong in the store, and a job only sweeps them: then a
// missed tick or a jump of the clock loses nothing.
func Every(ctx context.Context, log *slog.Logger, name string, interval time.Duration, job func(context.Context) error) {
	clock := cron.New(cron.WithChain(cron.SkipIfStillRunning(cron.DiscardLogger)))
	clock.Schedule(cron.Every(interval), cron.FuncJob(func() {
		if err := Safely(func() error { return job(ctx) }); err != nil && ctx.Err() == nil {
			log.Warn("will retry", "job", name, "error", err)
		}
	}))
	clock.Start()
	<-ctx.Done()
	<-clock.Stop().Done()
}
