//go:build unix

package setup

import (
	"context"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/message"
)

const (
	maxTries    = 4
	leastWait   = 250 * time.Millisecond
	longestWait = time.Minute
)

// patiently waits out a rate limit, which an impatient user soon meets, and a passing block. Any other
// fault is told at once, since a person is waiting.
func patiently[T any](ctx context.Context, call func(context.Context) (T, error)) (T, error) {
	for try := 1; ; try++ {
		answer, err := call(ctx)
		if err == nil || try == maxTries {
			return answer, err
		}
		fault := message.FaultOf(err)
		passing := fault.Kind == message.RateLimited || fault.Kind == message.Unreached && fault.Status != 0
		if !passing || fault.Wait > longestWait {
			return answer, err
		}
		if err := clock.Sleep(ctx, clock.System{}, max(fault.Wait, leastWait)); err != nil {
			return answer, err
		}
	}
}
