package wake

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
)

// Await returns when d has passed, early is closed, or ctx ends.
func Await(ctx context.Context, c clock.Clock, d time.Duration, early <-chan struct{}) {
	passed, stop := clock.After(c, d)
	defer stop()
	select {
	case <-passed:
	case <-early:
	case <-ctx.Done():
	}
}

// Take takes a turn, which is a channel with room for one, or returns the error of ctx. A turn that
// is free is taken even if ctx has ended, so that the result never depends on chance.
func Take(ctx context.Context, turn chan<- struct{}) error {
	select {
	case turn <- struct{}{}:
		return nil
	default:
	}
	select {
	case turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
