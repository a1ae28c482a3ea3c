package discord

import (
	"context"
	"net/http"

	"github.com/earshot-mcp/earshot/core/message"
)

// User is a Discord account.
type User struct {
	ID   message.ID
	Name string
	Bot  bool
}

// Me returns the account that the token belongs to.
func (c *Client) Me(ctx context.Context) (User, error) {
	me, err := request[wireUser](ctx, c, call{method: http.MethodGet, path: "/users/@me"})
	if err != nil {
		return User{}, err
	}
	if me.ID == 0 {
		return User{}, unreadable()
	}
	c.directory.bot.Store(uint64(me.ID))
	return User{ID: message.ID(me.ID), Name: me.name(), Bot: bool(me.Bot)}, nil
}

// Place implements message.Locator. A channel never changes its place, so the answer is kept.
func (c *Client) Place(ctx context.Context, channel message.ID) (message.Place, error) {
	if place := c.directory.places.get(channel); place.Kind != 0 {
		return place, nil
	}
	place, _, err := c.lookUp(ctx, channel)
	if err == nil && place.Kind == 0 {
		err = unreadable()
	}
	return place, err
}

// Venue implements message.VenueFinder. The answer is kept, as that of Place is.
func (c *Client) Venue(ctx context.Context, channel message.ID) (message.Venue, error) {
	if venue := c.directory.venues.get(channel); venue != 0 {
		return venue, nil
	}
	_, venue, err := c.lookUp(ctx, channel)
	if err == nil && venue == 0 {
		err = unreadable()
	}
	return venue, err
}

// lookUp asks about a channel, and keeps what the answer tells.
func (c *Client) lookUp(ctx context.Context, channel message.ID) (message.Place, message.Venue, error) {
	wire, err := request[wireChannel](ctx, c, call{method: http.MethodGet, path: channelPath(channel)})
	if err != nil {
		return message.Place{}, 0, err
	}
	place := placeOf(wire.Type, wire.Guild)
	if place.Kind != 0 {
		c.directory.places.put(channel, place)
	}
	c.directory.learnVenue(channel, wire.Type)
	return place, venueOf(wire.Type), nil
}

// Type implements message.Typist.
func (c *Client) Type(ctx context.Context, channel message.ID) error {
	_, err := c.do(ctx, call{method: http.MethodPost, path: channelPath(channel) + "/typing"})
	return err
}

func channelPath(channel message.ID) string { return "/channels/" + channel.String() }

func messagePath(channel, id message.ID) string {
	return channelPath(channel) + "/messages/" + id.String()
}
