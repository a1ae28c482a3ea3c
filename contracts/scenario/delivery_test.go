package scenario

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/event"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func TestARetriedEventKeepsItsIDAndHoldsBackLaterOnes(t *testing.T) {
	for _, dialect := range []protocol.Dialect{protocol.Draft, protocol.SEP} {
		runEngine(t, func(e *engine) {
			e.caller.Dialect = dialect
			e.subscribe()
			e.refuse(map[string]int{"a": 503})
			e.emit("a", "b", "a")
			pass(300 * time.Millisecond)
			e.refuse(nil)
			e.restartOn(e.store)
			posts := e.expect("verification a a a b")
			require.Equal(e, posts[1].Headers.ID, posts[3].Headers.ID)
			require.NotEqual(e, posts[3].Headers.ID, posts[4].Headers.ID)
			require.Equal(e, dialect == protocol.Draft, posts[1].Headers.ID == "a")
			require.InDelta(e, 200*time.Millisecond, posts[2].At.Sub(posts[1].At), float64(40*time.Millisecond))
		})
	}
}

func TestAReceiverThatIsOffLosesNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.answerWith(func(post) callback.Outcome { return callback.Outcome{Fault: callback.Unreachable} })
		e.emit("a", "b")
		pass(20 * time.Hour)
		e.take()
		e.refuse(nil)
		pass(2 * time.Minute)
		e.expect("a b")
	})
}

func TestAHungReceiverDelaysNobodyElse(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe(to("https://hung.example"))
		e.subscribe()
		release := make(chan struct{})
		defer close(release)
		e.answerWith(func(p post) callback.Outcome {
			if p.URL != hookURL {
				<-release
			}
			return callback.Outcome{Status: 200}
		})
		e.emit("a")
		e.emit("b")
		e.expect("verification verification a a b")
	})
}

func TestACleanStopRepeatsNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.answerWith(func(post) callback.Outcome {
			time.Sleep(time.Second)
			return callback.Outcome{Status: 200}
		})
		e.emit("a", "b")
		e.restartOn(e.store)
		pass(time.Minute)
		e.expect("verification a b")
	})
}

func TestACrashRepeatsAtMost64Events(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		var crashes []*memstore.Store
		e.answerWith(func(post) callback.Outcome {
			crashes = append(crashes, e.store.Clone())
			return callback.Outcome{Status: 200}
		})
		for i := range 200 {
			e.emit(fmt.Sprint(i))
		}
		for i, store := range crashes {
			all, err := store.Subscriptions(e.Context())
			require.NoError(e, err)
			require.LessOrEqual(e, i+1-int(all[0].Progress.Done.Position), 64)
		}
		require.Len(e, crashes, 200)
	})
}

// savingStore takes a while to change subscriptions, and may then fail.
type savingStore struct {
	subscription.Store
	failing atomic.Bool
}

func (s *savingStore) ChangeSubscriptions(ctx context.Context, plan func([]subscription.Subscription) (subscription.Change, error)) error {
	if time.Sleep(time.Millisecond); s.failing.Load() {
		return errors.New("the disk is full")
	}
	return s.Store.ChangeSubscriptions(ctx, plan)
}

func TestABurstGoesOnWhileProgressIsSavedAndStopsAt64IfItIsNot(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.stop()
		e.take()
		store := &savingStore{Store: e.store}
		store.failing.Store(true)
		for i := range 200 {
			e.emit(fmt.Sprint(i))
		}
		e.startWith(store)
		require.Len(e, e.take(), 64, "no time has passed, so the first save is still under way")
		pass(10 * time.Second)
		require.Empty(e, e.take())

		store.failing.Store(false)
		pass(10 * time.Second)
		require.Len(e, e.take(), 200-64)
	})
}

func TestAStopWaitsForASlowReceiver(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.answerWith(func(post) callback.Outcome {
			time.Sleep(9 * time.Second)
			return callback.Outcome{Status: 204}
		})
		e.emit("a")
		e.restartOn(e.store)
		e.expect("verification a")
	})
}

func TestOtherEventsDoNotHurryAnOwedGap(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.refuse(map[string]int{"a": 410, "gap": 503})
		e.emit("a")
		require.NoError(e, e.log.Append(e.Context(), event.Event{ID: "x", Name: "other", Data: []byte("{}")}))
		e.expect("verification a gap")
		pass(250 * time.Millisecond)
		e.expect("gap")
	})
}
