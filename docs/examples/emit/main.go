// Command emit serves a durable event of its own, comment.created {repo}, beside a tool that causes it.
package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

type comment struct {
	Repo string `json:"repo"`
	Text string `json:"text"`
}

func repoOf(object json.RawMessage) string {
	c, _ := protocol.Decode[comment](object) // anything else has no repo
	return c.Repo
}

var created = event.Type{
	Definition: protocol.Definition{
		Name: "comment.created", Description: "Somebody has commented in the repository.",
		InputSchema:   []byte(`{"type":"object","properties":{"repo":{"type":"string"}},"required":["repo"]}`),
		PayloadSchema: []byte(`{"type":"object","properties":{"repo":{"type":"string"},"text":{"type":"string"}}}`),
	},
	Authorize: func(_ string, arguments json.RawMessage) (json.RawMessage, error) {
		if repoOf(arguments) == "" {
			return nil, protocol.InvalidParams.Errorf(`the arguments must name a repository, as in {"repo":"acme/site"}`)
		}
		return arguments, nil
	},
	Match: func(arguments json.RawMessage, e event.Event) bool { return repoOf(arguments) == repoOf(e.Data) },
}

func main() {
	address := flag.String("listen", "127.0.0.1:3001", "where to serve MCP; nobody is authenticated, so keep to loopback")
	path := flag.String("db", "emit.sqlite", "the file for events and subscriptions")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx, *address, *path); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, address, path string) error {
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	comments, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	if err != nil {
		return err
	}
	events := subscription.NewService(subscription.Config{
		Log: comments, Catalog: event.Catalog{created}, Store: store, Clock: clock.System{}, Random: rand.Reader,
		Poster: webhook.NewSender(webhook.SenderOptions{AllowLoopback: true}), AllowLoopback: true,
	})
	feeds := feed.Relay(feed.NewService(feed.Config{Log: comments, Catalog: event.Catalog{created}, Clock: clock.System{}}), clock.System{})

	server := mcp.NewServer(&mcp.Implementation{Name: "emit", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "add_comment", Description: "Comment in a repository."},
		func(ctx context.Context, _ *mcp.CallToolRequest, c comment) (*mcp.CallToolResult, comment, error) {
			data, _ := protocol.Encode(c) // two strings
			return nil, c, comments.Append(ctx, event.Event{ID: rand.Text(), Name: created.Name, Data: data})
		})
	listener, err := net.Listen("tcp", address)
	if err = errors.Join(err, mcpevents.Attach(server, mcpevents.Config{Events: events, Feeds: feeds})); err != nil {
		return err
	}
	const timeout = 25 * time.Second // for a request, its answer and an idle connection; a stream outlasts it
	web := &http.Server{Handler: mcphttp.Handler(server, mcphttp.Config{}), ReadTimeout: timeout, WriteTimeout: timeout}
	defer web.Close()
	go func() { log.Print(web.Serve(listener)) }()
	log.Printf("server ready url=http://%s/mcp", listener.Addr())
	return events.Deliver(ctx)
}
