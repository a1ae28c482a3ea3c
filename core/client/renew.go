package client

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/internal/random"
	"github.com/earshot-mcp/earshot/core/internal/retry"
)

const (
	// lookPeriod bounds how long a change by another process, or a jump of the clock, goes unnoticed.
	lookPeriod     = time.Minute
	refreshTimeout = 30 * time.Second
	// skewedWait follows a result that had expired already by our clock.
	skewedWait = 10 * time.Second
)

// RenewOptions say whom [Subscriber.Renew] tells of what. Both are optional, and may be called concurrently.
type RenewOptions struct {
	// OnTruncated hears of each refresh whose result says that events were skipped.
	OnTruncated func(Subscription)
	// OnError hears of each failure, which is then retried. The subscription is zero if the store
	// could not be listed.
	OnError func(Subscription, error)
}

func (o RenewOptions) failed(ctx context.Context, subscription Subscription, err error) {
	if o.OnError != nil && ctx.Err() == nil {
		o.OnError(subscription, err)
	}
}

// Renew refreshes every subscription in the store after about 60% of its lifetime, and completes
// pending ones, until ctx ends. Failures are retried with waits that grow to a minute.
func (s *Subscriber) Renew(ctx context.Context, options RenewOptions) {
	var keepers sync.WaitGroup
	defer keepers.Wait()
	var kept sync.Map
	for failures := 0; ctx.Err() == nil; {
		changed, wait := s.changed.Next(), lookPeriod
		records, err := s.config.Store.List(ctx)
		if failures++; err != nil {
			options.failed(ctx, Subscription{}, err)
			wait = retry.Backoff(failures)
		} else {
			failures = 0
		}
		for _, record := range records {
			if _, busy := kept.LoadOrStore(record.Key, true); !busy {
				keepers.Go(func() {
					defer s.changed.Fire() // the key may have been subscribed again meanwhile
					defer kept.Delete(record.Key)
					s.keep(ctx, record.Subscription, options)
				})
			}
		}
		s.wait(ctx, wait, changed)
	}
}

// keep renews one subscription for as long as it is in the store.
func (s *Subscriber) keep(ctx context.Context, subscription Subscription, options RenewOptions) {
	share := random.Jitter(s.config.Random, 600) // thousandths of the lifetime
	for failures := 0; ctx.Err() == nil; {
		changed := s.changed.Next()
		wait, err := s.renewIfDue(ctx, subscription.Key, share, options)
		switch {
		case errors.Is(err, ErrNotFound):
			return
		case err != nil:
			options.failed(ctx, subscription, err)
			failures++
			s.wait(ctx, random.Jitter(s.config.Random, retry.Backoff(failures)), nil)
		default:
			failures = 0
			s.wait(ctx, min(wait, lookPeriod), changed)
		}
	}
}

// renewIfDue returns how long the subscription can be left alone.
func (s *Subscriber) renewIfDue(ctx context.Context, key string, share time.Duration, options RenewOptions) (time.Duration, error) {
	release, err := s.turns.take(ctx, key)
	if err != nil {
		return 0, err
	}
	release = sync.OnceFunc(release)
	defer release()
	ctx, cancel := clock.WithTimeout(ctx, s.config.Clock, refreshTimeout)
	defer cancel()
	record, err := s.config.Store.Get(ctx, key)
	if wait := record.untilDue(share, s.config.Clock.Now()); err != nil || wait > 0 {
		return wait, err
	}
	renewed, err := s.send(ctx, key)
	release() // the application may answer with a call of its own
	if err == nil && renewed.Truncated && options.OnTruncated != nil {
		options.OnTruncated(renewed)
	}
	return 0, err
}

func (r Record) untilDue(share time.Duration, now time.Time) time.Duration {
	switch lifetime := r.RefreshBefore.Sub(r.Refreshed); {
	case r.Status != Active:
		return 0
	case r.RefreshBefore.IsZero():
		return Indefinite
	case r.Refreshed.IsZero(): // the application wrote the record itself
		return 0
	case lifetime <= 0:
		return r.Refreshed.Add(skewedWait).Sub(now)
	default:
		return r.Refreshed.Add(lifetime / 1000 * share).Sub(now)
	}
}

func (s *Subscriber) wait(ctx context.Context, d time.Duration, early <-chan struct{}) {
	passed, stop := clock.After(s.config.Clock, d)
	defer stop()
	select {
	case <-passed:
	case <-early:
	case <-ctx.Done():
	}
}
