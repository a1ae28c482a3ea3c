package inprocess_test

import (
	"context"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/adapters/webhook"
	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/tool"
	"github.com/earshot-mcp/earshot/core/worker"
)

// The worker runs on the in-memory store and a simulated Discord, and an agent answers each DM.
func Example() {
	ctx, stop := context.WithCancel(context.Background())
	simulated := must(discordtest.New(discordtest.Options{}))
	defer simulated.Close()

	w := must(worker.Open(ctx, worker.Config{
		Scope:   inbox.Scope{Bot: must(message.ParseID(simulated.BotID)), Author: must(message.ParseID(simulated.AuthorID))},
		Owner:   "me",
		Store:   memstore.New(),
		Discord: must(discord.New(discord.Config{Token: simulated.Token, APIURL: simulated.URL})),
		Poster:  webhook.NewSender(webhook.SenderOptions{}),
	}))
	go w.Trusted().Stream(ctx, protocol.Caller{}, protocol.StreamParams{}, func(n protocol.Notice) (err error) { //nolint:errcheck // it ends with ctx
		if n.Event != nil {
			_, err = w.Tools().Reply(ctx, tool.ReplyRequest{EventID: n.Event.EventID, Content: "Hello yourself."})
		}
		return err
	})
	go func() {
		defer stop()
		if simulated.WaitReady(ctx) == nil {
			replies := must(simulated.WaitReplies(ctx, simulated.DM("Hello, bot.").ID, 1))
			fmt.Println(replies[0].Text)
		}
	}()
	fmt.Println("stopped:", w.Run(ctx))
	// Output:
	// Hello yourself.
	// stopped: <nil>
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
