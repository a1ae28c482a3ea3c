package worker

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/report"
)

const probeTimeout = 2 * time.Second

// link is how the gateway is doing. It outlives each term of the lease.
type link struct {
	mu      sync.Mutex
	gateway report.Gateway
}

func (w *Worker) move(to report.Link, reason string) {
	w.link.mu.Lock()
	defer w.link.mu.Unlock()
	w.link.gateway = w.link.gateway.Moved(to, reason, w.config.Clock.Now())
}

func (w *Worker) gateway() report.Gateway {
	w.link.mu.Lock()
	defer w.link.mu.Unlock()
	return w.link.gateway
}

// Report returns what only the running worker knows.
func (w *Worker) Report() report.Worker {
	return report.Worker{
		Run: w.config.Name, Version: w.config.Version, Host: w.config.Host, Started: w.started,
		Gateway: w.gateway(), Refusals: w.inbox.Refusals(), Streams: w.feeds.Readers(), Unsaved: w.tracker.Unsaved(),
		Trouble: w.troubles.worst(), Features: w.config.Scope.Features,
	}
}

// Health judges the worker by whether its store answers, and by whether its own work on the store succeeds.
func (w *Worker) Health(ctx context.Context) report.Health {
	ctx, cancel := clock.WithTimeout(ctx, w.config.Clock, probeTimeout)
	defer cancel()
	_, err := w.config.Store.Bounds(ctx)
	store := report.ConditionOf(err)
	if err == nil {
		w.troubles.recheck(ctx)
		store = cmp.Or(w.troubles.worst().Condition, report.OK)
	}
	return report.HealthOf(store, w.gateway().State)
}
