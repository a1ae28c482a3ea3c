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

// After implements message.History. The bot's role is recognised once the gateway or Roles has told of it.
func (c *Client) After(ctx context.Context, channel, after message.ID) ([]message.Message, error) {
	var all []message.Message
	// A short page means the end of history, so one that is short of a skipped message is filled up.
	for {
		page, full, err := c.page(ctx, channel, message.PageSize, url.Values{"after": {after.String()}})
		if err != nil {
			return nil, err
		}
		all = append(all, page...)
		if !full || len(all) >= message.PageSize {
			return all[:min(len(all), message.PageSize)], nil
		}
		last := page[len(page)-1].ID
		if last <= after {
			return nil, unreadable()
		}
		after = last
	}
}

// Latest implements message.History. It returns one page at most.
func (c *Client) Latest(ctx context.Context, channel message.ID, limit int) ([]message.Message, error) {
	if limit <= 0 {
		return nil, nil
	}
	page, _, err := c.page(ctx, channel, min(limit, message.PageSize), url.Values{})
	slices.Reverse(page)
	return page, err
}

// page returns messages oldest first, and whether Discord sent as many as were asked for. It skips those that
// have no id. A full page of those gives nowhere to go on from, so it is a fault.
func (c *Client) page(ctx context.Context, channel message.ID, limit int, query url.Values) ([]message.Message, bool, error) {
	query.Set("limit", strconv.Itoa(limit))
	wire, err := request[[]json.RawMessage](ctx, c, call{method: http.MethodGet, path: channelPath(channel) + "/messages", query: query})
	if err != nil {
		return nil, false, err
	}
	page, full := make([]message.Message, 0, len(wire)), len(wire) >= limit
	for _, data := range wire {
		if m := c.decodeFetched(data, channel); m.ID != 0 {
			page = append(page, m)
		}
	}
	if full && len(page) == 0 {
		return nil, false, unreadable()
	}
	if skipped := len(wire) - len(page); skipped > 0 {
		c.log.Warn("messages in history skipped: they have no id", "channel", channel, "count", skipped)
	}
	slices.SortFunc(page, func(a, b message.Message) int { return cmp.Compare(a.ID, b.ID) })
	return page, full, nil
}

// Message implements message.Fetcher.
func (c *Client) Message(ctx context.Context, channel, id message.ID) (message.Message, error) {
	data, err := c.do(ctx, call{method: http.MethodGet, path: messagePath(channel, id)})
	if err != nil {
		return message.Message{}, err
	}
	m := c.decodeFetched(data, channel)
	if m.ID != id || m.Channel != channel {
		return message.Message{}, unreadable()
	}
	return m, nil
}

// decodeFetched reads a message that was asked of a channel. Its ID is zero if it is none.
func (c *Client) decodeFetched(data []byte, channel message.ID) message.Message {
	var w wireMessage
	decodeSound(data, &w)
	w.Channel = cmp.Or(w.Channel, snowflake(channel))
	m := w.message(&c.directory)
	m.Blanked = m.Text == "" && c.lacksContent.Load()
	return m
}
