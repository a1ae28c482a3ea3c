package feed

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// stallPeriod is how often a stalled stream's grant is checked.
const stallPeriod = 2 * time.Second

// StallWatch is for a transport of streams. A stream that is blocked in a write cannot learn that its
// grant has ended, so the watch asks on its behalf, by a poll that reads no event.
type StallWatch struct {
	Feeds    protocol.Feeds
	Caller   protocol.Caller
	Position protocol.Position
	Clock    clock.Clock // nil is the system's
	// Cut must make the blocked write fail. It is called at most once, from another goroutine.
	Cut func()

	edges atomic.Int64 // counts the starts and ends of writes, so it is odd during one
}

// Start watches until stop is called. A caller without a grant needs no watch, and gets none.
func (w *StallWatch) Start(ctx context.Context) (stop func()) {
	if w.Caller.Grant == "" {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { w.watch(ctx) })
	return func() {
		cancel()
		watching.Wait()
	}
}

// During runs one write of the stream.
func (w *StallWatch) During(write func() error) error {
	w.edges.Add(1)
	defer w.edges.Add(1)
	return write()
}

func (w *StallWatch) watch(ctx context.Context) {
	probe := protocol.PollParams{Position: protocol.Position{Name: w.Position.Name, Arguments: w.Position.Arguments}}
	for {
		before := w.edges.Load()
		if clock.Sleep(ctx, need.Clock(w.Clock), stallPeriod) != nil {
			return
		}
		if before%2 == 0 || w.edges.Load() != before {
			continue
		}
		if _, err := w.Feeds.Poll(ctx, w.Caller, probe); errors.Is(err, protocol.Forbidden) {
			w.Cut()
			return
		}
	}
}
