package storetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/lease"
)

// LeaseStore is a lease.Store with the ports that it fences.
type LeaseStore interface {
	Store
	lease.Store
}

// Lease checks a lease.Store.
func Lease(t *testing.T, open func(*testing.T) LeaseStore) {
	leaseTerms(t, open)
	leaseRoll(t, open)
	leaseFences(t, open)
}

func take(t *testing.T, s lease.Store, worker string, ttl time.Duration) lease.Term {
	t.Helper()
	return got(s.TakeLease(t.Context(), worker, ttl))(t)
}

// elapse returns once d has passed on the store's clock.
func elapse(t *testing.T, s lease.Store, d time.Duration) {
	t.Helper()
	require.NoError(t, s.Attend(t.Context(), "timer", d))
	require.Eventually(t, func() bool {
		alive, err := s.Roll(t.Context())
		return err == nil && !alive["timer"]
	}, time.Minute, time.Millisecond)
}

func leaseTerms(t *testing.T, open func(*testing.T) LeaseStore) {
	t.Run("the lease has one holder, who may begin the next term", func(t *testing.T) {
		s := open(t)
		assert.EqualValues(t, 1, take(t, s, "a", time.Hour))
		assert.Zero(t, take(t, s, "b", time.Hour))
		assert.NoError(t, s.RenewLease(t.Context(), 1, time.Hour))
		assert.EqualValues(t, 2, take(t, s, "a", time.Hour))
	})
	t.Run("only the holder's release frees the lease", func(t *testing.T) {
		s := open(t)
		require.NoError(t, s.ReleaseLease(t.Context(), "a"))
		take(t, s, "a", time.Hour)
		require.NoError(t, s.ReleaseLease(t.Context(), "b"))
		assert.Zero(t, take(t, s, "b", time.Hour))
		require.NoError(t, s.ReleaseLease(t.Context(), "a"))
		assert.EqualValues(t, 2, take(t, s, "b", time.Hour))
	})
	t.Run("a term runs out", func(t *testing.T) {
		s := open(t)
		take(t, s, "a", 5*time.Millisecond)
		elapse(t, s, 5*time.Millisecond)
		assert.EqualValues(t, 2, take(t, s, "b", time.Hour))
	})
	t.Run("a renewal sets the end of a term anew, later or sooner", func(t *testing.T) {
		s, ttl := open(t), time.Millisecond
		for s.RenewLease(t.Context(), take(t, s, "a", ttl), time.Hour) != nil { // too slow for this ttl
			ttl *= 2
			require.Less(t, ttl, time.Minute)
		}
		elapse(t, s, ttl)
		assert.Zero(t, take(t, s, "b", time.Hour))
		require.NoError(t, s.RenewLease(t.Context(), take(t, s, "a", time.Hour), 0))
		assert.NotZero(t, take(t, s, "b", time.Hour))
	})
	t.Run("of concurrent takers one wins", func(t *testing.T) {
		s := open(t)
		var terms atomic.Int64
		together(func(worker, round int) {
			term, err := s.TakeLease(t.Context(), fmt.Sprint(worker, round), time.Hour)
			assert.NoError(t, err)
			terms.Add(int64(term))
		})
		assert.EqualValues(t, 1, terms.Load())
	})
	t.Run("a cancelled context fails every call and changes nothing", func(t *testing.T) {
		s, ctx := open(t), cancelled(t)
		term := take(t, s, "a", time.Hour)
		for _, err := range []error{
			errorOf(s.TakeLease(ctx, "a", 0)), s.RenewLease(ctx, term, 0), s.ReleaseLease(ctx, "a"), s.Attend(ctx, "b", time.Hour), errorOf(s.Roll(ctx)),
		} {
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.NoError(t, s.RenewLease(t.Context(), term, time.Hour))
		assert.NotContains(t, got(s.Roll(t.Context()))(t), "b")
	})
}

func leaseRoll(t *testing.T, open func(*testing.T) LeaseStore) {
	t.Run("the roll goes by each worker's last attendance", func(t *testing.T) {
		s := open(t)
		assert.Empty(t, got(s.Roll(t.Context()))(t))
		for worker, ttls := range map[string][]time.Duration{
			"here": {time.Hour}, "left": {time.Hour, 0}, "back": {0, time.Hour}, "never came": {0}, "silent": {5 * time.Millisecond},
		} {
			for _, ttl := range ttls {
				require.NoError(t, s.Attend(t.Context(), worker, ttl))
			}
		}
		elapse(t, s, 5*time.Millisecond)
		assert.Equal(t, map[string]bool{"here": true, "left": false, "back": true, "never came": false, "silent": false, "timer": false},
			got(s.Roll(t.Context()))(t))
	})
	t.Run("the lease and the roll are no part of a transfer", func(t *testing.T) {
		s := open(t)
		term := take(t, s, "a", time.Hour)
		require.NoError(t, s.Attend(t.Context(), "a", time.Hour))
		assert.True(t, got(s.Empty(t.Context()))(t))
		holds(t, holding(t, s, Everything()), Everything())
		assert.NoError(t, s.RenewLease(t.Context(), term, time.Hour))
	})
}

func leaseFences(t *testing.T, open func(*testing.T) LeaseStore) {
	for name, end := range map[string]func(*testing.T, LeaseStore){
		"has not begun": func(*testing.T, LeaseStore) {},
		"has run out":   func(t *testing.T, s LeaseStore) { take(t, s, "a", 0) },
		"was released": func(t *testing.T, s LeaseStore) {
			take(t, s, "a", time.Hour)
			require.NoError(t, s.ReleaseLease(t.Context(), "a"))
		},
		"another has followed": func(t *testing.T, s LeaseStore) { take(t, s, "a", 0); take(t, s, "b", time.Hour) },
		"its holder replaced":  func(t *testing.T, s LeaseStore) { take(t, s, "a", time.Hour); take(t, s, "a", time.Hour) },
	} {
		t.Run("nothing is written under a term that "+name, func(t *testing.T) {
			s, ctx := open(t), lease.WithTerm(t.Context(), 1)
			end(t, s)
			assert.ErrorIs(t, s.RenewLease(t.Context(), 1, time.Hour), lease.ErrLost)
			assert.ErrorIs(t, s.Import(ctx, stream(Everything(), nil)), lease.ErrLost)
			assert.ErrorIs(t, additions["Claim"](ctx, s, 100), lease.ErrLost)
			holding(t, s, Everything())
			for name, err := range everyWrite(ctx, s, 100) {
				assert.ErrorIs(t, err, lease.ErrLost, name)
			}
			holds(t, s, Everything())
		})
	}
	t.Run("the holder writes, and so does whoever names no term", func(t *testing.T) {
		s := holding(t, open(t), Everything())
		for n, ctx := range []context.Context{lease.WithTerm(t.Context(), take(t, s, "a", time.Hour)), t.Context()} {
			for name, err := range everyWrite(ctx, s, 100+n) {
				assert.NoError(t, err, name)
			}
			assert.NoError(t, errorOf(s.Find(t.Context(), fmt.Sprint(100+n))))
		}
	})
	t.Run("no write of a term commits once the next has begun", func(t *testing.T) {
		s := open(t)
		var n atomic.Int64
		for range rounds {
			ctx := lease.WithTerm(t.Context(), take(t, s, "a", time.Hour))
			var begun, writers sync.WaitGroup
			var replaced atomic.Bool
			for name, add := range additions {
				begun.Add(1)
				writers.Go(func() {
					err := add(ctx, s, 100+int(n.Add(1)))
					for begun.Done(); err == nil && !replaced.Load(); {
						err = add(ctx, s, 100+int(n.Add(1)))
					}
					assert.True(t, err == nil || errors.Is(err, lease.ErrLost), "%s: %v", name, err)
				})
			}
			begun.Wait()
			_, err := s.TakeLease(t.Context(), "a", time.Hour)
			replaced.Store(true)
			before := len(exported(t, s.Export(t.Context())))
			writers.Wait()
			require.NoError(t, err)
			require.Equal(t, before, len(exported(t, s.Export(t.Context()))))
		}
	})
}
