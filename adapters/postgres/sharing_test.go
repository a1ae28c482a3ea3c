//go:build unix

package postgres

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/lease"
	"github.com/earshot-mcp/earshot/core/transfer"
)

// stall begins an append of one event, and holds it inside its transaction until finish is called.
func stall(ctx context.Context, t *testing.T, s *Store) (finish func() error) {
	inside, resume, done := make(chan struct{}), make(chan struct{}), make(chan error, 1)
	go func() {
		done <- s.Append(ctx, nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
			close(inside)
			<-resume
			return next(bounds, 1)
		})
	}()
	select {
	case <-inside:
	case err := <-done:
		require.FailNow(t, "the append ended before its plan", "%v", err)
	}
	finish = sync.OnceValue(func() error {
		close(resume)
		return <-done
	})
	t.Cleanup(func() { _ = finish() })
	return finish
}

// openWatched opens a store, with a function that returns once the server has made it wait for a lock.
func openWatched(t *testing.T, url string) (s *Store, awaitBlocked func()) {
	name, c := rand.Text(), outsider(t, url)
	return openAt(t, url+"&application_name="+name), func() {
		require.Eventually(t, func() (blocked bool) {
			err := c.QueryRow(t.Context(), `SELECT true FROM pg_stat_activity WHERE application_name = $1 AND wait_event_type = 'Lock'`, name).Scan(&blocked)
			return err == nil
		}, time.Minute, time.Millisecond)
	}
}

func TestAnAppendCannotOvertakeOneThatCommitsLate(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)+"&default_transaction_isolation=serializable"
	slow := openAt(t, url)
	quick, awaitBlocked := openWatched(t, url)
	finish, done := stall(ctx, t, slow), make(chan error, 1)
	go func() { done <- grow(ctx, quick, 1) }()
	awaitBlocked()
	assert.Zero(t, headOf(t, quick))
	require.NoError(t, finish())
	require.NoError(t, <-done)
	assert.EqualValues(t, 2, headOf(t, slow))
}

func TestTheNextTermWaitsForAWriteOfTheLast(t *testing.T) {
	ctx, url := t.Context(), postgrestest.URL(t)
	holder := openAt(t, url)
	heir, awaitBlocked := openWatched(t, url)
	require.NoError(t, errorOf(holder.TakeLease(ctx, "holder", time.Hour)))
	term := lease.WithTerm(ctx, 1)
	finish, taken := stall(term, t, holder), make(chan error, 1)
	require.NoError(t, holder.RenewLease(ctx, 1, 0))
	go func() { taken <- errorOf(heir.TakeLease(ctx, "heir", time.Hour)) }()
	awaitBlocked()
	require.NoError(t, finish())
	require.NoError(t, <-taken)
	assert.ErrorIs(t, grow(term, holder, 1), lease.ErrLost)
	assert.NoError(t, grow(lease.WithTerm(ctx, 2), heir, 1))
	assert.EqualValues(t, 2, headOf(t, heir))
}

func TestARenewalWaitsNeitherForAWriteNorForItsConnection(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	require.NoError(t, errorOf(s.TakeLease(ctx, "holder", time.Hour)))
	finish := stall(lease.WithTerm(ctx, 1), t, s)
	assert.NoError(t, s.RenewLease(ctx, 1, time.Hour))
	assert.NoError(t, s.Attend(ctx, "holder", time.Hour))
	assert.NoError(t, finish())
}

func TestAFrozenHolderLosesItsLocksAndCommitsNothing(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), postgrestest.URL(t)
	frozen, heir := openAt(t, url), openAt(t, url)
	require.NoError(t, errorOf(frozen.TakeLease(ctx, "frozen", time.Hour)))
	wake := stall(lease.WithTerm(ctx, 1), t, frozen)
	require.NoError(t, frozen.RenewLease(ctx, 1, 0))

	term, err := heir.TakeLease(ctx, "heir", time.Hour)
	require.NoError(t, err)
	assert.EqualValues(t, 2, term)
	assert.Error(t, wake())
	assert.Zero(t, headOf(t, frozen))
	assert.NoError(t, grow(ctx, frozen, 1))
}

func TestOneTransactionOfAStoreAtATimeAsksForALock(t *testing.T) {
	ctx, s := t.Context(), openAt(t, postgrestest.URL(t)+"&pool_max_conns=2")
	finish := stall(ctx, t, s)
	var waiters sync.WaitGroup
	for range 4 {
		waiters.Go(func() { assert.NoError(t, grow(ctx, s, 1)) })
	}
	require.Eventually(t, func() bool {
		q := s.db.turns.count(logLock, 0)
		s.db.turns.mutex.Lock()
		defer s.db.turns.mutex.Unlock()
		return q.length == 5
	}, time.Minute, time.Millisecond)
	assert.Zero(t, headOf(t, s), "a connection is left for readers")
	assert.NoError(t, finish())
	waiters.Wait()
	assert.Empty(t, s.db.turns.queues)
}

func TestACopyMayWaitLongerThanAWrite(t *testing.T) {
	t.Parallel()
	ctx, url := t.Context(), postgrestest.URL(t)
	other := openAt(t, url)
	from, to := openAt(t, url+"&idle_in_transaction_session_timeout=2000"), openAt(t, postgrestest.URL(t))
	require.NoError(t, grow(ctx, from, 1))
	outlastAWrite := sync.OnceFunc(func() {
		stall(ctx, t, other)
		require.NoError(t, grow(ctx, from, 1))
	})
	counts, err := transfer.Copy(ctx, from, to, func(bool, transfer.Counts) { outlastAWrite() })
	require.NoError(t, err)
	assert.Equal(t, 1, counts.Entries)
}

func TestTheRollForgetsWhoHasBeenGoneForAnHour(t *testing.T) {
	ctx, s := t.Context(), openAt(t, restore(t, "format1.sql"))
	require.NoError(t, s.Attend(ctx, "new", time.Hour))
	alive, err := s.Roll(ctx)
	require.NoError(t, err)
	assert.Equal(t, map[string]bool{"new": true}, alive)
}
