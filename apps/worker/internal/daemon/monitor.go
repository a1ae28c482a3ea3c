//go:build unix

package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/apps/worker/internal/config"
	"github.com/earshot-mcp/earshot/apps/worker/internal/metrics"
	"github.com/earshot-mcp/earshot/apps/worker/internal/statedir"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/worker"
)

// monitor answers for the worker from the start, since that may wait long for Discord or the database.
type monitor struct {
	self    report.Worker
	metrics *metrics.Metrics
	worker  atomic.Pointer[worker.Worker]
	trouble atomic.Pointer[report.Trouble] // what holds up the start, if the store has told
}

func newMonitor(c config.Config) *monitor {
	host, _ := os.Hostname() // it only tells workers apart
	now := time.Now()
	return &monitor{metrics: metrics.New(), self: report.Worker{
		Version: program.Version(), Host: host, Features: c.Scope.Features,
		Started: now, Gateway: report.Gateway{State: report.Down, Since: now},
	}}
}

func (m *monitor) watch(w *worker.Worker, c config.Config, store worker.Store) {
	m.worker.Store(w)
	m.metrics.Watch(metrics.State{Live: w.Report, Scope: c.Scope, Capacity: c.MaxRecords, Store: store})
}

// Live implements admin.Worker.
func (m *monitor) Live() admin.Live {
	if w := m.worker.Load(); w != nil {
		return w.Report()
	}
	live := m.self
	if trouble := m.trouble.Load(); trouble != nil {
		live.Trouble = *trouble
	}
	return live
}

// Health implements admin.Worker.
func (m *monitor) Health(ctx context.Context) report.Health {
	if w := m.worker.Load(); w != nil {
		return w.Health(ctx)
	}
	return report.HealthOf(cmp.Or(m.Live().Trouble.Condition, report.Starting), report.Down)
}

// Wake implements admin.Worker.
func (m *monitor) Wake() {
	if w := m.worker.Load(); w != nil {
		w.Wake()
	}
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
	mux.Handle("GET /healthz", program.Healthz(m.Health))
	mux.Handle("GET /metrics", m.metrics.Handler())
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
