package discord

import (
	"context"
	"net/http"

	"github.com/earshot-mcp/earshot/core/message"
)

// Guild is a guild that the bot is in.
type Guild struct {
	ID   message.ID `json:"id"`
	Name string     `json:"name"`
}

// Guilds returns the bot's guilds, or the first 200 of them.
func (c *Client) Guilds(ctx context.Context) ([]Guild, error) {
	return request[[]Guild](ctx, c, call{method: http.MethodGet, path: "/users/@me/guilds"})
}

// Application is what the Developer Portal holds about the bot.
type Application struct {
	ID             message.ID // the one that an invite link names
	MessageContent bool       // the switch for the Message Content intent is on
	// InteractionsEndpoint says that an Interactions Endpoint URL is set, so that no click reaches the gateway.
	InteractionsEndpoint bool
}

// contentFlags are the switch for Message Content, of a verified application and of any other.
const contentFlags = 1<<18 | 1<<19

// Application returns the application that the token belongs to.
func (c *Client) Application(ctx context.Context) (Application, error) {
	wire, err := request[struct {
		ID       message.ID `json:"id"`
		Flags    uint64     `json:"flags"`
		Endpoint string     `json:"interactions_endpoint_url"`
	}](ctx, c, call{method: http.MethodGet, path: "/applications/@me"})
	if err != nil {
		return Application{}, err
	}
	if wire.ID == 0 {
		return Application{}, unreadable()
	}
	allowed := wire.Flags&contentFlags != 0
	c.lacksContent.Store(!allowed)
	return Application{ID: wire.ID, MessageContent: allowed, InteractionsEndpoint: wire.Endpoint != ""}, nil
}

// ApplicationID returns the id that an invite link names. An old bot has another id than its application.
func (c *Client) ApplicationID(ctx context.Context) (message.ID, error) {
	application, err := c.Application(ctx)
	return application.ID, err
}
