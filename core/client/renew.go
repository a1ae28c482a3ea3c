package client

import (
	"context"
	"errors"
	"fmt"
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
	// shortestWait keeps a lifetime of next to nothing from flooding the server.
	shortestWait = 100 * time.Millisecond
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
	r := &renewal{Subscriber: s, ctx: ctx, options: options, pokes: map[string]chan struct{}{}}
	s.renewals.Store(r, nil)
	defer s.renewals.Delete(r)
	defer r.join()
	for failures := 0; ctx.Err() == nil; {
		wait := lookPeriod
		records, err := s.config.Store.List(ctx)
		if failures++; err != nil {
			options.failed(ctx, Subscription{}, err)
			wait = retry.Backoff(failures)
		} else {
			failures = 0
		}
		for _, record := range records {
			r.poke(record.Subscription)
		}
		r.wait(wait, nil)
	}
}

// changed tells each running Renew of a request that may have moved an expiry.
func (s *Subscriber) changed(subscription Subscription) {
	for r := range s.renewals.Range {
		r.(*renewal).poke(subscription)
	}
}

// renewal is one run of Renew. Each subscription has a keeper of its own, so that a request that
// hangs delays no other, and a change wakes only the keeper that it concerns.
type renewal struct {
	*Subscriber
	ctx     context.Context
	options RenewOptions
	keepers sync.WaitGroup

	mu    sync.Mutex
	pokes map[string]chan struct{} // by key, for each keeper
}

// poke makes the subscription's keeper look at the store again, or starts one.
func (r *renewal) poke(subscription Subscription) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if poked, kept := r.pokes[subscription.Key]; kept {
		select {
		case poked <- struct{}{}:
		default:
		}
	} else if r.ctx.Err() == nil {
		poked = make(chan struct{}, 1)
		r.pokes[subscription.Key] = poked
		r.keepers.Go(func() { r.keep(subscription, poked) })
	}
}

// retire lets a keeper go, unless it has been poked: its key may have been subscribed again.
func (r *renewal) retire(key string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case <-r.pokes[key]:
		return false
	default:
		delete(r.pokes, key)
		return true
	}
}

// join waits for the keepers, once the context has ended.
func (r *renewal) join() {
	r.mu.Lock()
	clear(r.pokes) // after this lock no poke starts a keeper
	r.mu.Unlock()
	r.keepers.Wait()
}

// keep renews one subscription for as long as it is in the store.
func (r *renewal) keep(subscription Subscription, poked <-chan struct{}) {
	share := random.Jitter(r.config.Random, 600) // thousandths of the lifetime
	for failures := 0; r.ctx.Err() == nil; {
		wait, err := r.renewIfDue(&subscription, share)
		switch {
		case errors.Is(err, ErrNotFound):
			if r.retire(subscription.Key) {
				return
			}
		case err != nil:
			r.options.failed(r.ctx, subscription, err)
			failures++
			r.wait(random.Jitter(r.config.Random, retry.Backoff(failures)), nil)
		default:
			failures = 0
			r.wait(min(wait, lookPeriod), poked)
		}
	}
}

// renewIfDue brings subscription up to date, and returns how long it can be left alone.
func (r *renewal) renewIfDue(subscription *Subscription, share time.Duration) (time.Duration, error) {
	release, err := r.turns.take(r.ctx, subscription.Key)
	if err != nil {
		return 0, err
	}
	release = sync.OnceFunc(release)
	defer release()
	ctx, cancel := clock.WithTimeout(r.ctx, r.config.Clock, refreshTimeout)
	defer cancel()
	record, err := r.config.Store.Get(ctx, subscription.Key)
	if err != nil {
		return 0, err
	}
	*subscription = record.Subscription
	if wait := record.untilDue(share, r.config.Clock.Now()); wait > 0 {
		return wait, nil
	}
	renewed, err := r.send(ctx, record.Key)
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("%w: %w", context.Cause(ctx), err) // a clock's timeout shows only as the cause
	}
	release() // the application may answer with a call of its own
	if renewed.Truncated && r.options.OnTruncated != nil {
		r.options.OnTruncated(renewed)
	}
	return 0, err
}

func (r Record) untilDue(share time.Duration, now time.Time) time.Duration {
	switch lifetime := r.RefreshBefore.Sub(r.Refreshed); {
	case r.Status != Active, r.Renewing: // the server may have other terms than the record
		return 0
	case r.RefreshBefore.IsZero():
		return Indefinite
	case r.Refreshed.IsZero(): // the application wrote the record itself
		return 0
	case lifetime <= 0:
		return r.Refreshed.Add(skewedWait).Sub(now)
	default:
		return r.Refreshed.Add(max(lifetime/1000*share, shortestWait)).Sub(now)
	}
}

func (r *renewal) wait(d time.Duration, early <-chan struct{}) {
	passed, stop := clock.After(r.config.Clock, d)
	defer stop()
	select {
	case <-passed:
	case <-early:
	case <-r.ctx.Done():
	}
}
