package subscription

import (
	"context"
	"fmt"
	"time"

	"github.com/earshot-mcp/earshot/core/internal/wake"
)

// view is one subscription as it was read, with the means to tell when that is out of date.
type view struct {
	sub    Subscription
	stale  <-chan struct{} // closed when it may have changed in the store
	loaded time.Time       // when the read began
}

// roster is the latest read of all subscriptions. Senders share it, or each event would cost each of them a read.
type roster struct {
	turn   chan struct{} // held while the fields below are used
	all    []Subscription
	stale  <-chan struct{}
	loaded time.Time
}

// read returns the subscription as it is now.
func (s *Service) read(ctx context.Context, id string) (v view, err error) {
	v.stale, v.loaded = s.changed.Next(), s.config.Clock.Now()
	if v.sub, err = s.config.Store.Subscription(ctx, id); err != nil {
		err = fmt.Errorf("read a subscription: %w", err)
	}
	return v, err
}

// readRecent returns the subscription as it was less than Config.Lag ago.
func (s *Service) readRecent(ctx context.Context, id string) (view, error) {
	r, asked := &s.roster, s.config.Clock.Now()
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return view{}, ctx.Err()
	}
	if asked.Sub(r.loaded) >= s.config.Lag || wake.Fired(r.stale) {
		stale, loaded := s.changed.Next(), s.config.Clock.Now()
		all, err := s.config.Store.Subscriptions(ctx)
		if err != nil {
			return view{}, fmt.Errorf("list subscriptions: %w", err)
		}
		r.all, r.stale, r.loaded = all, stale, loaded
	}
	sub, found := find(r.all, id)
	if !found {
		return view{}, ErrNotFound
	}
	return view{sub, r.stale, r.loaded}, nil
}
