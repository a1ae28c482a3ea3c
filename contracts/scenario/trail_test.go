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
	"github.com/earshot-mcp/earshot/core/document"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/report"
)

// trailStore counts its commits, and can refuse them.
type trailStore struct {
	document.Store
	commits atomic.Int32
	away    atomic.Bool
}

func (s *trailStore) UpdateDocument(ctx context.Context, name string, update func([]byte) ([]byte, error)) error {
	if s.away.Load() {
		return errors.New("the store is away")
	}
	s.commits.Add(1)
	return s.Store.UpdateDocument(ctx, name, update)
}

func TestTheTrailSharesCommitsOutlastsAnOutageAndIsSavedAtAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &trailStore{Store: memstore.New()}
		stored := func() report.Trail {
			trail, err := report.ReadTrail(t.Context(), store, nil)
			require.NoError(t, err)
			return trail
		}
		tracker := report.NewTracker(store, nil, nil)
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { tracker.Run(ctx) })

		for p := event.Position(1); p <= 1000; p++ {
			tracker.Handed([]feed.Way{feed.ByStream, report.ByWebhook}[p%2], p)
			pass(time.Millisecond)
		}
		pass(time.Hour)
		assert.EqualValues(t, 1, store.commits.Load())
		assert.Equal(t, report.Positions{{1, 1000}}, stored().Taken)
		assert.Equal(t, []feed.Way{feed.ByStream}, stored().TakenBy(2))

		store.away.Store(true)
		tracker.Failed(7)
		pass(time.Minute)
		assert.True(t, tracker.Unsaved().Failed.Has(7))
		store.away.Store(false)
		pass(2 * time.Second)
		assert.True(t, stored().Failed.Has(7))

		tracker.Handed(feed.ByPoll, 1001)
		stop()
		running.Wait()
		assert.Equal(t, []feed.Way{feed.ByPoll}, stored().TakenBy(1001))
	})
}
