package subscription

import (
	"context"
	"fmt"

	"github.com/earshot-mcp/earshot/core/clock"
)

// Revoke terminates the live subscriptions that match, and counts them. Each gets no more events,
// and a terminated envelope that gives the cause. matches does not use the store.
func (s *Service) Revoke(ctx context.Context, cause string, matches func(Subscription) bool) (int, error) {
	var revoked []Subscription
	err := s.change(ctx, func(all []Subscription) (Change, error) {
		for _, sub := range all {
			if sub.Live(s.config.Clock.Now()) && matches(sub) {
				sub.State, sub.Cause = Terminating, cause
				revoked = append(revoked, sub)
			}
		}
		return Change{Save: revoked}, nil
	})
	if err != nil {
		return 0, fmt.Errorf("revoke subscriptions: %w", err)
	}
	for _, sub := range revoked {
		s.config.Logger.Info("subscription revoked", "subscription", sub.ID, "cause", cause)
	}
	if len(revoked) > 0 {
		s.outwaitLag(ctx)
	}
	return len(revoked), nil
}

// outwaitLag returns when no sender of another process can still act on an older view.
func (s *Service) outwaitLag(ctx context.Context) {
	if s.config.Lag > 0 {
		_ = clock.Sleep(ctx, s.config.Clock, s.config.Lag) // the change stands, whoever stops waiting
	}
}
