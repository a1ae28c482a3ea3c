package client_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// pollServer stands in for a server that has one event to poll. A program reaches a real one through
// adapters/mcp/mcpclient, whose Follow runs a Follower.
type pollServer struct{ client.FeedServer }

func (pollServer) Call(_ context.Context, method, _ string, _ json.RawMessage) (json.RawMessage, error) {
	if method == "events/list" {
		return []byte(`{"events":[{"name":"note.created","delivery":["poll"]}]}`), nil
	}
	return []byte(`{"cursor":"c2","nextPollMs":1000,"events":[{"eventId":"note-2","name":"note.created",
		"timestamp":"2026-01-02T03:04:05Z","data":{"text":"hello"},"cursor":"c2"}]}`), nil
}

// A reader that stores the cursor of each update misses nothing across its restarts.
func ExampleFollower_Follow() {
	follower := client.Follower{Server: pollServer{}, Clock: clock.System{}, Random: rand.Reader}
	feed := client.Feed{Name: "note.created", Mode: protocol.Poll, Cursor: "c1"} // as the last run stored it

	for update, err := range follower.Follow(context.Background(), feed) {
		if err != nil {
			log.Fatal(err)
		}
		if update.Kind == client.Received {
			fmt.Println(update.Event.ID, string(update.Event.Data))
			fmt.Println("resume from", update.Cursor)
			break
		}
	}
	// Output:
	// note-2 {"text":"hello"}
	// resume from c2
}
