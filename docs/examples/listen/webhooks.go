//go:build unix

package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/core/client"
)

// key is the same at each start, which is what makes Subscribe go on with the stored subscription.
const key = "listen"

// maxConnections bounds what the callback's port can take, since anybody may dial it.
const maxConnections = 1024

// webhooks is the source that gets events by a webhook subscription.
type webhooks struct {
	options
	store    client.Store
	events   *journal
	listener net.Listener
	stored   client.Subscription // as it was at the start; zero if there was none
}

// storedSubscription returns the webhook subscription in the file, or a zero one.
func storedSubscription(ctx context.Context, store client.Store) (client.Subscription, error) {
	record, err := store.Get(ctx, key)
	switch {
	case errors.Is(err, client.ErrNotFound):
		return client.Subscription{}, nil
	case err == nil && record.ID == "" && !record.Renewing: // the server refused it, so it binds us to nothing
		return client.Subscription{}, store.Delete(ctx, key)
	}
	return record.Subscription, err
}

// openWebhooks takes the port, so that the server's challenge finds it open.
func openWebhooks(ctx context.Context, o options, store client.Store, events *journal) (*webhooks, error) {
	if followed, found, err := events.place(); found || err != nil {
		return nil, cmp.Or(err, followed.inTheWay())
	}
	stored, err := storedSubscription(ctx, store)
	if err != nil {
		return nil, err
	}
	// The callback is part of a subscription's identity, so port 0 is chosen only once.
	if host, port, _ := net.SplitHostPort(o.listen); port == "0" && o.callback == "" {
		if earlier, err := url.Parse(stored.URL); err == nil && earlier.Port() != "" {
			o.listen = net.JoinHostPort(host, earlier.Port())
		}
	}
	listener, err := net.Listen("tcp", o.listen)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return &webhooks{options: o, store: store, events: events, listener: listener, stored: stored}, nil
}

// receive serves the callback until ctx ends or the server terminates the subscription.
func (w *webhooks) receive(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	const timeout = 25 * time.Second // for a request, its answer and an idle connection
	web := &http.Server{ReadTimeout: timeout, WriteTimeout: timeout, MaxHeaderBytes: 64 << 10, Handler: webhook.NewHandler(client.Receiver{
		Store:   w.store,
		OnEvent: func(ctx context.Context, _ client.Subscription, e client.Event) error { return w.events.add(ctx, e) },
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

// subscribe makes or resumes the subscription, and renews it until ctx ends.
func (w *webhooks) subscribe(ctx context.Context, server *mcpclient.Client) error {
	request := client.Request{Key: key, Name: w.event, Arguments: []byte(w.arguments), URL: cmp.Or(w.callback, w.ownURL())}
	s, err := persist(ctx, "subscribe", func(ctx context.Context) (client.Subscription, error) { return server.Subscribe(ctx, request) })
	if errors.Is(err, client.ErrKeyInUse) {
		callback, _ := url.Parse(w.stored.URL) // it has been checked before
		return fmt.Errorf("--db holds a subscription to %s with the arguments %s and a callback at %s; "+
			"give the same --event, --arguments, --listen and --callback again, end it with --unsubscribe, or use another file",
			w.stored.Name, w.stored.Arguments, callback.Host)
	}
	if err != nil {
		return err
	}
	log.Printf("subscribed to %s as %q", s.Name, s.ID)
	truncated := func(client.Subscription) { log.Print("truncated: the server may have skipped events") }
	if s.Truncated {
		truncated(s)
	}
	return server.Renew(ctx, client.RenewOptions{
		OnTruncated: truncated,
		OnError: func(_ client.Subscription, err error) {
			log.Printf("cannot renew yet, trying again: %v", w.explain(err))
		},
	})
}

func (w *webhooks) ownURL() string {
	address := *w.listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}

func unsubscribeWebhooks(ctx context.Context, o options, store client.Store) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	server, err := o.connect(ctx, store)
	if err != nil {
		return err
	}
	defer server.Close()
	if err = server.Unsubscribe(ctx, key); errors.Is(err, client.ErrNotFound) {
		return errors.New("--db holds no subscription")
	}
	return err
}
