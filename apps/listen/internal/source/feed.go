package source

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/apps/listen/internal/journal"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// feeds is the source that gets events by push, or by poll from a server that has no push.
type feeds []*feed

// feed follows one event.
type feed struct {
	Config
	at       journal.Place
	started  func()
	fellBack bool // the server has refused client.Earliest, which is yet to be logged
}

func openFeeds(c Config, stored []journal.Place) (Source, error) {
	arguments, err := protocol.Canonical([]byte(c.Arguments))
	if err != nil {
		return nil, err
	}
	for _, p := range stored {
		if !slices.Contains(c.Events, p.Name) || p.Arguments != string(arguments) {
			return nil, feedInTheWay(p)
		}
	}
	var all feeds
	for _, name := range c.Events {
		at := journal.Place{Name: name, Arguments: string(arguments)}
		if i := slices.IndexFunc(stored, func(p journal.Place) bool { return p.Name == name }); i >= 0 {
			if at = stored[i]; at.Cursor == "" {
				log.Printf("gap: events may have been skipped: %v", client.ErrNoCursor)
			}
		} else if !c.CatchUp.IsZero() {
			at.Cursor = client.Earliest
		}
		all = append(all, &feed{Config: c, at: at})
	}
	return all, nil
}

func feedInTheWay(p journal.Place) error {
	return misconfigured{fmt.Errorf("--db holds a subscription to %s with the arguments %s and no callback; "+
		"give the same --event and --arguments again without --listen, "+otherWays, p.Name, p.Arguments)}
}

func (feeds) Receive(context.Context) error { return nil }

// Subscribe stores events and cursors.
func (all feeds) Subscribe(ctx context.Context, server *mcpclient.Client) error {
	all, err := all.offered(ctx, server)
	if err != nil {
		return err
	}
	var started atomic.Int64
	tasks, ctx := errgroup.WithContext(ctx)
	for _, f := range all {
		f.started = sync.OnceFunc(func() {
			if started.Add(1) == int64(len(all)) && f.Following != nil {
				f.Following()
			}
		})
		tasks.Go(func() error {
			err := f.follow(ctx, server)
			if f.catchingUp() && refusal(err) {
				f.at.Cursor, f.fellBack = "", true
				err = f.follow(ctx, server)
			}
			if errors.As(err, new(*client.TerminatedError)) {
				return fmt.Errorf("terminated: %w", err)
			}
			return err
		})
	}
	return tasks.Wait()
}

// offered returns the feeds to follow. One that is left out keeps its place, and goes on from there at a later start.
func (all feeds) offered(ctx context.Context, server *mcpclient.Client) (feeds, error) {
	c := all[0].Config
	if !c.IfOffered {
		return all, nil
	}
	catalog, err := persist(ctx, "list the events", server.Events)
	if err != nil {
		return nil, err
	}
	offered := slices.DeleteFunc(slices.Clone(all), func(f *feed) bool {
		return !slices.ContainsFunc(catalog, func(d protocol.Definition) bool { return d.Name == f.at.Name })
	})
	if len(offered) == 0 {
		return nil, misconfigured{fmt.Errorf("the server offers none of the events %s; "+
			"on Earshot's, check MCP_EVENTS_CATALOG and MCP_EVENTS_GUILD_ID", strings.Join(c.Events, ", "))}
	}
	return offered, nil
}

// catchingUp reports whether the server has yet to say where the catching up begins.
func (f *feed) catchingUp() bool { return f.at.Cursor == client.Earliest }

func (f *feed) follow(ctx context.Context, server *mcpclient.Client) error {
	request := client.Feed{Name: f.at.Name, Arguments: []byte(f.at.Arguments), Cursor: f.at.Cursor}
	if f.catchingUp() {
		request.MaxAge = f.catchUpAge()
	}
	for update, err := range server.Follow(ctx, request) {
		if err == nil {
			err = f.handle(update)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// handle tells of a gap before its cursor is stored, and of the start after, so that a kill hides no loss.
func (f *feed) handle(update client.Update) error {
	switch {
	case update.Kind == client.Interrupted:
		log.Printf("cannot get events yet, trying again: %v", update.Err)
		return nil
	case update.Kind == client.Skipped && update.Err != nil:
		log.Printf("gap: events may have been skipped: %v", update.Err)
	case update.Kind == client.Skipped && !f.catchingUp(): // what is older than we asked for is no loss
		log.Print("gap: the server has skipped events")
	}
	if err := f.store(update); err != nil {
		return fmt.Errorf("store the feed: %w", err)
	}
	if update.Kind == client.Started {
		if f.fellBack {
			f.fellBack = false
			logNoCatchUp(f.at.Name)
		}
		log.Printf("subscribed to %s by %s", f.at.Name, update.Mode)
		f.started()
	}
	return nil
}

// store never keeps client.Earliest, from which the next start would replay the server's whole log.
func (f *feed) store(update client.Update) error {
	switch f.at.Cursor = update.Cursor; {
	case !f.catchingUp():
		return f.Journal.Advance(f.at, update)
	case update.Kind == client.Received:
		return f.Journal.Add(update.Event)
	}
	return nil
}
