// Command answerer is what the benchmark runs behind the runner, and beside it.
//
//	answerer agent      an ACP agent that answers at once
//	answerer bare URL   an MCP client that replies from a stream, and stores nothing
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpclient"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/tool"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 1 && args[0] == "agent":
		serveAgent()
	case len(args) == 2 && args[0] == "bare":
		log.Fatal(replyFromStream(context.Background(), args[1]))
	default:
		log.Fatal("usage: answerer agent | answerer bare URL")
	}
}

func replyFromStream(ctx context.Context, url string) error {
	server, err := mcpclient.Connect(ctx, mcpclient.Config{URL: url, Token: os.Getenv("DISCORD_MCP_ACCESS_TOKEN")})
	if err != nil {
		return err
	}
	tools := server.Tools()
	for update, err := range server.Follow(ctx, client.Feed{Name: tool.DMEvent}) {
		if err != nil {
			return err
		}
		if update.Kind == client.Started {
			log.Printf("subscribed to %s by %s", tool.DMEvent, update.Mode)
		}
		if update.Event.ID == "" {
			continue
		}
		var dm inbox.Payload
		if err := json.Unmarshal(update.Event.Data, &dm); err != nil {
			return err
		}
		if _, err := tools.Say(ctx, tool.SayRequest{Kind: tool.Reply, EventID: update.Event.ID, Content: dm.Text}); err != nil {
			return fmt.Errorf("reply: %w", err)
		}
	}
	return ctx.Err()
}
