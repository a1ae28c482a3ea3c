package scenario

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/feed"
	"github.com/earshot-mcp/earshot/core/protocol"
)

func (e *engine) feeds() *feed.Service {
	return feed.NewService(feed.Config{Log: e.log, Catalog: e.config.Catalog, Clock: clock.System{}})
}

// poll moves the cursor on, and describes the result in a few words.
func (e *engine) poll(cursor **string, most float64) string {
	result, err := e.feeds().Poll(e.Context(), e.caller, protocol.PollParams{Position: protocol.Position{Name: "note", Cursor: *cursor}, MaxEvents: &most})
	require.NoError(e, err)
	*cursor = &result.Cursor
	var words []string
	if result.Truncated {
		words = append(words, "truncated")
	}
	for _, envelope := range result.Events {
		words = append(words, envelope.EventID)
	}
	if result.HasMore {
		words = append(words, "more")
	}
	return strings.Join(words, " ")
}

// reader is the other end of a stream.
type reader struct {
	mu    sync.Mutex
	heard []string
	ended chan error
}

func (e *engine) stream(feeds protocol.Streamer) *reader {
	r := &reader{ended: make(chan error, 1)}
	go func() {
		r.ended <- feeds.Stream(e.Context(), e.caller, protocol.StreamParams{Position: protocol.Position{Name: "note"}}, func(n protocol.Notice) error {
			word := string(n.Kind)
			if n.Event != nil {
				word = n.Event.EventID
			} else if n.Truncated {
				word = "truncated"
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.heard = append(r.heard, word)
			return nil
		})
	}()
	synctest.Wait()
	return r
}

func (r *reader) take() string {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	heard := strings.Join(r.heard, " ")
	r.heard = nil
	return heard
}

func TestAPollReportsALossBeforeTheEventsThatFollowIt(t *testing.T) {
	runEngine(t, func(e *engine) {
		var cursor *string
		e.emit("old")
		assert.Empty(e, e.poll(&cursor, 2))
		e.emit("a", "b", "c")
		require.NoError(e, e.log.AppendGap(e.Context(), "other"))
		require.NoError(e, e.log.AppendGap(e.Context(), "note"))
		e.emit("d")
		for _, want := range []string{"a b more", "c more", "truncated d", ""} {
			assert.Equal(e, want, e.poll(&cursor, 2))
		}

		e.emit("pruned")
		pass(time.Hour)
		e.emit("kept")
		_, err := e.log.Prune(e.Context(), time.Now())
		require.NoError(e, err)
		assert.Equal(e, "truncated kept", e.poll(&cursor, 2))
	})
}

func TestAStreamSendsEventsGapsAndHeartbeatsInOrder(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.emit("old")
		feeds := e.feeds()
		r := e.stream(feeds)
		e.emit("a")
		require.NoError(e, e.log.AppendGap(e.Context(), "note"))
		e.emit("b")
		assert.Equal(e, "active a truncated b", r.take())
		assert.Len(e, feeds.Readers(), 1)

		pass(20 * time.Second)
		require.NoError(e, e.log.Append(e.Context(), event.Event{ID: "x", Name: "other", Data: []byte("{}")}))
		pass(10 * time.Second)
		assert.Equal(e, "heartbeat", r.take(), "the events of others do not put it off")
	})
}

// flaky is feeds behind a link that is up while its context lasts.
type flaky struct {
	protocol.Feeds
	mu sync.Mutex
	up context.Context
}

func (f *flaky) connect(ctx context.Context) (cut func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.up, cut = context.WithCancel(ctx)
	return cut
}

func (f *flaky) Stream(_ context.Context, caller protocol.Caller, params protocol.StreamParams, send func(protocol.Notice) error) error {
	f.mu.Lock()
	up := f.up
	f.mu.Unlock()
	if up.Err() != nil {
		return errors.New("no link")
	}
	return f.Feeds.Stream(up, caller, params, send)
}

func TestARelayedStreamOutlivesAnOutageAndLosesNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		link := &flaky{Feeds: e.feeds()}
		cut := link.connect(e.Context())
		r := e.stream(feed.Relay(link, clock.System{}))
		cut()
		e.emit("a", "b")
		pass(45 * time.Second)
		assert.Equal(e, "active error heartbeat", r.take())
		defer link.connect(e.Context())()
		pass(time.Second)
		assert.Equal(e, "active a b", r.take())
	})
}

func TestSeekFindsTheFirstEntryRecordedAtATime(t *testing.T) {
	runEngine(t, func(e *engine) {
		start := time.Now()
		for i := range 9 {
			e.emit(fmt.Sprint(i))
			pass(time.Minute)
		}
		for i := range 10 {
			before, err := e.log.Seek(e.Context(), start.Add(time.Duration(i)*time.Minute))
			require.NoError(e, err)
			assert.EqualValues(e, i, before.Position)
		}
	})
}
