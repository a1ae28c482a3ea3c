package scenario

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
)

func TestALapsedSubscriberReplaysNoFurtherBackThanItAsks(t *testing.T) {
	runEngine(t, func(e *engine) {
		cursor := e.subscribe(lasting(time.Second)).Cursor
		pass(time.Minute)
		e.emit("a")
		pass(time.Minute)
		e.emit("b")
		e.take()
		for maxAge, want := range map[float64]string{3_600_000: "verification a b", 30_000: "verification b"} {
			result := e.subscribe(from(cursor), func(p *params) { p.MaxAgeMs = &maxAge })
			require.Equal(e, maxAge == 30_000, result.Truncated)
			e.expect(want)
			require.NoError(e, e.unsubscribe())
		}
	})
}

func TestACursorFromAnUndoneHistoryIsTruncatedAndSkipsNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.emit("a")
		backup := e.store.Clone()
		e.subscribe()
		e.emit("forgotten")
		cursor := e.expect("verification forgotten")[1].Cursor
		e.restartOn(backup)
		e.emit("b")
		require.True(e, e.subscribe(from(cursor)).Truncated)
		e.expect("verification a b")
	})
}

func TestACursorFromAnotherLogStartsNow(t *testing.T) {
	runEngine(t, func(e *engine) {
		cursor := e.subscribe().Cursor
		e.restartOn(memstore.New())
		e.emit("before")
		require.True(e, e.subscribe(from(cursor)).Truncated)
		e.emit("after")
		e.expect("verification verification after")
	})
}

func TestARefusedGapIsReportedByTheNextRefreshAlone(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.refuse(map[string]int{"a": 410, "gap": 400})
		e.emit("a", "b")
		gap := e.expect("verification a gap b")[2]
		refreshed := e.subscribe()
		require.True(e, refreshed.Truncated)
		require.Equal(e, gap.Cursor, refreshed.Cursor)
		require.False(e, e.subscribe().Truncated)
	})
}

func TestASubscriptionThatIsNoLongerAuthorizedIsToldThreeTimesAtMost(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe()
		e.refuse(map[string]int{"terminated": 503})
		e.config.Catalog = e.config.Catalog[1:]
		e.restartOn(e.store)
		pass(time.Hour)
		require.Equal(e, -32012, e.expect("verification terminated terminated terminated")[1].Error.Code)
	})
}
