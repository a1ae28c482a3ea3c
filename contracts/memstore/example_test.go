package memstore_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
)

// A clone is a backup, with which a test can see what a restore does.
func ExampleStore_Clone() {
	ctx, store := context.Background(), memstore.New()
	notes, err := event.Open(ctx, event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader})
	check(err)

	check(notes.Append(ctx, event.Event{ID: "note-1", Name: "note.created", Data: []byte(`{}`)}))
	backup := store.Clone()
	check(notes.Append(ctx, event.Event{ID: "note-2", Name: "note.created", Data: []byte(`{}`)}))

	for _, id := range []string{"note-1", "note-2"} {
		_, err := backup.Find(ctx, id)
		fmt.Println(id, "is in the backup:", err == nil)
	}
	// Output:
	// note-1 is in the backup: true
	// note-2 is in the backup: false
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
