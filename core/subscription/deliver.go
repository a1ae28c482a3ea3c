package subscription

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
)

const (
	saveDelay    = 250 * time.Millisecond // progress waits this long, to share a commit
	storeBackoff = time.Second
	stopGrace    = 11 * time.Second // outlasts an attempt in flight; the last save gets as much again
)

// Deliver runs one sender for each subscription until ctx ends. It then lets attempts in flight
// finish and saves all progress, so that a clean stop repeats nothing; its error is that of this
// save. A failing store is logged and waited for. Run one Deliver per store at a time.
func (s *Service) Deliver(ctx context.Context) error {
	if err := s.config.checkDelivery(); err != nil {
		return err
	}
	inFlight, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	s.config.Log.Wake() // the store may have become another since the last Deliver, as when a replica is promoted

	var tasks sync.WaitGroup
	tasks.Go(func() { s.saveLazily(ctx) })
	s.dispatch(ctx, func(id string, done func()) {
		tasks.Go(func() {
			defer done()
			(&sender{Service: s, id: id, inFlight: inFlight}).run(ctx)
		})
	})
	stop := s.config.Clock.AfterFunc(stopGrace, abort)
	tasks.Wait()
	stop()

	unsaved := s.notes.snapshot()
	if len(unsaved) == 0 {
		return nil
	}
	defer s.notes.drop(unsaved) // whoever delivers next starts from the store
	ctx, cancel := clock.WithTimeout(context.WithoutCancel(ctx), s.config.Clock, stopGrace)
	defer cancel()
	return s.saveProgress(ctx, nil)
}

// dispatch starts a sender for every subscription that needs one and has none.
func (s *Service) dispatch(ctx context.Context, start func(id string, done func())) {
	var running sync.Map
	for ctx.Err() == nil {
		changed := s.changed.Next()
		all, err := s.config.Store.Subscriptions(ctx)
		if err != nil {
			s.stalled(ctx, fmt.Errorf("list subscriptions: %w", err))
			continue
		}
		for _, sub := range all {
			if sub.Ended() {
				continue
			}
			if _, busy := running.LoadOrStore(sub.ID, true); !busy {
				start(sub.ID, func() {
					running.Delete(sub.ID)
					s.changed.Fire() // it may have been subscribed again while its sender wound down
				})
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
}

func (s *Service) saveLazily(ctx context.Context) {
	for ctx.Err() == nil {
		if added := s.notes.added.Next(); len(s.notes.snapshot()) == 0 {
			select {
			case <-added:
			case <-ctx.Done():
			}
		}
		if clock.Sleep(ctx, s.config.Clock, saveDelay) == nil && len(s.notes.snapshot()) > 0 {
			if err := s.saveProgress(ctx, nil); err != nil {
				s.stalled(ctx, err)
			}
		}
	}
}

// stalled reports a failure of the store and waits before the caller tries again.
func (s *Service) stalled(ctx context.Context, err error) {
	if ctx.Err() == nil {
		s.config.Logger.Error("delivery stalled", "error", err)
		if s.config.Stalled != nil {
			s.config.Stalled(err)
		}
		_ = clock.Sleep(ctx, s.config.Clock, storeBackoff) // the caller's loop sees the end of ctx
	}
}
