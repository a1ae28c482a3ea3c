package program

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// peerTimeout is how long a peer may take to send a request, to read an answer, or to ask again.
	peerTimeout   = 25 * time.Second
	headerTimeout = 10 * time.Second
	stopGrace     = 5 * time.Second
)

// Address joins --host and --port.
func Address(host string, port uint16) string {
	return net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(int(port)))
}

// Listen listens where --host and --port say.
func Listen(host string, port uint16) (net.Listener, error) {
	listener, err := net.Listen("tcp", Address(host, port))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another --host or --port", err)
	}
	return listener, nil
}

// Serve serves HTTP until ctx ends, and then gives requests in progress a moment to finish. It bounds
// the connections and the time that a peer may take, but not the time that the handler takes.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler:           timeWrites(handler),
		ConnState:         (&connections{open: map[net.Conn]struct{}{}}).track,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       peerTimeout, // net/http lifts it once the body is read
		WriteTimeout:      peerTimeout, // for what net/http writes by itself
		IdleTimeout:       peerTimeout,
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
