//go:build unix

package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/report"
)

// monitor answers for the worker from the start, since that may wait long for Discord or the database.
type monitor struct {
	started time.Time
	worker  atomic.Pointer[worker]
}

// Live implements admin.Worker.
func (m *monitor) Live() admin.Live {
	live := admin.Live{Version: program.Version(), Started: m.started, Gateway: report.Gateway{State: report.Down, Since: m.started}}
	if w := m.worker.Load(); w != nil {
		live.Run, live.Refusals, live.Streams = w.run, w.inbox.Refusals(), w.feeds.Readers()
		live.Gateway, live.LastBackfill = w.intake.read()
	}
	return live
}

// Health implements admin.Worker.
func (m *monitor) Health(ctx context.Context) report.Health {
	if w := m.worker.Load(); w != nil {
		return w.health(ctx)
	}
	return report.HealthOf(report.Starting, report.Down)
}

// Wake implements admin.Worker.
func (m *monitor) Wake() {
	if w := m.worker.Load(); w != nil {
		w.changed()
	}
}

func (m *monitor) serveHealth(w http.ResponseWriter, r *http.Request) {
	h := m.Health(r.Context())
	w.Header().Set("Content-Type", "application/json")
	if !h.Healthy {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(h) // it fails only if the caller has left
}

// start serves admin.sock, and the metrics address if there is one, until stop is called.
func (m *monitor) start(c config.Config, dir *statedir.Dir, logger *slog.Logger) (stop func(), err error) {
	private, err := dir.Listen(admin.Path(c.StateDir), config.NoGroup)
	if err != nil {
		return nil, program.Lasting(err)
	}
	stopAdmin := serveAside(private, admin.Handler(m), logger)
	if c.MetricsAddr == "" {
		return stopAdmin, nil
	}
	public, err := net.Listen("tcp", c.MetricsAddr)
	if err != nil {
		stopAdmin()
		return nil, fmt.Errorf("MCP_EVENTS_METRICS_ADDR: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", m.serveHealth)
	logger.Info("monitoring ready", "url", "http://"+public.Addr().String())
	stopMetrics := serveAside(public, mux, logger)
	return func() {
		stopMetrics()
		stopAdmin()
	}, nil
}

// serveAside serves in the background. Its stop waits for no caller, and has removed a socket's file
// when it returns, so that it cannot remove that of the next worker.
func serveAside(listener net.Listener, handler http.Handler, logger *slog.Logger) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		if err := program.Serve(ctx, listener, handler, logger); err != nil && !errors.Is(err, net.ErrClosed) {
			logger.Error("monitoring failed", "error", err)
		}
	}()
	return func() {
		_ = listener.Close()
		cancel()
	}
}
