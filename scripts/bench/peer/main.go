// Command peer is the benchmark's two other Go contestants. They listen with Earshot's gateway client, so
// that they differ from it only in what happens between a message and its webhook.
//
//	peer river DATABASE_URL CALLBACK SECRET
//	peer floor FILE CALLBACK SECRET
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

// envelope is an event as Earshot sends it, less the cursor.
type envelope struct {
	EventID   string        `json:"eventId"`
	Name      string        `json:"name"`
	Timestamp time.Time     `json:"timestamp"`
	Data      inbox.Payload `json:"data"`
}

// handler takes or posts one event.
type handler func(ctx context.Context, id string, body []byte) error

var outboxes = map[string]func(ctx context.Context, source string, post handler) (take handler, _ error){
	"river": openRiver, "floor": openFloor,
}

func main() { log.Fatal(run(context.Background(), os.Args[1:])) }

func run(ctx context.Context, args []string) error {
	if len(args) != 4 || outboxes[args[0]] == nil {
		return errors.New("usage: peer river|floor STORE CALLBACK SECRET")
	}
	take, err := outboxes[args[0]](ctx, args[1], poster(args[2], signature.Secret(args[3])))
	if err != nil {
		return err
	}
	client, err := discord.New(discord.Config{Token: os.Getenv("DISCORD_TOKEN"), APIURL: os.Getenv("DISCORD_API_URL"), Logger: slog.Default()})
	if err != nil {
		return err
	}
	return client.Listen(ctx, discord.Listener{Message: func(m message.Message) {
		e := envelope{"discord_dm_" + m.ID.String(), "message.created", m.Time, inbox.Payload{
			Message: m.ID, Channel: m.Channel, Author: m.Author.ID, AuthorName: m.Author.Name,
			Timestamp: protocol.Time{Time: m.Time}, Text: m.Text, Reference: m.Reference, AttachmentCount: m.Attachments,
		}}
		body, err := json.Marshal(e)
		if err == nil {
			err = take(ctx, e.EventID, body)
		}
		if err != nil {
			log.Fatal(err)
		}
	}})
}

func poster(callback string, secret signature.Secret) handler {
	return func(ctx context.Context, id string, body []byte) error {
		signed, err := signature.Sign(id, time.Now(), body, secret)
		if err != nil {
			return err
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, callback, bytes.NewReader(body))
		if err != nil {
			return err
		}
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Webhook-Id": {signed.ID}, "Webhook-Timestamp": {signed.Timestamp}, "Webhook-Signature": {signed.Signature},
		}
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if _, err = io.Copy(io.Discard, response.Body); response.StatusCode >= http.StatusMultipleChoices {
			return fmt.Errorf("the receiver answered %d", response.StatusCode)
		}
		return err
	}
}
