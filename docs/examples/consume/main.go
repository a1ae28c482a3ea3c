// Consume prints the events of an MCP Events server, one a line. It keeps its cursor in a file, so that a restart
// misses nothing. The server's secret, if it has one, comes from DISCORD_MCP_ACCESS_TOKEN.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
)

func main() {
	url := flag.String("server", "http://127.0.0.1:3000/mcp", "the server's `URL`")
	name := flag.String("event", "message.created", "the `NAME` of the event")
	arguments := flag.String("arguments", "{}", "the event's arguments, a `JSON` object")
	cursorFile := flag.String("cursor", "consume.cursor", "the `FILE` that keeps the cursor")
	flag.Parse()
	log.Fatal(consume(context.Background(), *url, client.Feed{Name: *name, Arguments: []byte(*arguments)}, *cursorFile))
}

func consume(ctx context.Context, url string, feed client.Feed, cursorFile string) error {
	cursor, err := os.ReadFile(cursorFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	feed.Cursor = string(cursor) // empty begins now

	server, err := mcpclient.Connect(ctx, mcpclient.Config{URL: url, Token: os.Getenv("DISCORD_MCP_ACCESS_TOKEN")})
	if err != nil {
		return err
	}
	defer server.Close()

	for update, err := range server.Follow(ctx, feed) {
		if err != nil {
			return err // Follow gets over the faults that pass, and this one does not
		}
		switch update.Kind {
		case client.Received:
			fmt.Printf("%q %q\n", update.Event.ID, update.Event.Data) // quoted, because strangers may have written it
		case client.Skipped:
			log.Print("events may be missing")
		case client.Interrupted:
			log.Printf("trying again: %v", update.Err)
		case client.Started, client.Advanced:
		}
		// The cursor is saved after the work, so a crash between them repeats an event and loses none.
		if err := save(cursorFile, update.Cursor); err != nil {
			return err
		}
		if update.Kind == client.Started {
			log.Printf("subscribed by %s", update.Mode)
		}
	}
	return nil
}

// save replaces the file in one step, so that a kill cannot leave half a cursor.
func save(file, cursor string) error {
	if err := os.WriteFile(file+".new", []byte(cursor), 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
