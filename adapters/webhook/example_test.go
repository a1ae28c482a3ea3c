package webhook_test

import (
	"context"
	"fmt"
	"log"
	"net/http/httptest"
	"time"

	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/signature"
)

func ExampleNewHandler() {
	ctx, store := context.Background(), memstore.NewClient()
	server := httptest.NewServer(webhook.NewHandler(client.Receiver{
		Store: store,
		OnEvent: func(_ context.Context, _ client.Subscription, e client.Event) error {
			fmt.Println(e.Name, string(e.Data))
			return nil // says that the event is stored for good
		},
	}))
	defer server.Close()

	// Subscribing leaves a record like this one in the store.
	const secret = "whsec_ZXhhbXBsZS1zZWNyZXQtMjQtYnl0ZXMh"
	sub := client.Subscription{Key: "k", ID: "sub_1", Name: "comment.created", Status: client.Active}
	if err := store.Set(ctx, client.Record{Subscription: sub, Secret: secret}); err != nil {
		log.Fatal(err)
	}

	// The rest is the server's part.
	body := []byte(`{"eventId":"e1","name":"comment.created","timestamp":"2026-01-02T03:04:05Z","data":{"text":"hello"}}`)
	headers, err := signature.Sign("e1", time.Now(), body, secret)
	if err != nil {
		log.Fatal(err)
	}
	sender := webhook.NewSender(webhook.SenderOptions{AllowLoopback: true})
	defer sender.Close()
	url := server.URL + "?" + client.RoutingKey + "=" + sub.Key
	fmt.Println(sender.Post(ctx, callback.Request{URL: url, Subscription: sub.ID, Headers: headers, Body: body}).Status)
	// Output:
	// comment.created {"text":"hello"}
	// 204
}
