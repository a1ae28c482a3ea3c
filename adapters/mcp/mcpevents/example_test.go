package mcpevents_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcpevents"
	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// noNetwork fails every webhook. A program uses webhook.NewSender, and runs the Deliver of its service.
type noNetwork struct{}

func (noNetwork) Post(context.Context, callback.Request) callback.Outcome {
	return callback.Outcome{Fault: callback.Unreachable}
}

// An MCP server offers the events of a log, and a client follows them.
func ExampleAttach() {
	ctx, store := context.Background(), memstore.New() // a program uses sqlite.Open
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)
	catalog := event.Catalog{{Definition: protocol.Definition{Name: "note.created"}}}

	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	check(mcpevents.Attach(server, mcpevents.Config{
		Events: subscription.NewService(subscription.Config{
			Log: notes, Catalog: catalog, Store: store, Poster: noNetwork{}, Clock: clock.System{}, Random: rand.Reader,
		}),
		Feeds: feed.NewService(feed.Config{Log: notes, Catalog: catalog, Clock: clock.System{}}),
	}))
	web := httptest.NewServer(mcphttp.Handler(server, mcphttp.Config{}))
	defer web.Close()

	c, err := mcpclient.Connect(ctx, mcpclient.Config{URL: web.URL + "/mcp"})
	check(err)
	defer c.Close()
	for update, err := range c.Follow(ctx, client.Feed{Name: "note.created"}) {
		check(err)
		switch update.Kind {
		case client.Started:
			check(notes.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: []byte(`{"text":"hello"}`)}))
		case client.Received:
			fmt.Println(update.Mode, update.Event.ID, string(update.Event.Data))
			return
		}
	}
	// Output: push note-1 {"text":"hello"}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
