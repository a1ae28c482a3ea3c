package sqlite_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/earshot-mcp/earshot/adapters/sqlite"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
)

// An event outlives the program that appended it.
func ExampleOpen() {
	ctx := context.Background()
	folder, err := os.MkdirTemp("", "notes")
	check(err)
	defer os.RemoveAll(folder)
	path := filepath.Join(folder, "notes.sqlite")

	store, err := sqlite.Open(ctx, path) // makes the file
	check(err)
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)
	check(notes.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: []byte(`{"text":"hello"}`)}))
	check(store.Close())

	store, err = sqlite.Open(ctx, path)
	check(err)
	defer store.Close()
	entry, err := store.Find(ctx, "note-1")
	check(err)
	fmt.Println(entry.Position, string(entry.Data))
	// Output: 1 {"text":"hello"}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
