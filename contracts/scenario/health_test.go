package scenario

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/backfill"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
	"github.com/earshot-mcp/earshot/core/report"
	"github.com/earshot-mcp/earshot/core/worker"
)

// ailingStore is a shared store that fails one kind of write, and takes all others.
type ailingStore struct {
	*memstore.Store
	marksFail, grantsDamaged atomic.Bool
}

func (s *ailingStore) SaveMarks(ctx context.Context, scope string, save []backfill.Mark, forget []message.ID) error {
	if s.marksFail.Load() {
		return errors.New("the table is locked")
	}
	return s.Store.SaveMarks(ctx, scope, save, forget)
}

func (s *ailingStore) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	if s.grantsDamaged.Load() && name == "OAuth grants" {
		return report.Classed(report.Damaged, errors.New("an index is damaged"))
	}
	return s.Store.UpdateDocument(ctx, name, update)
}

// Verify finds nothing, as a search that reads no index.
func (*ailingStore) Verify(context.Context) error { return nil }

// silentDiscord never connects, and never answers.
type silentDiscord struct{ worker.Discord }

func (silentDiscord) Now() time.Time { return time.Now() }

func (silentDiscord) Direct(ctx context.Context, _ message.ID) (message.Channel, error) {
	<-ctx.Done()
	return message.Channel{}, ctx.Err()
}

func (silentDiscord) Listen(ctx context.Context, _ message.Listener) error {
	<-ctx.Done()
	return nil
}

func runWorker(t *testing.T, name string, store worker.Store) *worker.Worker {
	w, err := worker.Open(t.Context(), worker.Config{
		Scope: inbox.Scope{Bot: 1, Author: 2}, Owner: "me", Name: name,
		Store: store, Discord: silentDiscord{}, Poster: struct{ callback.Poster }{},
	})
	require.NoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, w.Run(t.Context())) })
	t.Cleanup(running.Wait)
	return w
}

func TestAWorkerThatRestsAfterAFailedTermIsNoHealthyStandby(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &ailingStore{Store: memstore.New()}
		store.marksFail.Store(true)
		w := runWorker(t, "first", store)
		for second := range 600 {
			pass(time.Second)
			require.Equal(t, report.Unavailable, w.Health(t.Context()).Store, "second %d", second)
		}
		assert.Contains(t, w.Report().Trouble.Cause, "the table is locked")

		runWorker(t, "second", store.Store)
		pass(5 * time.Minute)
		assert.Equal(t, report.HealthOf(report.OK, report.Standby), w.Health(t.Context()))
	})
}

func TestDamageThatNoSearchFindsCountsWhileWritesKeepMeetingIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &ailingStore{Store: memstore.New()}
		w := runWorker(t, "only", store)
		pass(time.Second)
		store.grantsDamaged.Store(true)
		for range 10 {
			require.Error(t, w.Grants().Announce(t.Context(), grant.Issuer{Key: grant.KeyOf("secret")}))
			pass(time.Second)
			require.Equal(t, report.Damaged, w.Health(t.Context()).Store)
		}

		store.grantsDamaged.Store(false)
		pass(5 * time.Second)
		assert.Equal(t, report.OK, w.Health(t.Context()).Store)
	})
}
