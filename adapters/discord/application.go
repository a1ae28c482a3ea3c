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

// ApplicationID returns the id that an invite link names. An old bot has another id than its application.
func (c *Client) ApplicationID(ctx context.Context) (message.ID, error) {
	application, err := request[struct {
		ID message.ID `json:"id"`
	}](ctx, c, call{method: http.MethodGet, path: "/applications/@me"})
	if err == nil && application.ID == 0 {
		err = unreadable()
	}
	return application.ID, err
}
