package scenario

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/inbox"
	"github.com/earshot-mcp/earshot/core/message"
)

// endsInASecond checks that a call which hangs returns at its deadline.
func endsInASecond(t *testing.T, call func(context.Context) error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	began := time.Now()
	assert.ErrorIs(t, call(ctx), context.DeadlineExceeded)
	assert.Equal(t, time.Second, time.Since(began))
}

func TestAnAppendKeepsItsDeadlineWhileAnotherCommitHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{Store: memstore.New(), release: make(chan struct{})}
		log := openLog(t, store, 0)
		go func() { assert.NoError(t, log.Append(t.Context(), note("hangs"))) }()
		synctest.Wait()
		endsInASecond(t, func(ctx context.Context) error { return log.Append(ctx, note("left")) })
		endsInASecond(t, func(ctx context.Context) error { return log.AppendGap(ctx, "note") })

		close(store.release)
		require.NoError(t, log.Append(t.Context(), note("next")))
		bounds, err := log.Bounds(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, 2, bounds.Head.Position, "what was withdrawn in time is not written")
	})
}

func TestAnAppendThatLeavesDuringASharedCommitMayReuseItsBuffers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{Store: memstore.New(), release: make(chan struct{})}
		log := openLog(t, store, 0)
		for _, id := range []string{"first", "writes for both"} {
			go func() { assert.NoError(t, log.Append(t.Context(), note(id))) }()
			synctest.Wait()
		}
		time.AfterFunc(time.Millisecond, func() { store.release <- struct{}{} })
		events := []event.Event{{ID: "left", Name: "note", Data: []byte(`{"n":1}`)}}
		endsInASecond(t, func(ctx context.Context) error {
			_, err := log.AppendAll(ctx, events)
			return err
		})
		events[0].ID = "another"
		copy(events[0].Data, `garbage`)

		close(store.release)
		synctest.Wait()
		entry, err := log.Find(t.Context(), "left")
		require.NoError(t, err)
		assert.JSONEq(t, `{"n":1}`, string(entry.Data))
	})
}

func TestRecoverKeepsItsDeadlineWhileAnotherCommitHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := memstore.New()
		slow := &slowStore{Store: store, release: make(chan struct{})}
		in, err := inbox.Open(t.Context(), inbox.Config{Scope: scope, Owner: "me", Log: openLog(t, slow, 0), Store: store})
		require.NoError(t, err)
		record := func(ctx context.Context) error {
			m := message.Message{ID: 7, Channel: 8, Place: message.Place{Kind: message.Direct}, Time: time.Now(), Text: "hi"}
			m.Author.ID = scope.Author
			_, err := in.Recover(ctx, []message.Message{m})
			return err
		}
		go func() { assert.NoError(t, record(t.Context())) }()
		synctest.Wait()
		endsInASecond(t, record)
		close(slow.release)
		synctest.Wait()
	})
}

func TestAnotherProcessesAppendWakesReadersOnlyThroughWake(t *testing.T) {
	store := memstore.New()
	reader, writer := openLog(t, store, 0), openLog(t, store, 0)
	grown := reader.Grown()
	require.NoError(t, writer.Append(t.Context(), note("a")))
	select {
	case <-grown:
		t.Fatal("the reader was woken without Wake")
	default:
	}
	reader.Wake()
	<-grown
	page, err := reader.Follow(t.Context(), event.Point{})
	require.NoError(t, err)
	assert.Len(t, page.Entries, 1)
}
