package memstore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/subscription"
)

type giveUpKey struct {
	position     event.Position
	subscription string
}

// Subscriptions implements subscription.Store.
func (s *Store) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	return s.allSubscriptions(), nil
}

func (s *Store) allSubscriptions() (all []subscription.Subscription) {
	for _, id := range slices.Sorted(maps.Keys(s.subscriptions)) {
		all = append(all, copySubscription(s.subscriptions[id]))
	}
	return all
}

// Subscription implements subscription.Store.
func (s *Store) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	if err := s.lock(ctx); err != nil {
		return subscription.Subscription{}, err
	}
	defer s.mu.Unlock()
	sub, ok := s.subscriptions[id]
	if !ok {
		return subscription.Subscription{}, subscription.ErrNotFound
	}
	return copySubscription(sub), nil
}

// ChangeSubscriptions implements subscription.Store.
func (s *Store) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	if err := s.lockToWrite(ctx); err != nil {
		return err
	}
	defer s.mu.Unlock()
	change, err := plan(s.allSubscriptions())
	if err != nil {
		return err
	}
	for _, sub := range change.Save {
		s.subscriptions[sub.ID] = copySubscription(sub)
	}
	for _, id := range change.Delete {
		delete(s.subscriptions, id)
	}
	for _, g := range change.GiveUps {
		s.saveGiveUp(g)
	}
	return nil
}

func (s *Store) saveGiveUp(g subscription.GiveUp) {
	g.Time = kept(g.Time)
	s.giveUps[giveUpKey{g.Position, g.Subscription}] = g
}

// GiveUps implements subscription.Store.
func (s *Store) GiveUps(ctx context.Context, after event.Position, limit int) ([]subscription.GiveUp, error) {
	if err := s.lock(ctx); err != nil {
		return nil, err
	}
	defer s.mu.Unlock()
	return first(s.giveUpsAt(func(p event.Position) bool { return p > after }), limit), nil
}

// PruneGiveUps implements subscription.Store.
func (s *Store) PruneGiveUps(ctx context.Context, through event.Position, limit int) (int, error) {
	if err := s.lockToWrite(ctx); err != nil {
		return 0, err
	}
	defer s.mu.Unlock()
	old := first(s.giveUpsAt(func(p event.Position) bool { return p <= through }), limit)
	for _, g := range old {
		delete(s.giveUps, giveUpKey{g.Position, g.Subscription})
	}
	return len(old), nil
}

func (s *Store) giveUpsAt(wanted func(event.Position) bool) (found []subscription.GiveUp) {
	for _, g := range s.giveUps {
		if wanted(g.Position) {
			found = append(found, g)
		}
	}
	slices.SortFunc(found, func(a, b subscription.GiveUp) int {
		return cmp.Or(cmp.Compare(a.Position, b.Position), cmp.Compare(a.Subscription, b.Subscription))
	})
	return found
}

func copySubscription(s subscription.Subscription) subscription.Subscription {
	s.Arguments = slices.Clone(s.Arguments)
	s.Began, s.Expires, s.OldSecretUntil = kept(s.Began), kept(s.Expires), kept(s.OldSecretUntil)
	s.Progress.LastDelivery, s.Progress.FailedSince = kept(s.Progress.LastDelivery), kept(s.Progress.FailedSince)
	return s
}
