package mcpclient

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/client"
)

// Until returns the lifetime that ends at the given time. SubscribeManaged refuses one that has passed.
func Until(end time.Time) time.Duration {
	// A far time is still an end, and so is this very instant, although a zero lifetime has none.
	return cmp.Or(min(time.Until(end), client.Indefinite-1), -time.Nanosecond)
}

func (c Config) backend(ctx context.Context) (Backend, error) {
	if c.Managed == nil {
		return nil, nil
	}
	server := Endpoint{Kind: Custom}
	if c.URL != "" {
		server = Endpoint{Kind: HTTP, URL: c.URL}
	}
	backend, err := c.Managed(ctx, server)
	switch {
	case err != nil:
		return nil, fmt.Errorf("make the managed backend: %w", err)
	case backend == nil:
		return nil, fmt.Errorf("%w: Managed returned no backend", ErrConfig)
	}
	return backend, nil
}

func (c *Client) checkManaged() error {
	switch {
	case c.backend == nil:
		return ErrNotManaged
	case c.link.life.Err() != nil:
		return ErrClosed
	}
	return nil
}

// SubscribeManaged asks the backend for a subscription.
func (c *Client) SubscribeManaged(ctx context.Context, request ManagedRequest) (ManagedSubscription, error) {
	if err := c.checkManaged(); err != nil {
		return ManagedSubscription{}, err
	}
	if request.Lifetime < 0 {
		return ManagedSubscription{}, fmt.Errorf("%w: the lifetime has passed already", client.ErrInvalid)
	}
	request.Lifetime = cmp.Or(request.Lifetime, client.Indefinite)
	return c.backend.Subscribe(ctx, request)
}

// GetManaged returns the backend's record of a subscription.
func (c *Client) GetManaged(ctx context.Context, id string) (ManagedSubscription, error) {
	if err := c.checkManaged(); err != nil {
		return ManagedSubscription{}, err
	}
	return c.backend.Get(ctx, id)
}

// ListManaged returns a page of the backend's subscriptions.
func (c *Client) ListManaged(ctx context.Context, query ManagedQuery) (ManagedPage, error) {
	if err := c.checkManaged(); err != nil {
		return ManagedPage{}, err
	}
	return c.backend.List(ctx, query)
}

// UnsubscribeManaged asks the backend to stop a subscription, and returns its record.
func (c *Client) UnsubscribeManaged(ctx context.Context, id string) (ManagedSubscription, error) {
	if err := c.checkManaged(); err != nil {
		return ManagedSubscription{}, err
	}
	return c.backend.Unsubscribe(ctx, id)
}
