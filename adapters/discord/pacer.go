package discord

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/earshot-mcp/earshot/core/clock"
)

// Together these allow 48 requests in any one second. Discord allows 50.
const (
	paceRate  = 40
	paceBurst = 8
	// paceKept is how much of the burst a minor call must leave to the others.
	paceKept = 6
)

// pacer keeps the bot below Discord's global limit.
type pacer struct {
	limiter *rate.Limiter
	turn    chan struct{} // held by the minor call that is next
}

func newPacer() *pacer {
	return &pacer{limiter: rate.NewLimiter(paceRate, paceBurst), turn: make(chan struct{}, 1)}
}

func (p *pacer) wait(ctx context.Context) error { return p.limiter.Wait(ctx) }

// waitForSpare reserves nothing ahead, so no number of its callers can make one of wait's stand in line.
func (p *pacer) waitForSpare(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	for {
		wait := refill(p.limiter, paceKept+1)
		if wait == 0 {
			return p.limiter.Wait(ctx)
		}
		if err := clock.Sleep(ctx, clock.System{}, wait); err != nil {
			return err
		}
	}
}

// refill returns how long a limiter that is left alone takes to hold so many tokens.
func refill(limiter *rate.Limiter, tokens float64) time.Duration {
	return time.Duration(max(tokens-limiter.Tokens(), 0) / float64(limiter.Limit()) * float64(time.Second))
}
