package subscription

import (
	"context"
	"errors"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/retry"
	"github.com/earshot-mcp/earshot/core/internal/wake"
	"github.com/earshot-mcp/earshot/core/protocol"
)

const (
	forever             = 100 * 365 * 24 * time.Hour
	terminationAttempts = 3
)

// errChanged says that the subscription has expired, changed state or been moved, so its sender
// must drop what it is doing and look again.
var errChanged = errors.New("the subscription has changed")

// run serves the subscription through its states until it has ended.
func (s *sender) run(ctx context.Context) {
	defer s.saving.Wait()
	for ctx.Err() == nil {
		err := s.load(ctx, s.read)
		if errors.Is(err, ErrNotFound) || err == nil && s.sub.Ended() {
			return
		}
		if err == nil {
			err = s.serve(ctx)
		}
		if err != nil && !errors.Is(err, errChanged) {
			s.stalled(ctx, err)
		}
	}
}

func (s *sender) serve(ctx context.Context) error {
	if !s.config.Clock.Now().Before(s.sub.Expires) {
		return s.step(ctx, func(sub Subscription, now time.Time) (Subscription, bool) {
			return sub.ended(Expired, now), !now.Before(sub.Expires) // unless a refresh just made it
		})
	}
	if s.sub.State == Terminating {
		return s.terminate(ctx)
	}
	selection, err := s.config.Catalog.Select(s.sub.Owner, s.sub.Name, s.sub.Arguments)
	if refusal, ok := errors.AsType[*protocol.Error](err); ok {
		return s.step(ctx, func(sub Subscription, _ time.Time) (Subscription, bool) {
			sub.State, sub.Cause = Terminating, "the subscription is no longer authorized: "+refusal.Message
			return sub, true
		})
	}
	if err != nil {
		return err
	}
	return s.follow(ctx, selection)
}

func (s *sender) terminate(ctx context.Context) error {
	cause := protocol.Forbidden.Errorf("%s", s.sub.Cause).In(s.sub.Dialect)
	w, err := s.control(protocol.Control{Type: protocol.Terminated, Error: &cause})
	if err != nil {
		return err
	}
	for n := 1; ; n++ {
		outcome, err := s.attempt(ctx, w)
		if err != nil {
			return err
		}
		if outcome.Accepted() || n == terminationAttempts {
			return s.step(ctx, func(sub Subscription, now time.Time) (Subscription, bool) {
				return sub.ended(Terminated, now), true
			})
		}
		if err := s.wait(ctx, s.jitter(retry.Backoff(n)), nil); err != nil {
			return err
		}
	}
}

// step changes the state, unless somebody else has since this sender looked.
func (s *sender) step(ctx context.Context, next func(Subscription, time.Time) (Subscription, bool)) error {
	_, err := s.move(ctx, s.id, func(sub Subscription, now time.Time) (Subscription, bool) {
		if !s.sameLife(sub) {
			return sub, false
		}
		return next(sub, now)
	})
	return err
}

func (s *sender) sameLife(stored Subscription) bool {
	return stored.Salt == s.sub.Salt && stored.State == s.sub.State
}

// load reads the subscription. The sender's own progress stands unless the position was set anew.
func (s *sender) load(ctx context.Context, read func(context.Context, string) (view, error)) error {
	stored, err := read(ctx, s.id)
	if err != nil {
		return err
	}
	if stored.sub.Salt == s.sub.Salt {
		stored.sub.Progress = s.sub.Progress
	} else {
		s.gap = owedGap{}
	}
	s.view = stored
	return nil
}

// check brings the subscription up to date, and returns errChanged if the sender may not go on.
func (s *sender) check(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// It loops because a change may be committed while the last one is being read.
	for old := s.config.Lag > 0 && s.config.Clock.Now().Sub(s.loaded) >= s.config.Lag; old || wake.Fired(s.stale); old = false {
		before, read := s.sub, s.read
		if old {
			read = s.readRecent
		}
		if err := s.load(ctx, read); errors.Is(err, ErrNotFound) || err == nil && !s.sameLife(before) {
			return errChanged
		} else if err != nil {
			return err
		}
	}
	if !s.config.Clock.Now().Before(s.sub.Expires) {
		return errChanged
	}
	return nil
}

// wait returns nil when d has passed, early is closed, or the subscription is refreshed.
func (s *sender) wait(ctx context.Context, d time.Duration, early <-chan struct{}) error {
	until, refreshes := s.config.Clock.Now().Add(d), s.sub.Refreshes
	for {
		now := s.config.Clock.Now()
		passed, stop := clock.After(s.config.Clock, min(until.Sub(now), s.sub.Expires.Sub(now)))
		over := true
		select {
		case <-passed:
		case <-early:
		case <-ctx.Done():
		case <-s.stale:
			over = false
		}
		stop()
		if err := s.check(ctx); err != nil || over || s.sub.Refreshes != refreshes {
			return err
		}
	}
}
