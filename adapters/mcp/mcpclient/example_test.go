package mcpclient_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

func ExampleClient_Events() {
	server := httptest.NewServer(stateless(newServer(&events{}))) // any MCP Events server
	defer server.Close()

	ctx := context.Background()
	c, err := mcpclient.Connect(ctx, mcpclient.Config{URL: server.URL + "/mcp"})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	catalog, err := c.Events(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, event := range catalog {
		fmt.Println(event.Name, event.Delivery)
	}
	// Output:
	// comment.created [webhook]
	// größe.geändert [webhook]
}

func ExampleClient_Follow() {
	server := httptest.NewServer(stateless(new(ticker).server())) // any server that offers push or poll
	defer server.Close()

	ctx := context.Background()
	c, err := mcpclient.Connect(ctx, mcpclient.Config{URL: server.URL + "/mcp"})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	cursor := "1498" // as the last run stored it; empty begins now
	for update, err := range c.Follow(ctx, client.Feed{Name: "tick", Cursor: cursor}) {
		if err != nil {
			log.Fatal(err)
		}
		switch update.Kind {
		case client.Started:
			fmt.Println("following by", update.Mode)
		case client.Received:
			fmt.Println("event", update.Event.ID)
		case client.Skipped:
			fmt.Println("events may be missing")
		}
		if cursor = update.Cursor; cursor == "1500" { // a real program stores it here
			break
		}
	}
	// Output:
	// following by push
	// event 1499
	// event 1500
}

func ExampleClient_SubscribeManaged() {
	server := httptest.NewServer(stateless(newServer(&events{}))) // any MCP Events server
	defer server.Close()

	ctx := context.Background()
	c, err := mcpclient.Connect(ctx, mcpclient.Config{
		URL: server.URL + "/mcp",
		Managed: func(context.Context, mcpclient.Endpoint) (mcpclient.Backend, error) {
			return &backend{}, nil // the application's own service
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	subscription, err := c.SubscribeManaged(ctx, mcpclient.ManagedRequest{
		Name:           "comment.created",
		Arguments:      json.RawMessage(`{"repo":"earshot"}`),
		IdempotencyKey: "comments-on-earshot",
		Lifetime:       24 * time.Hour,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(subscription.ID, subscription.Status)
	// Output: watch-1 pending
}
