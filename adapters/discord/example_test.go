package discord_test

import (
	"context"
	"fmt"
	"log"

	"github.com/earshot-mcp/earshot/adapters/discord"
	"github.com/earshot-mcp/earshot/adapters/discord/discordtest"
	"github.com/earshot-mcp/earshot/core/message"
)

func ExampleClient_Listen() {
	simulated, err := discordtest.New(discordtest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer simulated.Close()
	client, err := discord.New(discord.Config{Token: simulated.Token, APIURL: simulated.URL})
	if err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	err = client.Listen(ctx, discord.Listener{
		Up: func(bool) { simulated.DM("hello") },
		Message: func(m message.Message) {
			fmt.Println(m.Text)
			stop()
		},
	})
	fmt.Println(err)
	// Output:
	// hello
	// <nil>
}
