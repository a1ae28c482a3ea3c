package mcpauth_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestWaitingCallsShareOneRefreshOfARejectedToken(t *testing.T) {
	f := setup(t)
	session := f.connect()
	f.set(func() { clear(f.access) })

	require.NoError(t, errors.Join(f.callTogether(session, 5)...))
	assert.Equal(t, counts{registrations: 1, logins: 1, exchanges: 1, refreshes: 1}, f.seen())
}

func TestInvalidGrantOnRefreshKeepsTheRegistrationAndLogsInOnce(t *testing.T) {
	for name, prepare := range map[string]func(*fixture){"expired": (*fixture).expire, "revoked early": func(*fixture) {}} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			session := f.connect()
			before := f.record()
			const other = "https://other.example/mcp"
			require.NoError(t, f.store.Update(t.Context(), other, func(record *mcpauth.Record) error {
				*record = before
				return nil
			}))
			f.set(f.revoke)
			prepare(f)

			require.NoError(t, errors.Join(f.callTogether(session, 5)...))
			assert.Equal(t, counts{registrations: 1, logins: 2, exchanges: 2, refreshes: 1}, f.seen())
			assert.Equal(t, before.Registration, f.record().Registration)
			untouched, err := f.store.Get(t.Context(), other)
			require.NoError(t, err)
			assert.Equal(t, before, untouched)
		})
	}
}

// The loser arrives at the worst moment: the server has rotated the token, so
// it would answer invalid_grant, and the winner has not saved yet.
func TestTheLoserOfARefreshRaceUsesTheWinnersTokens(t *testing.T) {
	f := setup(t)
	winnerStore, loserStore := &watchedStore{Store: f.store}, &watchedStore{Store: f.store}
	f.config.Store = winnerStore
	winner := f.connect()
	f.config.Store = loserStore
	loser := f.connect()
	f.set(func() { clear(f.access) })
	f.expire()

	loserArrived, loserDone := make(chan struct{}), make(chan error, 1)
	loserStore.beforeLock = func() { close(loserArrived) }
	winnerStore.beforeSave = func(context.Context) error {
		go func() { loserDone <- f.call(loser) }()
		<-loserArrived
		return nil
	}

	require.NoError(t, f.call(winner))
	require.NoError(t, <-loserDone)
	assert.Equal(t, counts{registrations: 1, logins: 1, exchanges: 1, refreshes: 1}, f.seen())
}

func TestARefreshIsSavedEvenIfItsCallerGivesUp(t *testing.T) {
	f := setup(t)
	session := f.connect()
	f.expire()
	ctx, cancel := context.WithCancel(t.Context())
	f.config.Store = &watchedStore{Store: f.store, beforeSave: context.Context.Err}
	f.set(func() {
		f.intercept["refresh_token"] = func(w http.ResponseWriter, r *http.Request) {
			cancel()
			f.rotate(w, r)
		}
	})

	_, err := f.handler().TokenSource(ctx)
	require.NoError(t, err)
	require.NoError(t, f.call(session))
	assert.Equal(t, counts{registrations: 1, logins: 1, exchanges: 1, refreshes: 1}, f.seen())
}

func TestOtherRefreshFailuresKeepTheTokensAndQuoteNothing(t *testing.T) {
	for cause, answer := range map[string]http.HandlerFunc{
		"HTTP 503": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, r.PostForm.Encode(), http.StatusServiceUnavailable)
		},
		"HTTP 400":                 refuse(newSecret()),
		"HTTP 307":                 http.RedirectHandler("/token", http.StatusTemporaryRedirect).ServeHTTP,
		"no readable access token": func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, newSecret()) },
	} {
		t.Run(cause, func(t *testing.T) {
			f := setup(t)
			session := f.connect()
			f.expire()
			before := f.record()
			f.set(func() { f.intercept["refresh_token"] = answer })

			err := f.call(session)
			f.failed(err, mcpauth.ErrRefresh)
			assert.ErrorContains(t, err, cause)
			assert.Equal(t, before, f.record())

			f.set(func() { clear(f.intercept) })
			require.NoError(t, f.call(session))
			assert.Equal(t, counts{registrations: 1, logins: 1, exchanges: 1, refreshes: 2}, f.seen())
		})
	}
}

func TestARejectedTokenWithNoRefreshTokenLeadsToALogin(t *testing.T) {
	f := setup(t)
	session := f.connect()
	f.edit(func(record *mcpauth.Record) { record.Tokens.Refresh = "" })
	f.set(f.revoke)

	require.NoError(t, f.call(session))
	assert.Equal(t, counts{registrations: 1, logins: 2, exchanges: 2}, f.seen())
}
