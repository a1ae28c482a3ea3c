package scenario

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/client"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/signature"
)

func calledBackAt(url string) func(*wish) { return func(w *wish) { w.URL = url } }
func keyed(key string) func(*wish)        { return func(w *wish) { w.Key = key } }
func about(arguments string) func(*wish)  { return func(w *wish) { w.Arguments = []byte(arguments) } }

func TestABadRequestIsRefusedBeforeAnythingIsStoredOrSent(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.restartWith(func(c *client.Config) {
			c.ValidateArguments = func(d protocol.Definition, arguments json.RawMessage) error {
				if string(arguments) != "{}" {
					return fmt.Errorf("%s takes none", d.Name)
				}
				return nil
			}
		})
		for says, change := range map[string]func(*wish){
			"HTTPS":               calledBackAt("http://127.0.0.1/"),
			"credentials":         calledBackAt("https://u:p@agent.example/"),
			"fragment":            calledBackAt(hookURL + "#"),
			"longer":              keyed(strings.Repeat("k", 2048)),
			"NUL":                 keyed("\x00"),
			"lifetime":            func(w *wish) { w.Lifetime = -time.Second },
			"millisecond":         func(w *wish) { w.Lifetime = time.Microsecond },
			"max age":             func(w *wish) { w.MaxAge = new(-time.Second) },
			"JSON object":         about("[]"),
			"note takes none":     about(`{"a":1}`),
			"24 to 64":            func(w *wish) { w.Secret = "whsec_AAAA" },
			"base64":              func(w *wish) { w.Secret = "password" },
			"the secret is empty": func(w *wish) { w.Secret = "whsec_" },
		} {
			_, err := a.trySubscribe(change)
			assert.ErrorIs(a, err, client.ErrInvalid, says)
			assert.ErrorContains(a, err, says)
		}
		for _, name := range []string{"polled", "unknown"} {
			_, err := a.trySubscribe(func(w *wish) { w.Name = name })
			assert.ErrorIs(a, err, client.ErrUnknownEvent)
		}
		assert.Empty(a, a.records())
		assert.Empty(a, a.asked("subscribe"))
	})
}

func TestTheLoopbackOptionAdmitsOnlyLoopbackAddresses(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.restartWith(func(c *client.Config) { c.AllowLoopback = true })
		for host, admitted := range map[string]bool{"127.0.0.1:80": true, "[::1]": true, "localhost": false, "agent.example": false} {
			_, err := a.trySubscribe(calledBackAt("http://"+host), keyed(host))
			assert.Equal(a, admitted, err == nil, host)
		}
	})
}

func TestTheRoutingKeyJoinsTheQueryAsItWasWritten(t *testing.T) {
	runAgent(t, func(a *agent) {
		url := a.subscribe(calledBackAt(hookURL+"?z=%20&mcp_event_subscription=old&a;b"), keyed("a&b é")).URL
		assert.Equal(a, hookURL+"?z=%20&a;b&mcp_event_subscription=a%26b+%C3%A9", url)
	})
}

func TestTheRequestCarriesWhatWasAskedFor(t *testing.T) {
	const delivery = `"delivery":{"mode":"webhook","url":"` + hookURL + `?mcp_event_subscription=k","secret":"` + secretA + `"}`
	for _, c := range []struct {
		change          func(*wish)
		arguments, rest string
	}{
		{about("null"), `{}`, `"cursor":null`},
		{about(` {"n": 9007199254740993}`), `{"n":9007199254740993}`, `"cursor":null`},
		{func(w *wish) { w.Lifetime = client.Indefinite }, `{}`, `"cursor":null,"ttlMs":null`},
		{func(w *wish) { w.Lifetime, w.MaxAge, w.Cursor = time.Second, new(time.Duration(0)), "c" }, `{}`, `"cursor":"c","maxAgeMs":0,"ttlMs":1000`},
	} {
		runAgent(t, func(a *agent) {
			a.subscribe(c.change, func(w *wish) { w.Secret = secretA })
			want := `{"name":"note","arguments":` + c.arguments + "," + delivery + "," + c.rest + "}"
			assert.Equal(a, []rpc{{"events/subscribe", "note", want, time.Now()}}, a.asked("subscribe"))
		})
	}
}

func TestEachSubscriptionGetsItsOwnKeyAndSecret(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe(keyed(""))
		a.subscribe(keyed(""))
		records := a.records()
		require.Len(a, records, 2)
		assert.NotEqual(a, records[0].Secret, records[1].Secret)
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(records[0].Secret), "whsec_"))
		require.NoError(a, err)
		assert.Len(a, key, 32)
	})
}

func TestTheRecordIsPendingDuringTheRequestAndActiveAfterIt(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.on("subscribe", granting(time.Hour, `,"cursor":"c0","truncated":true`).after(func() {
			assert.Equal(a, client.Pending, a.record().Status)
			assert.Equal(a, 200, a.deliver(`{"type":"verification","challenge":"x"}`))
			assert.Equal(a, 503, a.deliver(eventAt("c1")))
		}))
		want := client.Subscription{
			Key: "k", ID: "sub", Name: "note", Arguments: []byte("{}"), URL: hookURL + "?mcp_event_subscription=k",
			Status: client.Active, RefreshBefore: time.Now().Add(time.Hour).UTC(), Cursor: "c0", Truncated: true,
		}
		assert.Equal(a, want, a.subscribe())
		assert.Equal(a, want, a.record().Subscription)
		assert.Equal(a, "note", a.record().Definition.Name)
	})
}

func TestAFailedSubscribeCanBeRecoveredByTheKeyInItsError(t *testing.T) {
	for _, c := range []struct {
		serve method
		want  error
	}{
		{saying("", errLink), errLink},
		{saying("", errForbidden), protocol.Forbidden},
		{saying("", &client.ServerError{Code: -32024}), protocol.Forbidden},
		{saying("{}", nil), client.ErrBadAnswer},
		{saying(`{"id":"sub","refreshBefore":"soon"}`, nil), client.ErrBadAnswer},
	} {
		runAgent(t, func(a *agent) {
			a.on("subscribe", c.serve)
			_, err := a.trySubscribe(keyed(""))
			assert.ErrorIs(a, err, c.want)
			var failure *client.SubscribeError
			require.ErrorAs(a, err, &failure)
			assert.Equal(a, client.Pending, a.record().Status)

			a.on("subscribe", granting(time.Hour, ""))
			recovered, err := a.Refresh(a.Context(), failure.Key)
			require.NoError(a, err)
			assert.Equal(a, client.Active, recovered.Status)
			calls := a.asked("subscribe")
			assert.Equal(a, calls[0], calls[1])
		})
	}
}

func TestAResultIsStoredEvenIfTheCallerHasLeft(t *testing.T) {
	runAgent(t, func(a *agent) {
		ctx, cancel := context.WithCancel(a.Context())
		a.on("subscribe", granting(time.Hour, "").after(cancel))
		_, err := a.Subscribe(ctx, wish{Name: "note", URL: hookURL})
		require.NoError(a, err)
		assert.Equal(a, client.Active, a.record().Status)
	})
}

func TestTheSameKeyRenewsTheSameSubscription(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe(about(`{"a":1,"b":2}`))
		secret := a.record().Secret
		a.deliver(eventAt("c1"))
		a.subscribe(about(`{"b":2, "a":1}`), func(w *wish) { w.Cursor, w.Lifetime = "stale", time.Second })
		assert.Contains(a, a.asked("subscribe")[1].Params, string(secret)+`"},"cursor":"c1","ttlMs":1000`)

		before := a.record()
		for _, change := range []func(*wish){about("{}"), calledBackAt(hookURL + "2"), func(w *wish) { w.Secret = signature.Secret(secretB) }} {
			_, err := a.trySubscribe(about(`{"a":1,"b":2}`), change)
			assert.ErrorIs(a, err, client.ErrKeyInUse)
		}
		assert.Equal(a, before, a.record())
		assert.Empty(a, a.asked("subscribe"))
	})
}

func TestListFollowsPagesAndRefusesOnesThatNeverEnd(t *testing.T) {
	runAgent(t, func(a *agent) {
		list := func(next func(cursor string) string) ([]protocol.Definition, error) {
			a.on("list", func(_ context.Context, params json.RawMessage) (string, error) {
				var p struct{ Cursor string }
				err := json.Unmarshal(params, &p)
				return fmt.Sprintf(`{"events":[{"name":"on %s"}],"nextCursor":%q}`, p.Cursor, next(p.Cursor)), err
			})
			return client.List(a.Context(), a)
		}
		pages := map[string]string{"": "a", "a": "b"}
		catalog, err := list(func(cursor string) string { return pages[cursor] })
		require.NoError(a, err)
		assert.Equal(a, []protocol.Definition{{Name: "on "}, {Name: "on a"}, {Name: "on b"}}, catalog)

		pages["b"] = "a"
		_, err = list(func(cursor string) string { return pages[cursor] })
		assert.ErrorContains(a, err, "repeats a nextCursor")
		assert.Len(a, a.asked("list"), 6)

		_, err = list(func(cursor string) string { return cursor + "x" })
		assert.ErrorIs(a, err, client.ErrBadAnswer)
	})
}

func TestARefreshSendsTheLatestCursorAndTakesTheResults(t *testing.T) {
	for members, want := range map[string]string{`,"cursor":"c2"`: "c2", ``: "c1", `,"cursor":null`: ""} {
		runAgent(t, func(a *agent) {
			a.subscribe()
			a.deliver(eventAt("c1"))
			a.on("subscribe", granting(time.Hour, members))
			refreshed, err := a.Refresh(a.Context(), "sub")
			require.NoError(a, err)
			assert.Equal(a, want, refreshed.Cursor)
			calls := a.asked("subscribe")
			assert.Equal(a, strings.Replace(calls[0].Params, `"cursor":null`, `"cursor":"c1"`, 1), calls[1].Params)
		})
	}
}

func TestAFailedRefreshLeavesAValidSubscriptionReceiving(t *testing.T) {
	// After an unknown outcome the subscription is not known to have expired.
	for cause, afterExpiry := range map[error]int{errForbidden: 410, errLink: 503} {
		runAgent(t, func(a *agent) {
			a.subscribe()
			a.on("subscribe", saying("", cause).after(func() { assert.Equal(a, 204, a.deliver(eventAt("c1"))) }))
			require.ErrorIs(a, a.refresh(), cause)
			assert.Equal(a, 204, a.deliver(eventAt("c2")))
			pass(time.Hour)
			assert.Equal(a, afterExpiry, a.deliver(eventAt("c3")))
		})
	}
}

func TestARefreshNeverOverwritesACursorStoredMeanwhile(t *testing.T) {
	for _, c := range []struct {
		body, cursor string
		truncated    bool
	}{
		{eventAt("c1"), "c1", false},
		{eventAt("c0"), "c0", false}, // the same value, stored again
		{eventAt(""), "", false},
		{`{"type":"gap","cursor":"c1"}`, "c1", true},
	} {
		runAgent(t, func(a *agent) {
			a.subscribe()
			a.on("subscribe", granting(2*time.Hour, `,"cursor":"stale"`).after(func() { a.deliver(c.body) }))
			require.NoError(a, a.refresh())
			assert.Equal(a, c.cursor, a.record().Cursor)
			assert.Equal(a, c.truncated, a.record().Truncated)
			assert.Equal(a, 2*time.Hour, time.Until(a.record().RefreshBefore))
		})
	}
}

func TestARefreshThatEndsAfterTerminatedRevivesNothing(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe()
		a.on("subscribe", granting(time.Hour, "").after(func() { assert.Equal(a, 204, a.deliver(terminatedJSON)) }))
		assert.ErrorIs(a, a.refresh(), client.ErrNotFound)
		assert.Empty(a, a.records())
		assert.Len(a, a.asked("unsubscribe"), 1, "the server may have taken the refresh for a new subscription")
	})
}

func TestUnsubscribeKeepsTheRecordUntilTheServerConfirms(t *testing.T) {
	for _, confirm := range []method{saying("{}", nil), saying("", &client.ServerError{Code: -32011}), saying("", &client.ServerError{Code: -32023})} {
		runAgent(t, func(a *agent) {
			url := a.subscribe().URL
			for _, cause := range []error{errLink, errForbidden} {
				a.on("unsubscribe", saying("", cause))
				assert.ErrorIs(a, a.Unsubscribe(a.Context(), "k"), cause)
			}
			a.on("unsubscribe", confirm.after(func() { assert.Equal(a, 204, a.deliver(eventAt("c1"))) }))
			require.NoError(a, a.Unsubscribe(a.Context(), "sub"))
			assert.Empty(a, a.records())
			assert.JSONEq(a, `{"name":"note","arguments":{},"delivery":{"mode":"webhook","url":"`+url+`"}}`, a.asked("unsubscribe")[2].Params)
			assert.ErrorIs(a, a.Unsubscribe(a.Context(), "k"), client.ErrNotFound)
		})
	}
}

func TestUnsubscribeWaitsForARefreshUnderWay(t *testing.T) {
	runAgent(t, func(a *agent) {
		a.subscribe()
		done := make(chan error, 1)
		a.on("subscribe", granting(time.Hour, "").after(func() {
			go func() { done <- a.Unsubscribe(a.Context(), "k") }()
			assert.Empty(a, a.asked("unsubscribe"))
		}))
		require.NoError(a, a.refresh())
		require.NoError(a, <-done)
		assert.Empty(a, a.records())
	})
}
