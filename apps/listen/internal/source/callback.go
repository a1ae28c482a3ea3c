package source

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/core/client"
)

// maxConnections bounds what the callback's port can take, since anybody may dial it.
const maxConnections = 1024

// Receive serves the callback until ctx ends or the server terminates the subscription.
func (w *webhooks) Receive(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	const timeout = 25 * time.Second // for a request, its answer and an idle connection
	web := &http.Server{ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 64 << 10, Handler: webhook.NewHandler(client.Receiver{
		Store:   w.Store,
		OnEvent: func(_ context.Context, _ client.Subscription, e client.Event) error { return w.Journal.Add(e) },
		OnGap: func(context.Context, client.Subscription, client.Gap) error {
			log.Print("gap: the server has skipped events")
			return nil
		},
		OnTerminated: func(_ context.Context, _ client.Subscription, t client.Termination) error {
			end(fmt.Errorf("terminated: the server has ended the subscription: %q", t.Cause.Message))
			return nil
		},
		OnError: func(err error) { log.Printf("webhook not accepted: %v", err) },
	})}
	web.ConnState = limitConnections()
	go func() { end(web.Serve(w.listener)) }()
	<-ctx.Done()

	grace, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	_ = web.Shutdown(grace) // what is cut short was not acknowledged, and comes again
	return context.Cause(ctx)
}

// limitConnections returns an http.Server's ConnState, which closes each connection past maxConnections.
// A webhook that is turned away comes again.
func limitConnections() func(net.Conn, http.ConnState) {
	var open atomic.Int32
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			open.Add(-1)
		} else if state == http.StateNew && open.Add(1) > maxConnections {
			_ = conn.Close()
		}
	}
}

func (w *webhooks) ownURL() string {
	address := *w.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
