package discord

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"

	"github.com/earshot-mcp/earshot/core/message"
)

// wireRevision names no flags, so that a quiet message keeps its link previews off. Discord does not
// remember allowed_mentions.
type wireRevision struct {
	Content         string     `json:"content"`
	AllowedMentions noPings    `json:"allowed_mentions"`
	Components      [0]wireRow `json:"components"`
}

// Edit implements message.Editor.
func (c *Client) Edit(ctx context.Context, r message.Revision) error {
	body, err := json.Marshal(wireRevision{Content: r.Text})
	if err != nil {
		return unencodable()
	}
	return c.revise(ctx, http.MethodPatch, messagePath(r.Channel, r.Message), body)
}

// Delete implements message.Editor.
func (c *Client) Delete(ctx context.Context, channel, id message.ID) error {
	return c.revise(ctx, http.MethodDelete, messagePath(channel, id), nil)
}

// React implements message.Reactor.
func (c *Client) React(ctx context.Context, channel, id message.ID, emoji string) error {
	return c.revise(ctx, http.MethodPut, reactionPath(channel, id, emoji), nil)
}

// Unreact implements message.Reactor.
func (c *Client) Unreact(ctx context.Context, channel, id message.ID, emoji string) error {
	return c.revise(ctx, http.MethodDelete, reactionPath(channel, id, emoji), nil)
}

func (c *Client) revise(ctx context.Context, method, path string, body []byte) error {
	_, err := c.do(ctx, call{method: method, path: path, body: body, minor: true})
	return err
}

func reactionPath(channel, id message.ID, emoji string) string {
	return messagePath(channel, id) + "/reactions/" + url.PathEscape(emoji) + "/@me"
}
