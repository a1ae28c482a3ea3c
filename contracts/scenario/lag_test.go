package scenario

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const lag = 25 * time.Millisecond

// share restarts delivery with a lag, and subscribes. Later calls go to a second Service on the same
// store, of whose changes the sender is never told.
func (e *engine) share() {
	e.config.Lag = lag
	e.restartOn(e.store)
	e.subscribe()
	e.expect("verification")
	e.service = subscription.NewService(e.config)
}

func TestNoAttemptOfABacklogStartsOnceAnotherServiceHasUnsubscribed(t *testing.T) {
	for after := time.Duration(0); after <= 2*lag; after += 4 * time.Millisecond {
		runEngine(t, func(e *engine) {
			e.share()
			e.answerWith(func(post) callback.Outcome {
				time.Sleep(3 * time.Millisecond)
				return callback.Outcome{Status: 204}
			})
			for i := range 50 {
				e.emit(fmt.Sprint(i))
			}
			pass(after)
			require.NoError(e, e.unsubscribe())
			returned := time.Now()
			pass(time.Minute)
			posts := e.take()
			assert.True(e, posts[len(posts)-1].At.Before(returned), after)
		})
	}
}

func TestNeitherAnIdleNorARetryingSenderGoesOnOnceAnotherServiceHasUnsubscribed(t *testing.T) {
	for _, status := range []int{204, 503} {
		runEngine(t, func(e *engine) {
			e.share()
			e.refuse(map[string]int{"a": status})
			e.emit("a")
			e.expect("a")
			require.NoError(e, e.unsubscribe())
			e.emit("b")
			pass(time.Minute)
			e.expect("")
		})
	}
}

type readCounter struct {
	subscription.Store
	reads atomic.Int32
}

func (c *readCounter) Subscription(ctx context.Context, id string) (subscription.Subscription, error) {
	c.reads.Add(1)
	return c.Store.Subscription(ctx, id)
}

func (c *readCounter) Subscriptions(ctx context.Context) ([]subscription.Subscription, error) {
	c.reads.Add(1)
	return c.Store.Subscriptions(ctx)
}

func TestSendersShareTheReadBeforeAnAttempt(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.stop()
		store := &readCounter{Store: e.store}
		e.config.Lag = lag
		e.startWith(store)
		for i := range 10 {
			e.subscribe(to(fmt.Sprint(hookURL, i)))
		}
		pass(time.Second)
		e.take()
		store.reads.Store(0)
		e.emit("a")
		assert.Len(e, e.take(), 10)
		assert.EqualValues(e, 1, store.reads.Load())
	})
}
