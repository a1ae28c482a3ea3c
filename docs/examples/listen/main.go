//go:build unix

// Command listen subscribes to an MCP event and prints each one as a line of JSON. With --exec it
// lets a shell command answer Discord messages.
//
// A source, either a feed or webhooks, stores events in the journal. Printing and answering each follow
// the journal at their own pace.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/client"
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("earshot-listen: ")
	o, err := parseOptions(os.Args[1:], os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		log.Printf("%v (--help lists the flags)", err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, o); err != nil && ctx.Err() == nil {
		log.Fatal(o.explain(err))
	}
}

func run(ctx context.Context, o options) error {
	store, err := sqlite.OpenClient(ctx, o.db)
	if err != nil {
		return err
	}
	defer store.Close()
	// A second copy would run the command again for the same message, or unsubscribe this one unnoticed.
	lock := flock.New(o.db + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return cmp.Or(err, errors.New("another earshot-listen is using --db; stop it first, or use another file"))
	}
	defer lock.Close()
	events, err := openJournal(ctx, o.db, o.exec != "")
	if err != nil {
		return err
	}
	defer events.db.Close()
	if o.unsubscribe {
		return unsubscribe(ctx, o, store, events)
	}

	tasks, ctx := errgroup.WithContext(ctx)
	var source interface {
		subscribe(context.Context, *mcpclient.Client) error
	}
	if o.listen == "" {
		if source, err = openFeed(ctx, o, store, events); err != nil {
			return err
		}
	} else {
		hooks, err := openWebhooks(ctx, o, store, events)
		if err != nil {
			return err
		}
		// Webhooks can arrive, and be printed, while the MCP server is still away.
		tasks.Go(func() error { return hooks.receive(ctx) })
		source = hooks
	}
	tasks.Go(func() error { return printEvents(ctx, events, os.Stdout) })
	server, err := persist(ctx, "connect", func(ctx context.Context) (*mcpclient.Client, error) { return o.connect(ctx, store) })
	if err != nil {
		tasks.Go(func() error { return err })
		return tasks.Wait()
	}
	defer server.Close()
	tasks.Go(func() error { return source.subscribe(ctx, server) })
	if o.exec != "" {
		tasks.Go(func() error { return events.follow(ctx, toAnswer, answerer{o, server, events}.answer) })
	}
	return tasks.Wait()
}

func unsubscribe(ctx context.Context, o options, store client.Store, events *journal) error {
	_, followed, err := events.place()
	if followed {
		err = events.forgetPlace() // the server keeps nothing of a feed
	} else if err == nil {
		err = unsubscribeWebhooks(ctx, o, store)
	}
	if err == nil {
		log.Print("the subscription has ended")
	}
	return err
}

func (o options) connect(ctx context.Context, store client.Store) (*mcpclient.Client, error) {
	return mcpclient.Connect(ctx, mcpclient.Config{URL: o.server, Token: o.token, Store: store, AllowLoopback: true})
}
