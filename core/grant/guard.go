package grant

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/earshot-mcp/earshot/core/internal/need"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const endedCause = "the authorization that it was made with has ended"

// Subscriptions is what ends with a grant. A *subscription.Service is one.
type Subscriptions interface {
	All(ctx context.Context) ([]subscription.Subscription, error)
	Revoke(ctx context.Context, cause string, matches func(subscription.Subscription) bool) (int, error)
}

// Wake tells open streams that another process may have ended a grant.
func (a *Authority) Wake() { a.changed.Fire() }

// Sweep terminates the subscriptions whose grants have ended. Call it before delivery starts, in case
// a crash came between the two writes.
func (a *Authority) Sweep(ctx context.Context) error {
	if err := (need.Fields{"Subscriptions": a.config.Subscriptions != nil}).Check("grant.Config"); err != nil {
		return err
	}
	// The subscriptions are read first, or a grant made in between would look like one that has ended.
	all, err := a.config.Subscriptions.All(ctx)
	if err != nil {
		return err
	}
	b, err := a.read(ctx)
	if err != nil {
		return err
	}
	var ended []string
	for _, sub := range all {
		if sub.Grant != "" && sub.State == subscription.Active && !b.has(sub.Grant) {
			ended = append(ended, sub.Grant)
		}
	}
	if len(ended) > 0 {
		_, err = a.config.Subscriptions.Revoke(ctx, endedCause, func(sub subscription.Subscription) bool { return slices.Contains(ended, sub.Grant) })
	}
	return err
}

// check refuses a caller whose grant has ended. One without a grant passes.
func (a *Authority) check(ctx context.Context, caller protocol.Caller) error {
	if caller.Grant == "" {
		return nil
	}
	b, err := a.read(ctx)
	if err == nil && !b.has(caller.Grant) {
		return protocol.Forbidden.Errorf(endedCause)
	}
	return err
}

// Events returns next without the chance of subscribing under a grant that ends during the challenge.
func (a *Authority) Events(next protocol.Events) protocol.Events { return events{next, a} }

type events struct {
	protocol.Events
	authority *Authority
}

func (e events) Subscribe(ctx context.Context, caller protocol.Caller, params protocol.SubscribeParams) (protocol.SubscribeResult, error) {
	result, err := e.Events.Subscribe(ctx, caller, params)
	ctx = context.WithoutCancel(ctx) // hanging up must not skip the check
	if late := e.authority.check(ctx, caller); late != nil {
		return protocol.SubscribeResult{}, errors.Join(late, e.authority.Sweep(ctx))
	}
	return result, err
}

// Feeds returns next with polls that are refused, and streams that end, once their grant has ended.
func (a *Authority) Feeds(next protocol.Feeds) protocol.Feeds { return feeds{next, a} }

type feeds struct {
	protocol.Feeds
	authority *Authority
}

func (f feeds) Poll(ctx context.Context, caller protocol.Caller, params protocol.PollParams) (protocol.PollResult, error) {
	if err := f.authority.check(ctx, caller); err != nil {
		return protocol.PollResult{}, err
	}
	return f.Feeds.Poll(ctx, caller, params)
}

func (f feeds) Stream(ctx context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	changed := f.authority.changed.Next()
	if err := f.authority.check(ctx, caller); err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	watching.Go(func() {
		for caller.Grant != "" && ctx.Err() == nil {
			select {
			case <-changed:
				changed = f.authority.changed.Next()
				if err := f.authority.check(ctx, caller); err != nil {
					end(err)
				}
			case <-ctx.Done():
			}
		}
	})
	err := f.Feeds.Stream(ctx, caller, params, send)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
