//go:build unix

package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/report"
)

const probeTimeout = 2 * time.Second

// intake is how the gateway is doing. It outlives each term of the lease.
type intake struct {
	mu      sync.Mutex
	gateway report.Gateway
}

func (in *intake) move(to report.Link, reason string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.gateway = in.gateway.Moved(to, reason, time.Now())
}

func (in *intake) read() report.Gateway {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.gateway
}

func (w *worker) live() report.Worker {
	live := w.self
	live.Gateway, live.Refusals, live.Streams = w.intake.read(), w.inbox.Refusals(), w.feeds.Readers()
	return live
}

func (w *worker) health(ctx context.Context) report.Health {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	store := report.OK
	if _, err := w.store.Bounds(ctx); err != nil {
		store = report.Unavailable
	}
	return report.HealthOf(store, w.intake.read().State)
}
