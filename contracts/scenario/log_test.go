package scenario

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
)

func note(id string) event.Event { return event.Event{ID: id, Name: "note", Data: []byte("{}")} }

func openLog(t *testing.T, store event.Store, capacity int) *event.Log {
	log, err := event.Open(t.Context(), event.Config{Store: store, Clock: clock.System{}, Random: rand.Reader, Capacity: capacity})
	require.NoError(t, err)
	return log
}

// slowStore holds each commit until it is released.
type slowStore struct {
	event.Store
	release chan struct{}
	commits atomic.Int32
}

func (s *slowStore) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	select {
	case <-s.release:
	case <-ctx.Done():
		return ctx.Err()
	}
	s.commits.Add(1)
	return s.Store.Append(ctx, ids, plan)
}

func TestAppendsThatWaitShareACommitAndOutliveAnotherCallersCancellation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{Store: memstore.New(), release: make(chan struct{})}
		log := openLog(t, store, 0)
		var appends sync.WaitGroup
		impatient, cancel := context.WithCancel(t.Context())
		for i := range 50 {
			if i < 2 {
				appends.Go(func() { assert.ErrorIs(t, log.Append(impatient, note("never")), context.Canceled) })
			} else {
				appends.Go(func() { assert.NoError(t, log.Append(t.Context(), note(fmt.Sprint(i)))) })
			}
			synctest.Wait()
		}
		cancel()
		synctest.Wait()
		close(store.release)
		appends.Wait()

		bounds, err := log.Bounds(t.Context())
		require.NoError(t, err)
		require.Equal(t, 48, bounds.Events)
		require.EqualValues(t, 1, store.commits.Load())
	})
}

func TestAFullLogTakesRepeatsAndGapsButNoNewEvent(t *testing.T) {
	log := openLog(t, memstore.New(), 2)
	outcomes, err := log.AppendAll(t.Context(), []event.Event{note("a"), note("a"), note("b"), note("c"), note("b")})
	require.NoError(t, err)
	require.Equal(t, []event.Outcome{event.Recorded, event.Duplicate, event.Recorded, event.Full, event.Duplicate}, outcomes)
	require.NoError(t, log.AppendGap(t.Context(), "note"))
	require.ErrorIs(t, log.Append(t.Context(), note("c")), event.ErrFull)
}

func TestWhatCouldNeverBeDeliveredIsNotAppended(t *testing.T) {
	log := openLog(t, memstore.New(), 0)
	for data, want := range map[string]string{
		``: "JSON object", `[]`: "JSON object", `{"a":`: "JSON object",
		`{"a":"` + strings.Repeat("x", 262_144) + `"}`: "a webhook body holds 262144",
	} {
		require.ErrorContains(t, log.Append(t.Context(), event.Event{ID: "a", Name: "note", Data: []byte(data)}), want)
	}
	require.ErrorContains(t, log.Append(t.Context(), note("")), "needs an ID")
}

// busyStore counts reads, and can do something just after a commit or report it as failed.
type busyStore struct {
	event.Store
	reads       int
	afterCommit func() error
}

func (s *busyStore) Read(ctx context.Context, after event.Position, limit int) (event.Point, []event.Entry, error) {
	s.reads++
	return s.Store.Read(ctx, after, limit)
}

func (s *busyStore) Append(ctx context.Context, ids []string, plan func(event.Bounds, map[string]bool) []event.Entry) error {
	if err := s.Store.Append(ctx, ids, plan); err != nil || s.afterCommit == nil {
		return err
	}
	return s.afterCommit()
}

func TestAFollowerThatKeepsUpReadsNoStore(t *testing.T) {
	store := &busyStore{Store: memstore.New()}
	log, e := openLog(t, store, 0), note("a")
	require.NoError(t, log.Append(t.Context(), e))
	copy(e.Data, "[]")
	page, err := log.Follow(t.Context(), event.Point{})
	require.NoError(t, err)
	assert.True(t, page.Last)
	assert.Zero(t, store.reads)

	stored, err := log.Read(t.Context(), event.Point{})
	require.NoError(t, err)
	assert.Equal(t, stored.Entries, page.Entries)
}

func TestAFollowerReadsTheStoreWhenMemoryMayBeWrong(t *testing.T) {
	foreign := func(log *event.Log, store *busyStore) error {
		defer log.Wake()
		return openLog(t, store.Store, 0).Append(t.Context(), note("foreign"))
	}
	for name, c := range map[string]struct {
		during, after func(*event.Log, *busyStore) error
		entries       int
	}{
		"another process appended":           {after: foreign, entries: 2},
		"it did so before the commit's end":  {during: foreign, entries: 2},
		"the commit's outcome was not known": {during: func(*event.Log, *busyStore) error { return assert.AnError }, entries: 1},
		"cleanup has removed the entry": {after: func(log *event.Log, _ *busyStore) error {
			_, err := log.Prune(t.Context(), time.Now().Add(time.Hour))
			return err
		}},
	} {
		store := &busyStore{Store: memstore.New()}
		log := openLog(t, store, 0)
		if c.during != nil {
			store.afterCommit = func() error { return c.during(log, store) }
		}
		_ = log.Append(t.Context(), note("own")) // one case makes it fail
		if c.after != nil {
			require.NoError(t, c.after(log, store), name)
		}
		page, err := log.Follow(t.Context(), event.Point{})
		require.NoError(t, err, name)
		assert.False(t, page.Last, name)
		assert.Len(t, page.Entries, c.entries, name)
	}
}

func TestDeliveryBeginsFromTheStoreAndNotFromACommitThatItHasLost(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.stop()
		e.take()
		replica, store := e.store.Clone(), &busyStore{Store: e.store}
		e.log = openLog(e.T, store, 0)
		e.emit("lost")
		store.Store = replica
		e.deliver(replica)
		e.emit("next")
		e.expect("next")
	})
}

func TestAFollowerHoldsLittleDataAndMissesNothing(t *testing.T) {
	log := openLog(t, memstore.New(), 0)
	var events []event.Event
	for i := range 300 {
		size := []int{10, 20_000, 10, 100_000, 10, 10}[i/50]
		e := note(fmt.Sprint(i))
		e.Data = fmt.Appendf(nil, `{"text":"%*s"}`, size, "")
		events = append(events, e)
	}
	_, err := log.AppendAll(t.Context(), events)
	require.NoError(t, err)

	var at event.Point
	for int(at.Position) < len(events) {
		page, err := log.Follow(t.Context(), at)
		require.NoError(t, err)
		require.NotEmpty(t, page.Entries)
		size := 0
		for _, e := range page.Entries {
			require.Equal(t, events[at.Position].ID, e.ID)
			at, size = e.Point, size+len(e.Data)
		}
		require.True(t, size <= 32<<10 || len(page.Entries) == 1, "a page of %d bytes", size)
	}
}

func TestCleanupUnderAClockThatIsBehindForgetsNoEventThatCouldComeAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, ahead := openLog(t, memstore.New(), 0), note("ahead")
		ahead.Time = time.Now().Add(time.Hour)
		require.NoError(t, log.Append(t.Context(), ahead))
		for _, want := range []event.Outcome{event.Duplicate, event.TooOld} {
			time.Sleep(45 * time.Minute)
			_, err := log.Prune(t.Context(), time.Now())
			require.NoError(t, err)
			outcomes, err := log.AppendAll(t.Context(), []event.Event{ahead})
			require.NoError(t, err)
			assert.Equal(t, []event.Outcome{want}, outcomes)
		}
	})
}
