package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"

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
	return User{ID: me.ID, Name: me.name(), Bot: me.Bot}, nil
}

// After implements message.History.
func (c *Client) After(ctx context.Context, channel, after message.ID) ([]message.Message, error) {
	return c.page(ctx, channel, url.Values{"after": {after.String()}, "limit": {strconv.Itoa(message.PageSize)}})
}

// Latest implements message.History. It returns one page at most.
func (c *Client) Latest(ctx context.Context, channel message.ID, limit int) ([]message.Message, error) {
	if limit <= 0 {
		return nil, nil
	}
	page, err := c.page(ctx, channel, url.Values{"limit": {strconv.Itoa(min(limit, message.PageSize))}})
	slices.Reverse(page)
	return page, err
}

// page returns messages oldest first.
func (c *Client) page(ctx context.Context, channel message.ID, query url.Values) ([]message.Message, error) {
	wire, err := request[[]wireMessage](ctx, c, call{method: http.MethodGet, path: channelPath(channel) + "/messages", query: query})
	if err != nil {
		return nil, err
	}
	page := make([]message.Message, len(wire))
	for i := range wire {
		if !wire[i].complete() {
			return nil, unreadable()
		}
		page[i] = wire[i].message(&c.directory)
	}
	slices.SortFunc(page, func(a, b message.Message) int { return cmp.Compare(a.ID, b.ID) })
	return page, nil
}

// Send implements message.Sender.
func (c *Client) Send(ctx context.Context, m message.Outgoing) (message.ID, error) {
	body, err := json.Marshal(newWireOutgoing(m))
	if err != nil {
		return 0, &message.Fault{Kind: message.Unreached, Detail: "the message cannot be encoded"}
	}
	sent, err := request[wireID](ctx, c, call{method: http.MethodPost, path: channelPath(m.Channel) + "/messages", body: body, once: true})
	if err != nil {
		return 0, err
	}
	if sent.ID == 0 {
		return 0, unreadable()
	}
	return sent.ID, nil
}

// Place implements message.Locator. A channel never changes its place, so the answer is kept.
func (c *Client) Place(ctx context.Context, channel message.ID) (message.Place, error) {
	if place := c.directory.places.get(channel); place.Kind != 0 {
		return place, nil
	}
	wire, err := request[wireChannel](ctx, c, call{method: http.MethodGet, path: channelPath(channel)})
	if err != nil {
		return message.Place{}, err
	}
	place := placeOf(wire.Type, wire.Guild)
	if place.Kind == 0 {
		return place, unreadable()
	}
	c.directory.places.put(channel, place)
	return place, nil
}

// Type implements message.Typist.
func (c *Client) Type(ctx context.Context, channel message.ID) error {
	_, err := c.do(ctx, call{method: http.MethodPost, path: channelPath(channel) + "/typing"})
	return err
}

func channelPath(channel message.ID) string { return "/channels/" + channel.String() }
