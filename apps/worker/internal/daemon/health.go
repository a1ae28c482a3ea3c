//go:build unix

package daemon

import (
	"context"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/report"
)

const probeTimeout = 2 * time.Second

// intake is how the gateway and backfill are doing. It outlives each term of the lease.
type intake struct {
	mu       sync.Mutex
	gateway  report.Gateway
	history  *backfill.Service
	lastPass time.Time
}

func (in *intake) move(to report.Link, reason string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.gateway = in.gateway.Moved(to, reason, time.Now())
}

func (in *intake) follow(history *backfill.Service) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notePass()
	in.history = history
}

func (in *intake) read() (gateway report.Gateway, lastPass time.Time) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.notePass()
	return in.gateway, in.lastPass
}

func (in *intake) notePass() {
	if in.history != nil && in.history.Completed().After(in.lastPass) {
		in.lastPass = in.history.Completed()
	}
}

func (w *worker) health(ctx context.Context) report.Health {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	store := report.OK
	if _, err := w.store.Bounds(ctx); err != nil {
		store = report.Unavailable
	}
	gateway, _ := w.intake.read()
	return report.HealthOf(store, gateway.State)
}
