package lease

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
)

// holding is a term as its holder sees it.
type holding struct {
	term  Term
	clock clock.Clock
	until atomic.Pointer[time.Time] // never later than the store has it
}

type holdingKey struct{}

// WithTerm returns a context whose writes are fenced by the term. [Member.Run] makes its own.
func WithTerm(ctx context.Context, term Term) context.Context {
	return context.WithValue(ctx, holdingKey{}, &holding{term: term})
}

// TermOf returns the term under which a context works, or zero.
func TermOf(ctx context.Context) Term {
	if h, ok := ctx.Value(holdingKey{}).(*holding); ok {
		return h.term
	}
	return 0
}

// over asks the wall clock too, because the monotonic one stands still while a machine sleeps.
func (h *holding) over() bool {
	until := h.until.Load()
	return until != nil && (!h.clock.Now().Before(*until) || !h.clock.Now().Before(until.Round(0)))
}

// Guard returns a Poster that starts no request under a term that has run out. A frozen holder's
// senders wake at the same moment as the timer that is to stop them.
func Guard(next callback.Poster) callback.Poster { return guard{next} }

type guard struct{ next callback.Poster }

func (g guard) Post(ctx context.Context, request callback.Request) callback.Outcome {
	if h, ok := ctx.Value(holdingKey{}).(*holding); ok && h.over() {
		return callback.Outcome{Fault: callback.Unreachable}
	}
	return g.next.Post(ctx, request)
}
