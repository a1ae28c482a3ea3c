package mcpclient

import (
	"context"

	"github.com/earshot-mcp/earshot/core/client"
)

// Subscribe makes a webhook subscription. The receiver must be serving already, because the server
// challenges it before it answers. After a *[client.SubscribeError] the record stays in the store.
func (c *Client) Subscribe(ctx context.Context, request client.Request) (client.Subscription, error) {
	if c.subscriber == nil {
		return client.Subscription{}, ErrNotDirect
	}
	return c.subscriber.Subscribe(ctx, request)
}

// Refresh renews the subscription that has this server id or key, from its latest cursor.
func (c *Client) Refresh(ctx context.Context, idOrKey string) (client.Subscription, error) {
	if c.subscriber == nil {
		return client.Subscription{}, ErrNotDirect
	}
	return c.subscriber.Refresh(ctx, idOrKey)
}

// Unsubscribe ends the subscription that has this server id or key, whose record stays until the
// server has confirmed. On a managed client it is [Client.UnsubscribeManaged] without the record.
func (c *Client) Unsubscribe(ctx context.Context, idOrKey string) error {
	switch {
	case c.backend != nil:
		_, err := c.UnsubscribeManaged(ctx, idOrKey)
		return err
	case c.subscriber == nil:
		return ErrNotDirect
	}
	return c.subscriber.Unsubscribe(ctx, idOrKey)
}

// Renew refreshes every subscription in the store ahead of its expiry, and completes pending ones.
// It returns nil when ctx ends, and [ErrClosed] when the client is closed.
func (c *Client) Renew(ctx context.Context, options client.RenewOptions) error {
	if c.subscriber == nil {
		return ErrNotDirect
	}
	bound, release := c.link.bind(ctx)
	defer release()
	c.subscriber.Renew(bound, options)
	if ctx.Err() != nil {
		return nil
	}
	return ErrClosed
}
