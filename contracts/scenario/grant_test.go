package scenario

import (
	"context"
	"crypto/rand"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/grant"
	"github.com/earshot-mcp/earshot/core/protocol"
	"github.com/earshot-mcp/earshot/core/subscription"
)

const (
	backURL           = "https://app.example/back"
	verifier, itsS256 = "abc", "ungWv48Bz-pBQUDeXa4iI7ADYaOWF3qctBD_YfIAFa0"
)

// office is an engine with an authority, and one registered client.
type office struct {
	*engine
	authority *grant.Authority
	issuer    grant.Issuer
	client    grant.Credentials
}

func runOffice(t *testing.T, story func(o *office)) {
	runEngine(t, func(e *engine) {
		o := &office{engine: e, issuer: grant.Issuer{Key: grant.KeyOf("secret"), Resource: "https://earshot.example/mcp"}}
		o.authority = grant.NewAuthority(grant.Config{Store: e.store, Subscriptions: e.service, Clock: clock.System{}, Random: rand.Reader})
		var err error
		o.client, err = o.register(backURL, "http://127.0.0.1:1/back?a=b")
		require.NoError(e, err)
		story(o)
	})
}

func (o *office) register(redirects ...string) (grant.Credentials, error) {
	return o.authority.Register(o.Context(), grant.Registration{Name: "app", Redirects: redirects, Confidential: true})
}

func (o *office) approve(secret string) (string, error) {
	return o.authority.Approve(o.Context(), o.issuer, grant.Approval{Client: o.client.ID, Redirect: backURL, Challenge: itsS256, Guess: grant.KeyOf(secret)})
}

func (o *office) exchange() grant.Exchange {
	code, err := o.approve("secret")
	require.NoError(o, err)
	return grant.Exchange{Client: o.client, Code: code, Redirect: backURL, Verifier: verifier}
}

// login makes the engine's caller one with a new grant.
func (o *office) login() grant.Tokens {
	tokens, err := o.authority.Exchange(o.Context(), o.issuer, o.exchange())
	require.NoError(o, err)
	o.caller.Grant, err = o.authority.Verify(o.Context(), o.issuer, tokens.Access)
	require.NoError(o, err)
	return tokens
}

func (o *office) works(tokens grant.Tokens) bool {
	_, err := o.authority.Verify(o.Context(), o.issuer, tokens.Access)
	return err == nil
}

func TestACodeWorksOnceAndOnlyForItsOwnRequest(t *testing.T) {
	runOffice(t, func(o *office) {
		right := o.exchange()
		for name, spoil := range map[string]func(*grant.Exchange){
			"verifier": func(x *grant.Exchange) { x.Verifier = itsS256 },
			"redirect": func(x *grant.Exchange) { x.Redirect += "/" },
			"client":   func(x *grant.Exchange) { x.Client.ID = "other" },
			"secret":   func(x *grant.Exchange) { x.Client.Secret = "" },
			"code":     func(x *grant.Exchange) { x.Code = "" },
		} {
			wrong := right
			spoil(&wrong)
			_, err := o.authority.Exchange(o.Context(), o.issuer, wrong)
			assert.ErrorAs(o, err, new(*grant.Error), name)
		}
		tokens, err := o.authority.Exchange(o.Context(), o.issuer, right)
		require.NoError(o, err)
		_, err = o.authority.Verify(o.Context(), grant.Issuer{Key: o.issuer.Key, Resource: "https://other.example/mcp"}, tokens.Access)
		assert.ErrorIs(o, err, grant.InvalidToken)
		assert.False(o, o.works(grant.Tokens{Access: tokens.Refresh}))

		_, err = o.authority.Exchange(o.Context(), o.issuer, right)
		assert.ErrorIs(o, err, grant.InvalidGrant)
		assert.False(o, o.works(tokens))

		late := o.exchange()
		pass(5 * time.Minute)
		_, err = o.authority.Exchange(o.Context(), o.issuer, late)
		assert.ErrorIs(o, err, grant.InvalidGrant)
	})
}

func TestARefreshTokenEndsItsGrantHoweverOftenAThiefHasRefreshed(t *testing.T) {
	runOffice(t, func(o *office) {
		steal := func() (own, stolen grant.Tokens) {
			own = o.login()
			stolen = own
			for range 20 {
				var err error
				stolen, err = o.authority.Refresh(o.Context(), o.issuer, o.client, stolen.Refresh)
				require.NoError(o, err)
				pass(10 * time.Second)
			}
			return own, stolen
		}
		own, stolen := steal()
		_, err := o.authority.Refresh(o.Context(), o.issuer, o.client, own.Refresh)
		assert.ErrorIs(o, err, grant.InvalidGrant)
		assert.False(o, o.works(stolen), "by refreshing")

		own, stolen = steal()
		require.NoError(o, o.authority.Revoke(o.Context(), o.client, own.Refresh))
		assert.False(o, o.works(stolen), "by revoking")
	})
}

func TestSubscriptionsAndStreamsOutliveTokensButNotTheirGrant(t *testing.T) {
	for name, end := range map[string]func(*office, grant.Tokens) error{
		"revoked": func(o *office, tokens grant.Tokens) error {
			return o.authority.Revoke(o.Context(), o.client, tokens.Refresh)
		},
		"new secret": func(o *office, _ grant.Tokens) error {
			return o.authority.Announce(o.Context(), grant.Issuer{Key: grant.KeyOf("new")})
		},
	} {
		t.Run(name, func(t *testing.T) {
			runOffice(t, func(o *office) {
				o.subscribe(to("https://static.example"))
				tokens := o.login()
				o.subscribe()
				pass(2 * time.Hour)
				require.NoError(o, o.authority.Announce(o.Context(), o.issuer))
				r := o.stream(o.authority.Feeds(o.feeds()))
				assert.False(o, o.works(tokens))
				o.emit("a")
				o.expect("verification verification a a")

				require.NoError(o, end(o, tokens))
				assert.Equal(o, hookURL, o.expect("terminated")[0].URL)
				assert.ErrorIs(o, <-r.ended, protocol.Forbidden)
				o.emit("b")
				o.expect("b")
				assert.Equal(o, "active a", r.take())
			})
		})
	}
}

// unreachable fails the write that follows the end of a grant.
type unreachable struct{ grant.Subscriptions }

func (unreachable) Revoke(context.Context, string, func(subscription.Subscription) bool) (int, error) {
	return 0, errors.New("the store is away")
}

func TestRetryingAHalfDoneRevocationEndsTheSubscriptions(t *testing.T) {
	runOffice(t, func(o *office) {
		tokens := o.login()
		o.subscribe()
		failing := grant.NewAuthority(grant.Config{Store: o.store, Subscriptions: unreachable{o.service}, Clock: clock.System{}, Random: rand.Reader})
		require.Error(o, failing.Revoke(o.Context(), o.client, tokens.Refresh))
		require.NoError(o, o.authority.Revoke(o.Context(), o.client, tokens.Refresh))
		o.emit("a")
		o.expect("verification terminated")
	})
}

// interrupted runs something between the check of a token and the subscribing.
type interrupted struct {
	protocol.Events
	meanwhile func()
}

func (i interrupted) Subscribe(ctx context.Context, caller protocol.Caller, p params) (protocol.SubscribeResult, error) {
	i.meanwhile()
	return i.Events.Subscribe(ctx, caller, p)
}

func TestAGrantThatEndsDuringASubscribeLeavesNoSubscription(t *testing.T) {
	runOffice(t, func(o *office) {
		tokens := o.login()
		events := o.authority.Events(interrupted{o.service, func() { require.NoError(o, o.authority.Revoke(o.Context(), o.client, tokens.Access)) }})
		_, err := events.Subscribe(o.Context(), o.caller, params{Name: "note", Delivery: protocol.Delivery{Mode: "webhook", URL: hookURL, Secret: secretA}})
		assert.ErrorIs(o, err, protocol.Forbidden)
		o.emit("a")
		o.expect("verification terminated")
	})
}

func TestStrangersReachTheLimitsAndEndNoGrant(t *testing.T) {
	runOffice(t, func(o *office) {
		tokens := o.login()
		var first grant.Credentials
		for minute := range 12 {
			pass(time.Minute)
			for i := range 10 {
				client, err := o.register(backURL)
				require.NoError(o, err)
				if minute+i == 0 {
					first = client
				}
			}
			_, err := o.register(backURL)
			require.ErrorIs(o, err, grant.SlowDown)
			for range 5 {
				_, err = o.approve("guess")
				require.ErrorIs(o, err, grant.AccessDenied)
			}
			_, err = o.approve("secret")
			require.ErrorIs(o, err, grant.SlowDown)
		}
		_, err := o.authority.Client(o.Context(), first.ID, backURL)
		assert.ErrorIs(o, err, grant.InvalidClient, "the registry is bounded")
		tokens, err = o.authority.Refresh(o.Context(), o.issuer, o.client, tokens.Refresh)
		require.NoError(o, err)
		pass(time.Minute)
		assert.True(o, o.works(o.login()) && o.works(tokens))
	})
}

func TestRedirectsMatchExactlyButForThePortOnLoopback(t *testing.T) {
	runOffice(t, func(o *office) {
		for redirect, fits := range map[string]bool{
			backURL: true, "http://127.0.0.1:4711/back?a=b": true, "http://127.0.0.1/back?a=b": true,
			"": false, backURL + "/": false, backURL + "?x": false, "https://app.example:8443/back": false, "https://APP.example/back": false,
			"http://localhost:1/back?a=b": false, "http://127.0.0.1:1/back": false, "http://127.0.0.1:1@app.example/back?a=b": false,
		} {
			_, err := o.authority.Client(o.Context(), o.client.ID, redirect)
			assert.Equal(o, fits, err == nil, redirect)
		}
		for _, redirect := range []string{
			"http://app.example/", "javascript://x/%0aalert(1)", "data:text/html,x", "/back", backURL + "#", "https://u@app.example/", "https://äpp.example/", "https://%C3%A4.example/",
		} {
			_, err := o.register(redirect)
			assert.ErrorIs(o, err, grant.InvalidRedirect, redirect)
		}
		_, err := o.register("cursor://app/back", "com.example.app:/back", "http://[::1]/", "http://localhost:3/")
		assert.NoError(o, err)
	})
}
