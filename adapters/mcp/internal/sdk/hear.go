package sdk

import (
	"context"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// Hear hands a session's notifications of one custom method to handle; the SDK would drop them for lack of an id.
// No input is read while handle runs. It does nothing unless ctx comes from a session of [ConnectLines].
func Hear(ctx context.Context, method string, handle func(params json.RawMessage)) {
	if c, ok := ctx.Value(outletKey{}).(*connection); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hearers[method] = handle
	}
}

// heard reports whether a handler of [Hear] took the notification.
func (c *connection) heard(notification *jsonrpc.Request) bool {
	c.mu.Lock()
	handle := c.hearers[notification.Method]
	c.mu.Unlock()
	if handle != nil {
		handle(notification.Params)
	}
	return handle != nil
}

// Go runs work in a goroutine that the end of the session waits for, so that it can clean up before the program
// exits. It does nothing once the session has ended, or unless ctx comes from a session of [ConnectLines].
func Go(ctx context.Context, work func()) {
	if c, ok := ctx.Value(outletKey{}).(*connection); ok {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.life.Err() == nil {
			c.working.Go(work)
		}
	}
}
