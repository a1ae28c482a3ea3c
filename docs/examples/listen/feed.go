//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// feed is the source that gets events by push, or by poll from a server that has no push.
type feed struct {
	events *journal
	from   place
}

func openFeed(ctx context.Context, o options, store client.Store, events *journal) (*feed, error) {
	hooked, err := storedSubscription(ctx, store)
	if err != nil {
		return nil, err
	}
	if hooked.Key != "" {
		return nil, errors.New("--db holds a webhook subscription; give its --listen again, end it with --unsubscribe, or use another file")
	}
	arguments, err := protocol.Canonical([]byte(o.arguments))
	if err != nil {
		return nil, err
	}
	stored, found, err := events.place()
	switch {
	case err != nil:
		return nil, err
	case found && (stored.name != o.event || stored.arguments != string(arguments)):
		return nil, stored.inTheWay()
	case found && stored.cursor == "":
		log.Printf("gap: events may have been skipped: %v", client.ErrNoCursor)
	}
	return &feed{events, place{name: o.event, arguments: string(arguments), cursor: stored.cursor}}, nil
}

func (p place) inTheWay() error {
	return fmt.Errorf("--db holds a subscription to %s with the arguments %s and no callback; "+
		"give the same --event and --arguments again without --listen, end it with --unsubscribe, or use another file", p.name, p.arguments)
}

// subscribe stores events and cursors until ctx ends or the server terminates the feed.
func (f *feed) subscribe(ctx context.Context, server *mcpclient.Client) error {
	at := f.from
	for update, err := range server.Follow(ctx, client.Feed{Name: at.name, Arguments: []byte(at.arguments), Cursor: at.cursor}) {
		if errors.As(err, new(*client.TerminatedError)) {
			return fmt.Errorf("terminated: %w", err)
		}
		if err != nil {
			return err
		}
		// A gap is told before its cursor is stored, and the start after, so that a kill hides no loss.
		switch {
		case update.Kind == client.Interrupted:
			log.Printf("cannot get events yet, trying again: %v", update.Err)
			continue
		case update.Kind == client.Skipped && update.Err != nil:
			log.Printf("gap: events may have been skipped: %v", update.Err)
		case update.Kind == client.Skipped:
			log.Print("gap: the server has skipped events")
		}
		at.cursor = update.Cursor
		if err := f.events.advance(at, update); err != nil {
			return fmt.Errorf("store the feed: %w", err)
		}
		if update.Kind == client.Started {
			log.Printf("subscribed to %s by %s", at.name, update.Mode)
		}
	}
	return nil
}
