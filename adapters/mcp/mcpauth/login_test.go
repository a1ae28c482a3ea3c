package mcpauth_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestClientsOfOneStoreShareOneLogin(t *testing.T) {
	f := setup(t)
	require.NoError(t, f.call(f.connect()))
	require.NoError(t, f.call(f.connect()))
	assert.Equal(t, firstLogin, f.seen())
}

func TestInvalidGrantOnExchangeFailsConnectAfterOneTokenRequest(t *testing.T) {
	f := setup(t)
	f.intercept["authorization_code"] = refuse("invalid_grant")

	err := f.connectFails(mcpauth.ErrExchange)
	assert.Equal(t, mcpauth.RefusedError{Code: "invalid_grant", Status: http.StatusBadRequest}, refusal(t, err))
	assert.Equal(t, firstLogin, f.seen())
	assert.NotEmpty(t, f.record().Registration.ClientID)
}

func TestInvalidGrantOnExchangeReachesEveryWaitingCall(t *testing.T) {
	f := setup(t)
	session := f.connect()
	f.set(func() {
		f.revoke()
		f.intercept["authorization_code"] = refuse("invalid_grant")
	})

	for _, err := range f.callTogether(session, 5) {
		f.failed(err, mcpauth.ErrExchange)
	}
	assert.Equal(t, counts{registrations: 1, logins: 2, exchanges: 2, refreshes: 1}, f.seen())
}

func TestInvalidGrantOnExchangeInvalidatesNothing(t *testing.T) {
	f := setup(t)
	session := f.connect()
	before := f.record()
	f.set(func() {
		f.needScope = "write"
		f.intercept["authorization_code"] = refuse("invalid_grant")
	})

	f.failed(f.call(session), mcpauth.ErrExchange)
	assert.Equal(t, before, f.record())
	f.set(func() { f.needScope = "read" })
	assert.NoError(t, f.call(session))
}

func TestTheUserIsAskedAgainAfterThePause(t *testing.T) {
	f := setup(t)
	f.config.LoginPause = time.Nanosecond
	session := f.connect()
	f.set(func() {
		f.revoke()
		f.intercept["authorization_code"] = refuse("invalid_grant")
	})
	f.failed(f.call(session), mcpauth.ErrExchange)

	f.set(func() { clear(f.intercept) })
	assert.NoError(t, f.call(session))
}

// overheard reports how each challenge was answered.
type overheard struct {
	*mcpauth.Handler
	outcomes chan<- error
}

func (o overheard) Authorize(ctx context.Context, request *http.Request, response *http.Response) error {
	err := o.Handler.Authorize(ctx, request, response)
	o.outcomes <- err
	return err
}

func TestAnAbandonedLoginDoesNotHoldUpTheNext(t *testing.T) {
	f := setup(t)
	abandoned, cancel := context.WithCancel(t.Context())
	f.config.Login = func(ctx context.Context, authorizationURL string) (url.Values, error) {
		cancel()
		return approve(ctx, authorizationURL)
	}
	handler := f.handler()

	// The SDK keeps the cause of its own error or turns it into text, as its goroutines happen to run.
	outcomes := make(chan error, 2) // for server/discover and initialize
	_, err := f.dial(abandoned, overheard{handler, outcomes})
	require.ErrorContains(t, err, context.Canceled.Error())
	require.ErrorIs(t, <-outcomes, context.Canceled)
	_, err = f.dial(t.Context(), handler)
	assert.NoError(t, err)
}

func TestABadRedirectIsNeverExchanged(t *testing.T) {
	for name, c := range map[string]struct {
		change       url.Values
		unadvertised bool
		want         error
	}{
		"another state":             {change: url.Values{"state": {"other"}}, want: mcpauth.ErrState},
		"no state":                  {change: url.Values{"state": nil}, want: mcpauth.ErrState},
		"another iss":               {change: url.Values{"iss": {"https://other.example"}}, want: mcpauth.ErrIssuer},
		"another iss, unadvertised": {change: url.Values{"iss": {"https://other.example"}}, unadvertised: true, want: mcpauth.ErrIssuer},
		"no iss":                    {change: url.Values{"iss": nil}, want: mcpauth.ErrIssuer},
		"no code":                   {change: url.Values{"code": nil}, want: mcpauth.ErrAuthorization},
		"denied":                    {change: url.Values{"error": {"access_denied"}}, want: mcpauth.ErrAuthorization},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			f.meta.AuthorizationResponseIssParameterSupported = !c.unadvertised
			f.config.Login = approveWith(c.change)

			err := f.connectFails(c.want)
			assert.ErrorContains(t, err, c.change.Get("error"))
			assert.Equal(t, counts{registrations: 1, logins: 1}, f.seen())
		})
	}
}

func TestIssIsOptionalUnlessAdvertised(t *testing.T) {
	f := setup(t)
	f.meta.AuthorizationResponseIssParameterSupported = false
	f.config.Login = approveWith(url.Values{"iss": nil})
	assert.NoError(t, f.call(f.connect()))
}

// approveWith replaces parameters of the redirect; nil removes one.
func approveWith(change url.Values) func(context.Context, string) (url.Values, error) {
	return func(ctx context.Context, authorizationURL string) (url.Values, error) {
		redirect, err := approve(ctx, authorizationURL)
		if err != nil {
			return nil, err
		}
		for name, values := range change {
			if redirect[name] = values; values == nil {
				redirect.Del(name)
			}
		}
		return redirect, nil
	}
}

func TestTheErrorOfLoginReachesTheCaller(t *testing.T) {
	f := setup(t)
	noBrowser := errors.New("no browser")
	f.config.Login = func(context.Context, string) (url.Values, error) { return nil, noBrowser }
	assert.ErrorIs(t, f.connectFails(noBrowser), mcpauth.ErrAuthorization)
}

func TestALoginForMoreScopeKeepsTheEarlierScopes(t *testing.T) {
	f := setup(t)
	f.meta.ScopesSupported = []string{"offline_access"}
	session := f.connect()
	f.set(func() { f.needScope = "write" })

	require.NoError(t, f.call(session))
	assert.Equal(t, []string{"offline_access", "read", "write"}, f.record().Tokens.Scopes)
}

func TestConfiguredScopesSaveASecondLogin(t *testing.T) {
	f := setup(t)
	f.config.Scopes = []string{"read", "write"}
	session := f.connect()
	f.set(func() { f.needScope = "write" })

	require.NoError(t, f.call(session))
	assert.Equal(t, firstLogin, f.seen())
}

func TestAPlainForbiddenStartsNoLogin(t *testing.T) {
	f := setup(t)
	session := f.connect()
	f.set(func() { f.needScope, f.noChallenge = "write", true })

	assert.ErrorContains(t, f.call(session), "Forbidden")
	assert.Equal(t, firstLogin, f.seen())
}
