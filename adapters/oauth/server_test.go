package oauth_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/contracts/memstore"
	"github.com/earshot-mcp/earshot/core/clock"
	"github.com/earshot-mcp/earshot/core/grant"
)

func TestTheMetadataNamesThePublicOriginWhateverTheHost(t *testing.T) {
	s := newSite(t)
	assert.Equal(t, origin+"/.well-known/oauth-protected-resource/mcp", s.server.MetadataURL())
	for _, suffix := range []string{"", "/mcp"} {
		assert.JSONEq(t, `{"resource":"https://earshot.example/mcp","resource_name":"Earshot",
			"authorization_servers":["https://earshot.example"],"bearer_methods_supported":["header"]}`,
			s.send(http.MethodGet, "/.well-known/oauth-protected-resource"+suffix, "").text)
	}
	assert.JSONEq(t, `{"issuer":"https://earshot.example",
		"authorization_endpoint":"https://earshot.example/authorize","token_endpoint":"https://earshot.example/token",
		"registration_endpoint":"https://earshot.example/register","revocation_endpoint":"https://earshot.example/revoke",
		"response_types_supported":["code"],"response_modes_supported":["query"],
		"grant_types_supported":["authorization_code","refresh_token"],"code_challenge_methods_supported":["S256"],
		"token_endpoint_auth_methods_supported":["none","client_secret_post","client_secret_basic"],
		"revocation_endpoint_auth_methods_supported":["none","client_secret_post","client_secret_basic"],
		"authorization_response_iss_parameter_supported":true}`,
		s.send(http.MethodGet, "/.well-known/oauth-authorization-server", "", "X-Forwarded-Host", "other.example").text)
}

func TestOtherPathsArePassedOnAndOtherMethodsRefused(t *testing.T) {
	s := newSite(t)
	passed := s.send(http.MethodPost, "/mcp", "")
	assert.Equal(t, http.StatusTeapot, passed.status)
	assert.Empty(t, passed.header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, http.StatusMethodNotAllowed, s.send(http.MethodGet, "/token", "").status)
}

func TestOtherSitesMayCallEverythingButTheConsentPage(t *testing.T) {
	s := newSite(t)
	for path, method := range map[string]string{
		"/.well-known/oauth-protected-resource/mcp": http.MethodGet, "/.well-known/oauth-authorization-server": http.MethodGet,
		"/register": http.MethodPost, "/token": http.MethodPost, "/revoke": http.MethodPost,
	} {
		preflight := s.send(http.MethodOptions, path, "", "Origin", "https://app.example")
		assert.Equal(t, http.StatusNoContent, preflight.status, path)
		assert.Contains(t, preflight.header.Get("Access-Control-Allow-Headers"), "Authorization")
		for _, a := range []answer{preflight, s.send(method, path, "", "Origin", "https://app.example", "Sec-Fetch-Site", "cross-site")} {
			assert.NotEqual(t, http.StatusForbidden, a.status, path)
			assert.Equal(t, "*", a.header.Get("Access-Control-Allow-Origin"), path)
			assert.Equal(t, "no-store", a.header.Get("Cache-Control"), path)
		}
	}
	assert.Empty(t, s.ask(nil).header.Get("Access-Control-Allow-Origin"))
}

func TestALargeBodyIsRefusedWithoutWaitingForItsEnd(t *testing.T) {
	s := newSite(t)
	for _, path := range []string{"/register", "/authorize", "/token", "/revoke"} {
		for _, rest := range []string{"Content-Length: 65537\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n20000\r\n" + strings.Repeat("a", 0x10001)} {
			conn, err := net.Dial("tcp", strings.TrimPrefix(s.url, "http://"))
			require.NoError(t, err)
			fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\n%s", path, rest)
			response, err := http.ReadResponse(bufio.NewReader(conn), nil)
			require.NoError(t, err)
			assert.Equal(t, http.StatusRequestEntityTooLarge, response.StatusCode, path)
			require.NoError(t, conn.Close())
		}
	}
}

func TestWhileTheKeeperIsAwayAllIs503AndNothingIsLost(t *testing.T) {
	s := newSite(t)
	tokens, exchange, form := s.login(), s.exchange(), s.fill(s.ask(nil), secret)
	s.store.away.Store(true)
	for i, a := range []answer{
		s.register(`{"redirect_uris":["` + back + `"]}`), s.ask(nil), s.post("/authorize", form),
		s.post("/token", exchange), s.refresh(tokens), s.post("/revoke", url.Values{"token": {tokens.Access}}),
	} {
		assert.Equal(t, http.StatusServiceUnavailable, a.status, i)
		assert.NotEmpty(t, a.header.Get("Retry-After"), i)
		assert.NotContains(t, a.text, "worker.sock", i)
	}
	assert.ErrorIs(t, s.verify(tokens), errAway)

	s.store.away.Store(false)
	assert.NoError(t, s.verify(s.refresh(tokens)))
	assert.NoError(t, s.verify(s.post("/token", exchange)))
	assert.NotEmpty(t, s.sentBack(s.post("/authorize", form)).Get("code"))
}

func TestANewSecretEndsTheGrantsOnceItIsAnnounced(t *testing.T) {
	s := newSite(t)
	tokens := s.login()
	s.server.Announce(t.Context())
	assert.NoError(t, s.verify(tokens))
	newServer(t, "another secret", s.authority).Announce(t.Context())
	assert.ErrorIs(t, s.verify(tokens), grant.InvalidToken)
}

func TestAnnounceGoesOnUntilTheKeeperAnswersOrItsContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &failing{Store: memstore.New()}
		store.away.Store(true)
		server := newServer(t, secret, grant.NewAuthority(grant.Config{Store: store, Subscriptions: noSubscriptions{}, Clock: clock.System{}, Random: rand.Reader}))
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		server.Announce(ctx)
		assert.Error(t, ctx.Err())

		time.AfterFunc(time.Hour, func() { store.away.Store(false) })
		server.Announce(t.Context())
		assert.False(t, store.away.Load())
	})
}
