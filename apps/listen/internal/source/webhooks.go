package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

// firstKey is the key of a file's first subscription. That of a further one is keyPrefix and its event's name.
const firstKey, keyPrefix = "listen", "listen."

// webhooks is the source that gets events by webhook subscriptions, which share one callback.
type webhooks struct {
	Config
	listener net.Listener
	stored   []client.Subscription // as they were at the start
}

// storedSubscriptions returns the webhook subscriptions in the file.
func storedSubscriptions(ctx context.Context, store client.Store) (stored []client.Subscription, err error) {
	records, err := store.List(ctx)
	for _, record := range records {
		switch {
		case foreign(record):
		case record.ID == "" && !record.Renewing: // the server refused it, so it binds us to nothing
			err = errors.Join(err, store.Delete(ctx, record.Key))
		default:
			stored = append(stored, record.Subscription)
		}
	}
	return stored, err
}

// openWebhooks takes the port, so that the server's challenge finds it open.
func openWebhooks(c Config, stored []client.Subscription) (Source, error) {
	for _, s := range stored {
		if !slices.Contains(c.Events, s.Name) {
			return nil, webhookInTheWay(s)
		}
	}
	// The callback is part of a subscription's identity, so port 0 is chosen only once.
	address := c.Listen
	if host, port, _ := net.SplitHostPort(address); port == "0" && c.Callback == "" && len(stored) > 0 {
		if earlier, err := url.Parse(stored[0].URL); err == nil && earlier.Port() != "" {
			address = net.JoinHostPort(host, earlier.Port())
		}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w", err)
	}
	return &webhooks{Config: c, listener: listener, stored: stored}, nil
}

func webhookInTheWay(s client.Subscription) error {
	callback, _ := url.Parse(s.URL) // it has been checked before
	return fmt.Errorf("--db holds a subscription to %s with the arguments %s and a callback at %s; "+
		"give the same --event, --arguments, --listen and --callback again, "+otherWays, s.Name, s.Arguments, callback.Host)
}

// Subscribe makes or resumes the subscriptions, and renews them.
func (w *webhooks) Subscribe(ctx context.Context, server *mcpclient.Client) error {
	for _, s := range w.wanted() {
		switch err := w.subscribe(ctx, server, s); {
		case errors.Is(err, client.ErrKeyInUse):
			return webhookInTheWay(s)
		case err != nil:
			return err
		}
	}
	return server.Renew(ctx, client.RenewOptions{
		OnTruncated: logTruncated,
		OnError: func(_ client.Subscription, err error) {
			log.Printf("cannot renew yet, trying again: %v", w.Explain(err))
		},
	})
}

// wanted puts the stored subscriptions first, so that flags which do not fit them add nothing to the file.
func (w *webhooks) wanted() []client.Subscription {
	all := slices.Clone(w.stored)
	for _, name := range w.Events {
		if slices.ContainsFunc(all, func(s client.Subscription) bool { return s.Name == name }) {
			continue
		}
		added := client.Subscription{Key: keyPrefix + name, Name: name}
		if len(all) == 0 {
			added.Key = firstKey
		}
		if !w.CatchUp.IsZero() {
			added.Cursor = client.Earliest
		}
		all = append(all, added)
	}
	return all
}

func (w *webhooks) subscribe(ctx context.Context, server *mcpclient.Client, wanted client.Subscription) error {
	catchingUp := wanted.Cursor == client.Earliest
	request := func(ctx context.Context) (client.Subscription, error) {
		r := client.Request{
			Key: wanted.Key, Name: wanted.Name, Arguments: []byte(w.Arguments), URL: cmp.Or(w.Callback, w.ownURL()),
		}
		if catchingUp {
			r.Cursor, r.MaxAge = client.Earliest, w.catchUpAge()
		}
		return server.Subscribe(ctx, r)
	}
	s, err := persist(ctx, "subscribe", request)
	if catchingUp && (err == nil || refusal(err)) {
		if err := w.endCatchUp(ctx, wanted.Key); err != nil {
			return err
		}
		s.Truncated = false // what is older than we asked for is no loss
		if err != nil {
			catchingUp = false
			if s, err = persist(ctx, "subscribe", request); err == nil {
				logNoCatchUp(s.Name)
			}
		}
	}
	if err != nil {
		return err
	}
	log.Printf("subscribed to %s as %q", s.Name, s.ID)
	if s.Truncated {
		logTruncated(s)
	}
	return nil
}

// endCatchUp takes the terms of the first request out of the record. A renewal that kept its age limit would skip
// the events that have waited through an outage.
func (w *webhooks) endCatchUp(ctx context.Context, key string) error {
	_, err := w.Store.Update(ctx, key, func(r *client.Record) error {
		r.MaxAge, r.Truncated = nil, false
		if r.Cursor == client.Earliest {
			r.Cursor = ""
		}
		return nil
	})
	if errors.Is(err, client.ErrNotFound) { // the request failed before anything was stored
		return nil
	}
	return err
}

func logTruncated(client.Subscription) { log.Print("truncated: the server may have skipped events") }

func unsubscribeWebhooks(ctx context.Context, c Config) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	records, err := c.Store.List(ctx)
	if err != nil {
		return err
	}
	if records = slices.DeleteFunc(records, foreign); len(records) == 0 {
		return errors.New("--db holds no subscription")
	}
	server, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer server.Close()
	for _, record := range records {
		if err := server.Unsubscribe(ctx, record.Key); err != nil {
			return err
		}
	}
	return nil
}

// foreign reports whether another program has put the record into the file.
func foreign(r client.Record) bool { return r.Key != firstKey && !strings.HasPrefix(r.Key, keyPrefix) }
