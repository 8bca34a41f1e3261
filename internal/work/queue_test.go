package work_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/internal/work"
)

func TestAKeyThatPanicsIsRetriedAndOneThatHangsHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		defer stop()
		var hung, tries atomic.Int32
		queue := work.NewQueue("test")
		queue.Add("hangs")
		queue.Add("panics")
		queue.Run(ctx, slog.New(slog.DiscardHandler), func(ctx context.Context, key string) (time.Duration, error) {
			if key == "hangs" {
				hung.Add(1)
				queue.Add(key)
				<-ctx.Done()
			} else if tries.Add(1) < 3 {
				panic("a bug")
			}
			return 0, nil
		})
		if hung.Load() != 1 || tries.Load() != 3 {
			t.Errorf("the key that hangs had %d workers, and the one that panics %d tries", hung.Load(), tries.Load())
		}
	})
}
