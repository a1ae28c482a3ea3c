package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

// rewind acts as a command does: through a Service of its own, which then wakes the one that delivers.
func (e *engine) rewind(id, eventID string) error {
	defer e.service.Wake()
	return subscription.NewService(e.config).Rewind(e.Context(), id, eventID)
}

// fates checks the outcomes of events for the only subscription.
func (e *engine) fates(eventIDs, want string) {
	e.Helper()
	var got []string
	for id := range strings.FieldsSeq(eventIDs) {
		entry, err := e.log.Find(e.Context(), id)
		require.NoError(e, err)
		all, err := e.service.Settled(e.Context(), entry.Position)
		require.NoError(e, err)
		fates, err := e.service.Fates(e.Context(), all, entry)
		require.NoError(e, err)
		require.Len(e, fates, 1)
		got = append(got, string(fates[0].Outcome))
	}
	require.Equal(e, want, strings.Join(got, " "))
}

func TestARewindDeliversAgainInOrderAndSurvivesARestart(t *testing.T) {
	for _, dialect := range []protocol.Dialect{protocol.Draft, protocol.SEP} {
		runEngine(t, func(e *engine) {
			e.caller.Dialect = dialect
			e.emit("a")
			id := e.subscribe().ID
			e.emit("b", "c")
			first := e.expect("verification b c")
			require.NoError(e, e.rewind(id, "c"))
			again := e.expect("c")
			require.Equal(e, first[2].Body, again[0].Body)
			require.Equal(e, dialect == protocol.Draft, first[2].Headers.ID == again[0].Headers.ID)

			e.stop()
			require.NoError(e, e.rewind(id, "a"))
			e.start()
			e.emit("d")
			e.expect("a b c d")
		})
	}
}

func TestARewindBesideABusySenderIsNotUndoneByItsProgress(t *testing.T) {
	for after := time.Second; after < 3*time.Second; after += 130 * time.Millisecond {
		runEngine(t, func(e *engine) {
			id := e.subscribe().ID
			e.take()
			e.answerWith(func(post) callback.Outcome {
				time.Sleep(400 * time.Millisecond)
				return callback.Outcome{Status: 204}
			})
			e.emit("a", "b", "c", "d", "e", "f")
			pass(after)
			require.NoError(e, e.rewind(id, "b"))
			pass(time.Minute)
			e.restartOn(e.store)
			posts, labels := e.take(), ""
			for i, p := range posts {
				labels += p.label()
				require.True(e, i == 0 || p.At.Sub(posts[i-1].At) >= 400*time.Millisecond, "two requests were in flight")
			}
			require.Regexp(e, "^abc(d|de|def)?bcdef$", labels)
		})
	}
}

func TestARewindSkipsNothingAndRevivesNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		id := e.subscribe().ID
		require.NoError(e, e.log.Append(e.Context(), event.Event{ID: "x", Name: "other", Data: []byte("{}")}))
		e.refuse(map[string]int{"a": 503})
		e.emit("a", "b")
		require.ErrorIs(e, e.rewind(id, "b"), subscription.ErrNotReached)
		require.ErrorIs(e, e.rewind(id, "x"), subscription.ErrNotSelected)
		require.ErrorIs(e, e.rewind(id, "unknown"), event.ErrNotFound)
		require.ErrorIs(e, e.rewind("unknown", "a"), subscription.ErrNotFound)
		require.NoError(e, e.unsubscribe())
		require.ErrorIs(e, e.rewind(id, "a"), subscription.ErrEnded)
	})
}

func TestEachFateIsTold(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.emit("a")
		e.subscribe()
		e.refuse(map[string]int{"c": 410, "d": 503})
		e.emit("b", "c", "d", "e")
		e.fates("a b c d e", "before_start delivered given_up pending pending")
		require.NoError(e, e.unsubscribe())
		e.fates("a b c d e", "before_start delivered given_up ended_first ended_first")
	})
}

func TestWhatWasDeliveredStaysSoWhenTheSubscriptionBeginsAnew(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.emit("early")
		for _, eventID := range []string{"a", "b"} {
			e.subscribe()
			e.emit(eventID)
			require.NoError(e, e.unsubscribe())
		}
		e.emit("between")
		e.subscribe()
		require.NoError(e, e.unsubscribe())
		e.subscribe()
		e.emit("c")
		e.fates("early a b between c", "before_start delivered delivered before_start delivered")
	})
}

func TestARewindWithdrawsTheGiveUpsThatItComesBackFor(t *testing.T) {
	runEngine(t, func(e *engine) {
		id := e.subscribe().ID
		e.refuse(map[string]int{"a": 410, "b": 410, "c": 410})
		e.emit("a", "b", "c")
		e.fates("a b c", "given_up given_up given_up")
		e.take()

		e.refuse(map[string]int{"c": 410})
		require.NoError(e, e.rewind(id, "b"))
		e.expect("b c gap")
		e.fates("a b c", "given_up delivered given_up")
	})
}
