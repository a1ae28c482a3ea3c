package scenario

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
	"github.com/earshot-mcp/earshot/core/subscription"
)

func TestARefreshNeedsNoChallengeAndMovesNothing(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.emit("before")
		first := e.subscribe()
		require.Nil(e, first.DeliveryStatus)
		e.emit("a")
		a := e.expect("verification a")[1]

		again := e.subscribe(from(first.Cursor))
		e.expect("")
		require.Equal(e, first.ID, again.ID)
		require.Equal(e, a.Cursor, again.Cursor)
		require.WithinDuration(e, a.At, again.DeliveryStatus.LastDeliveryAt.Time, 0)
	})
}

func TestBothSecretsSignForFiveMinutesAfterARotation(t *testing.T) {
	runEngine(t, func(e *engine) {
		signs := func(secret signature.Secret, p post) bool {
			return signature.Verify(secret, p.Headers, p.Body, p.At) == nil
		}
		e.subscribe()
		e.subscribe(func(p *params) { p.Delivery.Secret = secretB })
		pass(5*time.Minute - time.Second)
		e.emit("a")
		pass(time.Second)
		e.emit("b")
		posts := e.expect("verification verification a b")
		for i, want := range [][2]bool{{true, false}, {false, true}, {true, true}, {false, true}} {
			require.Equal(e, want, [2]bool{signs(secretA, posts[i]), signs(secretB, posts[i])}, "post %d", i)
		}
	})
}

func TestAnEndedSubscriptionStartsNoAttemptAndKeepsNoSecret(t *testing.T) {
	for state, end := range map[subscription.State]func(*engine){
		subscription.Unsubscribed: func(e *engine) { require.NoError(e, e.unsubscribe()) },
		subscription.Expired:      func(*engine) { pass(10 * time.Second) },
	} {
		runEngine(t, func(e *engine) {
			id := e.subscribe(lasting(10 * time.Second)).ID
			e.refuse(map[string]int{"a": 503})
			e.emit("a")
			end(e)
			e.take()
			pass(time.Hour)
			e.expect("")
			stored, err := e.store.Subscription(e.Context(), id)
			require.NoError(e, err)
			require.Equal(e, state, stored.State)
			require.Empty(e, stored.Secret)
		})
	}
}

func TestUnsubscribingTheUnknownFailsOnlyInTheSEPDialect(t *testing.T) {
	runEngine(t, func(e *engine) {
		require.NoError(e, e.unsubscribe())
		e.caller.Dialect = protocol.SEP
		require.ErrorIs(e, e.unsubscribe(), protocol.NotFound)
	})
}

func TestOfRacingRecipientsOneWins(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.config.MaxRecipients = 1
		e.restartOn(e.store)
		errs := make(chan error)
		for i := range 8 {
			go func() {
				_, err := e.trySubscribe(to(fmt.Sprint(hookURL, i)))
				errs <- err
			}()
		}
		won := 0
		for range 8 {
			if err := <-errs; err == nil {
				won++
			} else {
				require.ErrorIs(e, err, protocol.ResourceExhausted)
			}
		}
		require.Equal(e, 1, won)
		e.subscribe(func(p *params) { p.Name = "other" })
	})
}

func TestAHostGetsThirtyChallengesAMinute(t *testing.T) {
	runEngine(t, func(e *engine) {
		for i := range 30 {
			e.subscribe(to(fmt.Sprint("https://AGENT.example:", 1000+i)))
		}
		_, err := e.trySubscribe()
		require.ErrorIs(e, err, protocol.ResourceExhausted)
		e.subscribe(to("https://elsewhere.example"))
		pass(time.Minute)
		e.subscribe()
	})
}

func TestAHundredSubscriptionsAreStoredAndDeadOnesMakeRoom(t *testing.T) {
	runEngine(t, func(e *engine) {
		e.subscribe(lasting(time.Second))
		for i := range 99 {
			e.subscribe(to(fmt.Sprintf("https://%d.example", i)))
		}
		_, err := e.trySubscribe(to("https://late.example"))
		require.ErrorIs(e, err, protocol.ResourceExhausted)
		pass(time.Second)
		e.subscribe(to("https://late.example"))
		all, err := e.store.Subscriptions(e.Context())
		require.NoError(e, err)
		require.Len(e, all, 100)
	})
}

func TestARefreshTriggersAnAttemptAndReportsTheFailure(t *testing.T) {
	runEngine(t, func(e *engine) {
		start := e.subscribe()
		e.answerWith(func(post) callback.Outcome { return callback.Outcome{Status: 503, RetryAfter: time.Hour} })
		e.emit("a")
		failed := e.expect("verification a")[1].At
		pass(time.Second)
		result := e.subscribe()
		e.expect("a")
		require.Equal(e, start.Cursor, result.Cursor, "the cursor stays behind what is not acknowledged")
		require.Equal(e, protocol.HTTP5xx, *result.DeliveryStatus.LastError)
		require.WithinDuration(e, failed, result.DeliveryStatus.FailedSince.Time, 0)
	})
}
