// Package admin is both ends of admin.sock, by which commands reach the running worker. It is apart from
// the server's socket, and only the worker's own user can open it.
package admin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"github.com/earshot-mcp/earshot/core/report"
)

// callTimeout outlasts the worker's probe of its store.
const callTimeout = 4 * time.Second

const (
	routeLive   = "/admin/live"
	routeHealth = "/admin/health"
	routeWake   = "/admin/wake"
)

// ErrStopped says that nothing listens on admin.sock.
var ErrStopped = errors.New("no worker is running")

// Live is what only a running worker knows.
type Live = report.Worker

// Worker is what the socket serves.
type Worker interface {
	Live() Live
	Health(context.Context) report.Health
	Wake()
}

// Path returns where the socket of a state folder lies.
func Path(stateDir string) string { return filepath.Join(stateDir, "admin.sock") }

// Handler returns the worker's end.
func Handler(worker Worker) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+routeLive, func(w http.ResponseWriter, _ *http.Request) { answer(w, worker.Live()) })
	mux.HandleFunc("POST "+routeHealth, func(w http.ResponseWriter, r *http.Request) { answer(w, worker.Health(r.Context())) })
	mux.HandleFunc("POST "+routeWake, func(w http.ResponseWriter, _ *http.Request) {
		worker.Wake()
		answer(w, struct{}{})
	})
	return mux
}

func answer[B any](w http.ResponseWriter, body B) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has left
}

// Ask returns what the worker knows, or ErrStopped. Any other error means that one may well be running.
func Ask(ctx context.Context, stateDir string) (Live, error) {
	return call[Live](ctx, stateDir, routeLive)
}

// Check has the worker probe its store, and returns its health or ErrStopped.
func Check(ctx context.Context, stateDir string) (report.Health, error) {
	return call[report.Health](ctx, stateDir, routeHealth)
}

// Cause returns the error with which the worker's store fails, as the end of a sentence, or nothing.
func Cause(ctx context.Context, stateDir string) string {
	if live, err := Ask(ctx, stateDir); err == nil && live.Trouble.Cause != "" {
		return " (" + live.Trouble.Cause + ")"
	}
	return ""
}

// Wake makes the worker, if one runs, read subscriptions, grants and the ledger again.
func Wake(ctx context.Context, stateDir string) error {
	if _, err := call[struct{}](ctx, stateDir, routeWake); !errors.Is(err, ErrStopped) {
		return err
	}
	return nil
}

func call[R any](ctx context.Context, stateDir, route string) (result R, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	transport := &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", Path(stateDir))
	}}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://worker"+route, nil)
	if err != nil {
		return result, err
	}
	response, err := transport.RoundTrip(request)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return result, fmt.Errorf("%w in %s", ErrStopped, stateDir)
	case errors.Is(err, fs.ErrPermission):
		return result, fmt.Errorf("this user may not open %s; run the command as the worker's user", Path(stateDir))
	case err != nil:
		return result, fmt.Errorf("the worker in %s does not answer; if that lasts, restart it: %w", stateDir, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || json.NewDecoder(response.Body).Decode(&result) != nil {
		return result, fmt.Errorf("the answer of the worker in %s cannot be read; use the same version for commands and worker", stateDir)
	}
	return result, nil
}
