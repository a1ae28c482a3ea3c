package program

import (
	"net"
	"net/http"
	"slices"
	"sync"
)

// maxConnections is for each listener. It leaves the worker's socket room for the streams of three servers.
const maxConnections = 1024

// connections keeps a server within maxConnections. A newcomer takes the place of the connection that
// has gone longest without a request, so that silent ones lock nobody out.
type connections struct {
	mu      sync.Mutex
	open    map[net.Conn]struct{}
	waiting []net.Conn // for the headers of a request; the oldest first
}

// track is an http.Server's ConnState.
func (c *connections) track(conn net.Conn, state http.ConnState) {
	if surplus := c.note(conn, state); surplus != nil {
		_ = surplus.Close()
	}
}

// note returns the connection that has to go, if any. That is the newcomer if all others are busy.
func (c *connections) note(conn net.Conn, state http.ConnState) (surplus net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.waiting, conn); i >= 0 {
		c.waiting = slices.Delete(c.waiting, i, i+1)
	}
	switch _, open := c.open[conn]; {
	case state == http.StateNew, state == http.StateIdle && open:
		c.open[conn] = struct{}{}
		c.waiting = append(c.waiting, conn)
	case state == http.StateClosed, state == http.StateHijacked:
		delete(c.open, conn)
	}
	if len(c.open) > maxConnections {
		surplus = c.waiting[0]
		c.waiting = slices.Delete(c.waiting, 0, 1)
		delete(c.open, surplus)
	}
	return surplus
}
