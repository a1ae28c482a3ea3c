package feed_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/internal/examplestore"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// A reader polls with the cursor of its last poll, and gets what has happened since.
func ExampleService_Poll() {
	ctx := context.Background()
	store := examplestore.New() // a program uses sqlite.Open
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)
	catalog := event.Catalog{{Definition: protocol.Definition{Name: "note.created"}}}
	feeds := feed.NewService(feed.Config{Log: notes, Catalog: catalog, Clock: clock.System{}})

	poll := func(cursor *string) protocol.PollResult {
		from := protocol.Position{Name: "note.created", Cursor: cursor}
		result, err := feeds.Poll(ctx, protocol.Caller{}, protocol.PollParams{Position: from})
		check(err)
		return result
	}
	first := poll(nil) // without a cursor, a feed begins now
	check(notes.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: []byte(`{"text":"hello"}`)}))

	second := poll(&first.Cursor)
	for _, e := range second.Events {
		fmt.Println(e.EventID, string(e.Data))
	}
	fmt.Println(len(poll(&second.Cursor).Events), "more")
	// Output:
	// note-1 {"text":"hello"}
	// 0 more
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
