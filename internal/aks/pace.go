package aks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"golang.org/x/time/rate"
)

// ARM gives a subscription a burst of 60 reads and one more a second, shared with
// every other tool. At the default poll Sluice takes half of each.
const (
	readsPerPoll = 10
	burst        = 30
	// reserve is the part of the burst that routine reads leave for people and for aborts.
	reserve = 15
)

var provider = regexp.MustCompile(`.*/providers/([^/]+).*`)

// pace keeps one subscription's requests inside ARM's limits.
type pace struct {
	// reads are of AKS itself, and others of quota and networks, whose providers count apart.
	reads, others *rate.Limiter
	// held maps a bucket to the end of its Retry-After.
	held sync.Map
}

func newPace(poll time.Duration) *pace {
	limit := rate.Every(poll / readsPerPoll)
	return &pace{reads: rate.NewLimiter(limit, burst), others: rate.NewLimiter(limit, burst)}
}

// Do implements policy.Policy.
func (p *pace) Do(r *policy.Request) (*http.Response, error) {
	// Each provider throttles by itself, and its reads share a bucket. Each write has its
	// own. So no throttle on quota, networks or a PUT holds up an abort.
	bucket, read := strings.ToLower(r.Raw().URL.Path), r.Raw().Method == http.MethodGet
	if read {
		bucket = provider.ReplaceAllString(bucket, "$1")
	}
	if until, ok := p.held.Load(bucket); ok && time.Now().Before(until.(time.Time)) {
		return nil, fmt.Errorf("throttled by Azure until %s", until.(time.Time).UTC().Format("15:04:05 UTC"))
	}
	if read {
		if err := p.turn(r.Raw().Context(), bucket); err != nil {
			return nil, err
		}
	}
	reply, err := r.Next()
	if err == nil && reply.StatusCode == http.StatusTooManyRequests {
		seconds, _ := strconv.Atoi(reply.Header.Get("Retry-After"))
		p.held.Store(bucket, time.Now().Add(time.Duration(max(seconds, 1))*time.Second))
	}
	return reply, err
}

// longestQueue is how far ahead commands may book reads.
const longestQueue = 10 * time.Second

type yielding struct{}

// Yield marks a command's reads. They fail at once behind a long queue, so that no
// flood of commands can keep a run from the read that its abort needs.
func Yield(ctx context.Context) context.Context { return context.WithValue(ctx, yielding{}, true) }

func (p *pace) turn(ctx context.Context, provider string) error {
	limiter := p.others
	if provider == "microsoft.containerservice" {
		limiter = p.reads
	}
	if ctx.Value(yielding{}) != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, longestQueue) // Wait does not begin what would end later.
		defer cancel()
	}
	if limiter.Wait(ctx) != nil {
		return errors.New("too many reads are waiting for a turn inside Azure's rate limit")
	}
	return nil
}

// Spare reports whether the subscription has reads to spare for routine work.
func (c *Client) Spare() bool { return c.pace.reads.Tokens() > reserve }
