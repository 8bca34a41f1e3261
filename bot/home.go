package bot

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/internal/work"
	"github.com/sluice/sluice/store"
)

// watched is how long App Home is kept current after it is opened. Slack does not say
// when someone leaves it.
const watched = 15 * time.Minute

// homes publishes App Home.
type homes struct {
	*Bot
	queue *work.Queue
	// publishes keeps under views.publish's 100 a minute.
	publishes *rate.Limiter

	mu      sync.Mutex
	viewers map[string]time.Time
}

func newHomes(b *Bot) *homes {
	return &homes{Bot: b, queue: work.NewQueue("homes"), publishes: rate.NewLimiter(rate.Every(time.Second), 30), viewers: map[string]time.Time{}}
}

func (h *homes) opened(user string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.viewers[user] = time.Now()
	h.queue.Add(user)
}

// watching returns the users who may be looking.
func (h *homes) watching() map[string]time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.viewers, func(_ string, since time.Time) bool { return time.Since(since) > watched })
	return maps.Clone(h.viewers)
}

func (h *homes) run(ctx context.Context) {
	h.service.Store.OnCommit(func(c store.Commit) {
		if c.Stale || len(c.Changes) > 0 {
			for user := range h.watching() {
				h.queue.Add(user)
			}
		}
	})
	h.queue.Run(ctx, h.log, h.publish)
}

func (h *homes) publish(ctx context.Context, user string) (time.Duration, error) {
	if _, looking := h.watching()[user]; !looking {
		return 0, nil
	}
	if err := h.publishes.Wait(ctx); err != nil {
		return 0, err
	}
	home := slack.HomeTabViewRequest{Type: slack.VTHomeTab}
	home.Blocks.BlockSet = blocksOf(h.service.Home(ctx, user), viewRoom)
	err := patiently(ctx, func() error {
		_, err := h.api.PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: user, View: home})
		return err
	})
	sleep(ctx, redrawEvery)
	return 0, err
}
