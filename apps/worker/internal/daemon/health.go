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
)

const probeTimeout = 2 * time.Second

// The states of the gateway.
const (
	gatewayUp      = "up"
	gatewayDown    = "down"
	gatewayStandby = "standby" // another worker has the lease
)

// health is the body of /healthz.
type health struct {
	Healthy bool   `json:"healthy"`
	Store   string `json:"store"`
	Gateway string `json:"gateway"`
}

func (w *worker) health(ctx context.Context) health {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	h := health{Store: "ok", Gateway: w.gateway.Load().(string)}
	if _, err := w.store.Bounds(ctx); err != nil {
		h.Store = "unavailable"
	}
	h.Healthy = h.Store == "ok" && h.Gateway != gatewayDown
	return h
}

// monitor serves /healthz from the start, and says "starting" until there is a worker.
type monitor struct{ worker atomic.Pointer[worker] }

func (m *monitor) serveHealth(w http.ResponseWriter, r *http.Request) {
	h := health{Store: "starting", Gateway: gatewayDown}
	if worker := m.worker.Load(); worker != nil {
		h = worker.health(r.Context())
	}
	w.Header().Set("Content-Type", "application/json")
	if !h.Healthy {
		w.WriteHeader(http.StatusServiceUnavailable)
	}
	_ = json.NewEncoder(w).Encode(h) // it fails only if the caller has left
}

// start serves on an address, unless that is empty, until stop is called.
func (m *monitor) start(address string, logger *slog.Logger) (stop func(), err error) {
	if address == "" {
		return func() {}, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("MCP_EVENTS_METRICS_ADDR: %w", err)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", m.serveHealth)
	logger.Info("monitoring ready", "url", "http://"+listener.Addr().String())
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		if err := program.Serve(ctx, listener, mux, logger); err != nil && !errors.Is(err, net.ErrClosed) {
			logger.Error("monitoring failed", "error", err)
		}
	}()
	return cancel, nil
}
