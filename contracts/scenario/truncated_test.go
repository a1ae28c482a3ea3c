package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/subscription"
)

// losing returns the cursor of an event that follows a loss whose gap the receiver has refused.
func (e *engine) losing() string {
	e.subscribe(lasting(time.Hour))
	e.refuse(map[string]int{"a": 410, "gap": 400})
	e.emit("a", "b")
	return e.expect("verification a gap b")[3].Cursor
}

func TestATruncatedResultIsRepeatedUntilItsCursorComesBack(t *testing.T) {
	runEngine(t, func(e *engine) {
		cursor := e.losing()
		require.True(e, e.subscribe(from(cursor)).Truncated)
		e.restartOn(e.store)
		heard := e.subscribe(from(cursor))
		require.True(e, heard.Truncated)

		require.False(e, e.subscribe(from(heard.Cursor)).Truncated)
		e.emit("c")
		require.False(e, e.subscribe(from(e.expect("c")[0].Cursor)).Truncated)
	})
}

func TestARefreshWithoutACursorIsToldAgainByTheNextRun(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.losing()
		require.True(e, e.subscribe().Truncated)
		e.restartOn(e.store)
		require.True(e, e.subscribe().Truncated)
	})
}

func TestAGapIsStillOfferedAfterATruncatedResult(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.refuse(map[string]int{"a": 410, "gap": 503})
		e.emit("a")
		require.True(e, e.subscribe().Truncated)
		e.take()
		e.refuse(nil)
		pass(time.Minute)
		e.expect("gap")
	})
}

func TestACursorKeepsTheDebtThatTheStoreHasForgotten(t *testing.T) {
	runEngine(t, func(e *engine) {
		cursor := e.losing()
		e.stop()
		require.NoError(e, e.store.ChangeSubscriptions(e.Context(), func(all []subscription.Subscription) (subscription.Change, error) {
			return subscription.Change{Delete: []string{all[0].ID}}, nil
		}))
		e.start()
		require.True(e, e.subscribe(from(cursor)).Truncated)
	})
}

func TestANewSubscriptionOwesItsTruncationUntilThatHasArrived(t *testing.T) {
	const foreign = "AQAAAAAAAAAHAAAAAAAAACr__________w"
	runEngine(t, func(e *engine) {
		require.True(e, e.subscribe(from(foreign)).Truncated)
		require.True(e, e.subscribe(from(foreign)).Truncated)
		pass(time.Minute)
		e.expect("verification gap")
		require.False(e, e.subscribe(from(foreign)).Truncated)
	})
	runEngine(t, func(e *engine) {
		require.False(e, e.subscribe(from(e.subscribe(from(foreign)).Cursor)).Truncated)
		pass(time.Minute)
		e.expect("verification")
	})
}
