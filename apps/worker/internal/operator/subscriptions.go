//go:build unix

package operator

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/earshot-mcp/earshot/apps/internal/program"
	"github.com/earshot-mcp/earshot/apps/worker/internal/admin"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// Subscription is a subscription without its secrets.
type Subscription struct {
	ID           string             `json:"id"`
	Name         string             `json:"name"`
	Host         string             `json:"host"`
	State        subscription.State `json:"state"`
	Cause        string             `json:"cause,omitempty"`
	Grant        string             `json:"grant,omitempty"`
	Expires      time.Time          `json:"expires"`
	Lag          event.Position     `json:"lag"` // entries of any type that a live one has yet to pass
	LastDelivery time.Time          `json:"last_delivery,omitzero"`
	LastError    protocol.Reason    `json:"last_error,omitempty"`
}

// ListSubscriptions returns them all, ended ones included.
func (o *Installation) ListSubscriptions(ctx context.Context) ([]Subscription, error) {
	bounds, err := o.Log.Bounds(ctx)
	if err != nil {
		return nil, err
	}
	all, err := o.Subscriptions.Settled(ctx, bounds.Head.Position)
	return describeSubscriptions(all, bounds.Head.Position), err
}

func describeSubscriptions(all []subscription.Subscription, head event.Position) []Subscription {
	listed := make([]Subscription, len(all))
	for i, sub := range all {
		listed[i] = Subscription{
			ID: sub.ID, Name: sub.Name, Host: hostOf(sub.URL), State: sub.StateAt(time.Now()), Cause: sub.Cause, Grant: sub.Grant,
			Expires: sub.Expires, LastDelivery: sub.Progress.LastDelivery, LastError: sub.Progress.LastError,
		}
		if sub.Live(time.Now()) {
			listed[i].Lag = sub.Behind(head)
		}
	}
	return listed
}

// Revoke terminates a live subscription, and returns its whole id.
func (o *Installation) Revoke(ctx context.Context, prefix string) (string, error) {
	sub, err := o.findSubscription(ctx, prefix)
	if err != nil {
		return "", err
	}
	n, err := o.Subscriptions.Revoke(ctx, "the operator revoked the subscription", func(s subscription.Subscription) bool { return s.ID == sub.ID })
	if err == nil && n == 0 {
		return "", fmt.Errorf("%s has already ended; see `"+program.Name()+" subscriptions list`", sub.ID)
	}
	return sub.ID, o.wake(ctx, err)
}

// Rewind delivers again from an event on, and returns both whole ids.
func (o *Installation) Rewind(ctx context.Context, prefix, to string) (id, eventID string, err error) {
	sub, err := o.findSubscription(ctx, prefix)
	if err != nil {
		return "", "", err
	}
	entry, err := o.findEvent(ctx, to)
	if err != nil {
		return "", "", err
	}
	switch err = o.Subscriptions.Rewind(ctx, sub.ID, entry.ID); {
	case errors.Is(err, subscription.ErrEnded):
		err = fmt.Errorf("%w; let the agent subscribe again, then rewind", err)
	case errors.Is(err, subscription.ErrNotSelected), errors.Is(err, subscription.ErrNotReached):
		err = fmt.Errorf("%w; see `"+program.Name()+" events show %s`", err, entry.ID)
	}
	return sub.ID, entry.ID, o.wake(ctx, err)
}

func (o *Installation) findSubscription(ctx context.Context, prefix string) (subscription.Subscription, error) {
	all, err := o.Subscriptions.All(ctx)
	if err != nil {
		return subscription.Subscription{}, err
	}
	return pick("subscription", all, func(s subscription.Subscription) string { return strings.TrimPrefix(s.ID, subscription.IDPrefix) },
		strings.TrimPrefix(strings.TrimSpace(prefix), subscription.IDPrefix))
}

// wake has a running worker read a change, and passes on the change's error. It does so even after one,
// since the commit may have gone through.
func (o *Installation) wake(ctx context.Context, changeErr error) error {
	if err := admin.Wake(ctx, o.Config.StateDir); err != nil && changeErr == nil {
		return fmt.Errorf("the change is stored, but the worker could not be told; restart it: %w", err)
	}
	return changeErr
}
