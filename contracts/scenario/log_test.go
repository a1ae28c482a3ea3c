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
