package program

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	readTimeout = 30 * time.Second
	stopGrace   = 5 * time.Second
)

// Serve serves HTTP until ctx ends, and then gives requests in progress a moment to finish.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: readTimeout,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	_ = server.Shutdown(ctx) // what is left after the grace is cut off by Close
	return nil
}
