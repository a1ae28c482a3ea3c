//go:build unix

package postgres

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/postgres/postgrestest"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/lease"
)

// network counts what a store sends, and can drop it.
type network struct {
	writes atomic.Int64
	drops  atomic.Bool
}

type link struct {
	net.Conn
	network *network
}

func (l link) Write(data []byte) (int, error) {
	if l.network.writes.Add(1); l.network.drops.Load() {
		return len(data), nil
	}
	return l.Conn.Write(data)
}

// openOver opens a store whose main pool is one connection over the network.
func openOver(t *testing.T, n *network) *Store {
	s := openAt(t, postgrestest.URL(t)+"&pool_max_conns=1")
	config := s.db.pool.Config()
	dial := config.ConnConfig.DialFunc
	config.ConnConfig.DialFunc = func(ctx context.Context, kind, address string) (net.Conn, error) {
		c, err := dial(ctx, kind, address)
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { c.Close() })
		return link{c, n}, nil
	}
	s.db.pool.Close()
	db, err := connect(config, s.db.schema)
	require.NoError(t, err)
	s.db = db
	return s
}

func TestCallsEndWhenTheNetworkDropsEverything(t *testing.T) {
	ctx, n := t.Context(), &network{}
	s := openOver(t, n)
	for i, call := range []func() error{
		func() error { return errorOf(s.Bounds(ctx)) },
		func() error { return grow(ctx, s, 1) },
		func() error { return s.Import(ctx, stream(nil)) },
		func() error { // last, since the attempt to connect goes on until connect_timeout
			s.db.pool.Reset()
			return errorOf(s.Bounds(ctx))
		},
	} {
		n.drops.Store(false)
		s.db.timeout = operationTimeout
		require.Zero(t, headOf(t, s), "the next call finds the network back")
		n.drops.Store(true)
		s.db.timeout = 50 * time.Millisecond
		assert.ErrorIs(t, call(), errNoAnswer, "call %d", i)
	}
}

func TestACommitEndsWhenTheNetworkDropsEverything(t *testing.T) {
	n := &network{}
	s := openOver(t, n)
	assert.ErrorIs(t, s.Append(t.Context(), nil, func(bounds event.Bounds, _ map[string]bool) []event.Entry {
		n.drops.Store(true)
		s.db.timeout = 50 * time.Millisecond
		return next(bounds, 1)
	}), errNoAnswer)
}

func TestACrashLosesNothingAndTheFirstCallAfterItSucceeds(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), postgrestest.Start(t)
	url := cluster.URL + "&synchronous_commit=off"
	s, idle := openAt(t, url), openAt(t, url)
	heard := watch(t, s, time.Hour)
	finish := stall(ctx, t, idle)
	assert.Zero(t, headOf(t, idle), "which takes a second connection")
	require.NoError(t, finish())
	expect(t, heard, appended)
	require.NoError(t, errorOf(idle.TakeLease(ctx, "worker", time.Hour)))
	require.NoError(t, grow(ctx, s, 1))

	cluster.Crash()
	assert.Error(t, grow(ctx, s, 1))
	require.NoError(t, cluster.Restart())

	expect(t, heard, appended, changed, freed)
	assert.NoError(t, grow(ctx, idle, 1))
	assert.NoError(t, idle.Attend(ctx, "worker", time.Hour))
	assert.EqualValues(t, 3, headOf(t, s))
	expect(t, heard, appended)
}

// To a worker, a restart looks the same as the promotion of a replica that lacks the last commits.
func TestATermEndsWithTheServerThatGaveIt(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), postgrestest.Start(t)
	s := openAt(t, cluster.URL)
	term, err := s.TakeLease(ctx, "holder", time.Hour)
	require.NoError(t, err)
	require.NoError(t, cluster.Restart())

	assert.ErrorIs(t, grow(lease.WithTerm(ctx, term), s, 1), lease.ErrLost)
	assert.ErrorIs(t, s.RenewLease(ctx, term, time.Hour), lease.ErrLost)
	early, err := s.TakeLease(ctx, "other", time.Hour)
	require.NoError(t, err)
	assert.Zero(t, early, "the holder may still be delivering")

	require.NoError(t, s.ReleaseLease(ctx, "holder"))
	next, err := s.TakeLease(ctx, "other", time.Hour)
	require.NoError(t, err)
	assert.Greater(t, next, term+1, "the old server may have given that one out")
	assert.NoError(t, grow(lease.WithTerm(ctx, next), s, 1))
	assert.NoError(t, s.RenewLease(ctx, next, time.Hour))
}

// Behind a transaction pooler, the connection that listens outlasts the server.
func TestThePollNoticesAnotherServer(t *testing.T) {
	t.Parallel()
	ctx, cluster := t.Context(), postgrestest.Start(t)
	s, heard := openAt(t, cluster.URL), make(chan news, 100)
	s.pollEvery = 10 * time.Millisecond
	var polling sync.WaitGroup
	t.Cleanup(polling.Wait)
	polling.Go(func() {
		s.poll(ctx, Watcher{Appended: func() { heard <- appended }, Connected: func() { heard <- connected }})
	})
	require.NoError(t, grow(ctx, s, 1))
	expect(t, heard, appended)
	require.NoError(t, cluster.Restart())
	expect(t, heard, connected)
}
