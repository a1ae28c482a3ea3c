package subscription_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/examplestore"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// receiver stands in for the network and the subscriber behind it. A program uses webhook.NewSender.
type receiver chan string

func (r receiver) Post(_ context.Context, request callback.Request) callback.Outcome {
	var body struct{ Challenge, EventID string }
	check(json.Unmarshal(request.Body, &body))
	if body.Challenge != "" {
		return callback.Outcome{Status: 200, Body: fmt.Appendf(nil, `{"challenge":%q}`, body.Challenge)}
	}
	r <- body.EventID
	return callback.Outcome{Status: 204}
}

// A subscriber gets the events that follow its subscription, in order.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	store := examplestore.New() // a program uses sqlite.Open
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)
	received := make(receiver, 2)
	service := subscription.NewService(subscription.Config{
		Log: notes, Catalog: event.Catalog{{Definition: protocol.Definition{Name: "note.created"}}},
		Store: store, Poster: received, Clock: clock.System{}, Random: rand.Reader,
	})
	stopped := make(chan error)
	go func() { stopped <- service.Deliver(ctx) }()

	// In a server, mcpevents.Attach makes this call for each events/subscribe.
	_, err = service.Subscribe(ctx, protocol.Caller{Principal: "ada"}, protocol.SubscribeParams{
		Name: "note.created",
		Delivery: protocol.Delivery{
			Mode: "webhook", URL: "https://agent.example/hook", Secret: "whsec_ZXhhbXBsZS1zZWNyZXQtMjQtYnl0ZXMh",
		},
	})
	check(err)

	check(notes.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: []byte(`{}`)}))
	check(notes.Append(ctx, event.Event{ID: "note-2", Name: "note.created", Data: []byte(`{}`)}))
	fmt.Println(<-received, <-received)

	stop()
	check(<-stopped) // Deliver has saved the position, so the next run repeats nothing
	// Output: note-1 note-2
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
