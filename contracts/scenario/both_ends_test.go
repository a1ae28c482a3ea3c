package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/callback"
	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
)

// runBothEnds joins an agent to the engine, once in each dialect.
func runBothEnds(t *testing.T, story func(e *engine, a *agent)) {
	for _, dialect := range []protocol.Dialect{protocol.Draft, protocol.SEP} {
		t.Run(string(dialect), func(t *testing.T) {
			runEngine(t, func(e *engine) {
				a := newAgent(e.T)
				e.stop()
				e.caller.Dialect, e.config.Poster = dialect, a
				e.start()
				a.on("list", served(e, func(ctx context.Context, caller protocol.Caller, _ struct{}) (map[string][]protocol.Definition, error) {
					events, err := e.service.List(ctx, caller)
					return map[string][]protocol.Definition{"events": events}, err
				}))
				a.on("subscribe", served(e, e.service.Subscribe))
				a.on("unsubscribe", served(e, func(ctx context.Context, caller protocol.Caller, p protocol.UnsubscribeParams) (struct{}, error) {
					return struct{}{}, e.service.Unsubscribe(ctx, caller, p)
				}))
				story(e, a)
			})
		})
	}
}

// served makes a method of the service's. Its result takes a second to arrive, so deliveries outrun it.
func served[P, R any](e *engine, serve func(context.Context, protocol.Caller, P) (R, error)) method {
	return func(ctx context.Context, raw json.RawMessage) (string, error) {
		defer time.Sleep(time.Second)
		params, err := protocol.Decode[P](raw)
		assert.NoError(e, err)
		result, err := serve(ctx, e.caller, params)
		if refusal, ok := errors.AsType[*protocol.Error](err); ok {
			return "", &client.ServerError{Code: refusal.In(e.caller.Dialect).Code, Message: refusal.Message}
		}
		text, encodeErr := protocol.Encode(result)
		return string(text), errors.Join(err, encodeErr)
	}
}

func (a *agent) Post(ctx context.Context, request callback.Request) callback.Outcome {
	u, err := url.Parse(request.URL)
	assert.NoError(a, err)
	hook := client.Webhook{Key: u.Query().Get(client.RoutingKey), ID: request.Subscription, Headers: request.Headers, Body: request.Body}
	answer := a.receiver.Receive(ctx, hook, time.Now())
	return callback.Outcome{Status: answer.Status, Body: fmt.Appendf(nil, `{"challenge":%q}`, answer.Challenge)}
}

func forAMinute(w *wish) { w.Lifetime = time.Minute }

func TestARenewedSubscriptionHearsEveryEventUntilItEnds(t *testing.T) {
	runBothEnds(t, func(e *engine, a *agent) {
		a.renew()
		a.subscribe(forAMinute)
		for i := range 30 {
			pass(17 * time.Second)
			e.emit(fmt.Sprint(i))
			a.hears(fmt.Sprint(i))
		}
		require.NoError(a, a.Unsubscribe(a.Context(), "k"))
		e.emit("late")
		pass(time.Hour)
		a.hears()
	})
}

func TestALapsedSubscriptionThatIsRefreshedReplaysAndLosesNothing(t *testing.T) {
	runBothEnds(t, func(e *engine, a *agent) {
		a.subscribe(forAMinute)
		e.emit("a")
		a.hears("a")
		pass(time.Hour)
		e.emit("b", "c")
		a.hears()

		a.renew()
		pass(10 * time.Second)
		e.emit("d")
		a.hears("b", "c", "d")
	})
}

func TestAReplayLosesNothingWhenTheResultOfItsRefreshIsLost(t *testing.T) {
	runBothEnds(t, func(e *engine, a *agent) {
		a.subscribe(forAMinute)
		pass(time.Hour)
		e.emit("a", "b")
		serve := served(e, e.service.Subscribe)
		a.on("subscribe", func(ctx context.Context, params json.RawMessage) (string, error) {
			_, err := serve(ctx, params)
			return "", errors.Join(err, errLink)
		})
		require.ErrorIs(a, a.refresh(), errLink)
		pass(5 * time.Second)

		a.on("subscribe", serve)
		a.renew()
		pass(30 * time.Second)
		a.hears("a", "b")
	})
}

func TestAReplayThatTheMaxAgeCutsShortIsToldAsTruncated(t *testing.T) {
	runBothEnds(t, func(e *engine, a *agent) {
		a.subscribe(forAMinute, func(w *wish) { w.MaxAge = new(time.Minute) })
		pass(time.Hour)
		e.emit("old")
		pass(time.Hour)
		e.emit("fresh")
		a.renew()
		pass(10 * time.Second)
		a.hears("truncated k", "fresh")
	})
}

func TestALapsedSubscriptionCanBeUnsubscribed(t *testing.T) {
	runBothEnds(t, func(_ *engine, a *agent) {
		a.subscribe(forAMinute)
		pass(time.Hour)
		require.NoError(a, a.Unsubscribe(a.Context(), "k"))
		assert.Empty(a, a.records())
	})
}
