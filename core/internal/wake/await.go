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
