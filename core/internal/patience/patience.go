// Package patience waits out those faults of Discord after which a call may safely be repeated.
package patience

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/message"
)

// Budget is the time that one job may spend on waiting.
type Budget struct {
	clock    clock.Clock
	until    time.Time
	failures int
}

// For returns a Budget that ends after d.
func For(c clock.Clock, d time.Duration) *Budget { return &Budget{clock: c, until: c.Now().Add(d)} }

// Spent reports whether the time is up.
func (b *Budget) Spent() bool { return !b.clock.Now().Before(b.until) }

// Wait waits out a rate limit or a request that did not reach Discord, and reports whether to call again.
// It does not begin a wait that would outlast the budget.
func (b *Budget) Wait(ctx context.Context, fault *message.Fault) bool {
	wait := fault.Wait
	switch {
	case fault.Kind != message.RateLimited && fault.Kind != message.Unreached:
		return false
	case wait <= 0:
		b.failures++
		wait = retry.Backoff(b.failures)
	}
	return b.clock.Now().Add(wait).Before(b.until) && clock.Sleep(ctx, b.clock, wait) == nil
}

// Call repeats call for as long as the budget waits.
func Call[T any](ctx context.Context, b *Budget, call func() (T, error)) (T, error) {
	for {
		result, err := call()
		if err == nil || !b.Wait(ctx, message.FaultOf(err)) {
			return result, err
		}
	}
}
