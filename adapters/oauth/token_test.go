package oauth_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/core/grant"
)

func basic(id, secret string) []string {
	return []string{"Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(id+":"+secret))}
}

func TestACodeBuysTokensOnceAndARefreshRotatesThem(t *testing.T) {
	s := newSite(t)
	exchange := s.exchange()
	first := s.post("/token", exchange)
	assert.JSONEq(t, fmt.Sprintf(`{"access_token":%q,"refresh_token":%q,"token_type":"Bearer","expires_in":3600}`, first.Access, first.Refresh), first.text)
	assert.Equal(t, "no-store", first.header.Get("Cache-Control"))

	second := s.refresh(first)
	assert.NoError(t, s.verify(second))
	assert.NotEqual(t, first.Refresh, second.Refresh)
	assert.NoError(t, s.verify(s.refresh(first)))

	assert.Equal(t, "invalid_grant", s.post("/token", exchange).Error)
	assert.ErrorIs(t, s.verify(second), grant.InvalidToken)
}

func TestABadTokenRequestIsRefusedAndSpendsNothing(t *testing.T) {
	s := newSite(t)
	exchange := s.exchange()
	for code, cases := range map[string][]url.Values{
		"invalid_request": {
			{"grant_type": nil}, {"client_id": nil}, {"code": nil}, {"code_verifier": {""}},
			{"code_verifier": {verifier, verifier}}, {"grant_type": {"refresh_token"}},
		},
		"unsupported_grant_type": {{"grant_type": {"client_credentials"}}},
		"invalid_target":         {{"resource": {"https://other.example/mcp"}}},
		"invalid_grant":          {{"code": {"unknown"}}, {"code_verifier": {itsS256}}, {"redirect_uri": {back + "/"}}, {"client_id": {"other"}}},
	} {
		for _, changes := range cases {
			a := s.post("/token", with(exchange, changes))
			assert.Equal(t, http.StatusBadRequest, a.status, changes)
			assert.Equal(t, code, a.Error, changes)
		}
	}
	assert.Contains(t, s.send(http.MethodPost, "/token", "{}", "Content-Type", "application/json").Description, "x-www-form-urlencoded")
	assert.Equal(t, "invalid_request", s.post("/token?"+exchange.Encode(), nil).Error)
	assert.NoError(t, s.verify(s.post("/token", exchange)))
}

func TestAClientWithASecretShowsItInTheFormOrTheHeader(t *testing.T) {
	for _, method := range []string{"client_secret_post", "client_secret_basic"} {
		s := newSite(t)
		client := s.register(`{` + redirects + `,"token_endpoint_auth_method":"` + method + `"}`)
		s.clientID = client.ClientID
		exchange := s.exchange()
		for _, refused := range []answer{s.post("/token", exchange), s.post("/token", exchange, basic(client.ClientID, "wrong")...)} {
			assert.Equal(t, http.StatusUnauthorized, refused.status)
			assert.Equal(t, "invalid_client", refused.Error)
			assert.Contains(t, refused.header.Get("WWW-Authenticate"), "Basic")
		}
		assert.Equal(t, "invalid_request", s.post("/token", exchange, basic("other", client.ClientSecret)...).Error)

		assert.NoError(t, s.verify(s.post("/token", with(exchange, url.Values{"client_secret": {client.ClientSecret}}))))
		tokens := s.post("/token", with(s.exchange(), url.Values{"client_id": nil}), basic(client.ClientID, client.ClientSecret)...)
		assert.Equal(t, "invalid_client", s.refresh(tokens).Error)
		assert.Equal(t, "invalid_client", s.post("/revoke", url.Values{"token": {tokens.Access}}).Error)
		assert.NoError(t, s.verify(tokens))
	}
}

func TestRevokingEitherTokenEndsThatGrantAlone(t *testing.T) {
	s := newSite(t)
	first, second, kept := s.login(), s.login(), s.login()
	for _, token := range []string{first.Access, second.Refresh, "unknown"} {
		assert.Equal(t, http.StatusOK, s.post("/revoke", url.Values{"token": {token}}).status)
	}
	for _, ended := range []answer{first, second} {
		assert.ErrorIs(t, s.verify(ended), grant.InvalidToken)
		assert.Equal(t, "invalid_grant", s.refresh(ended).Error)
	}
	assert.NoError(t, s.verify(kept))
	assert.Equal(t, "invalid_request", s.post("/revoke", nil).Error)
}
