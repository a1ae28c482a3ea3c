package event_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/internal/examplestore"
)

// An event is recorded once, however often it is appended.
func Example() {
	ctx := context.Background()
	store := examplestore.New() // a program uses sqlite.Open
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)

	for _, id := range []string{"note-1", "note-2", "note-1"} {
		check(notes.Append(ctx, event.Event{ID: id, Name: "note.created", Data: []byte(`{"text":"hello"}`)}))
	}

	page, err := notes.Read(ctx, event.Point{}) // from the start
	check(err)
	for _, entry := range page.Entries {
		fmt.Println(entry.Position, entry.ID, string(entry.Data))
	}
	// Output:
	// 1 note-1 {"text":"hello"}
	// 2 note-2 {"text":"hello"}
}

// A source that knows that it has missed events says so, and readers find the gap in its place.
func ExampleLog_AppendGap() {
	ctx := context.Background()
	notes, err := event.Open(ctx, event.Config{Store: examplestore.New(), Clock: clock.System{}, Random: rand.Reader})
	check(err)

	check(notes.AppendGap(ctx, "note.created"))
	check(notes.Append(ctx, event.Event{ID: "note-9", Name: "note.created", Data: []byte(`{}`)}))

	page, err := notes.Read(ctx, event.Point{})
	check(err)
	for _, entry := range page.Entries {
		if entry.IsGap() {
			fmt.Println(entry.Position, "a gap in", entry.Name)
		} else {
			fmt.Println(entry.Position, entry.ID)
		}
	}
	// Output:
	// 1 a gap in note.created
	// 2 note-9
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
