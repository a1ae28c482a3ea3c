package oauth_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const redirects = `"redirect_uris":["` + back + `"]`

func TestRegistrationAnswersWithWhatTheClientGets(t *testing.T) {
	s := newSite(t)
	const gets = redirects + `,"grant_types":["authorization_code","refresh_token"],"response_types":["code"]`
	public := s.register(`{` + redirects + `,"client_name":"App","grant_types":["authorization_code","implicit"],"logo_uri":"x","scope":"all"}`)
	assert.Equal(t, http.StatusCreated, public.status)
	assert.JSONEq(t, fmt.Sprintf(`{%s,"client_name":"App","token_endpoint_auth_method":"none","client_id":%q}`, gets, public.ClientID), public.text)

	private := s.register(`{` + redirects + `,"token_endpoint_auth_method":"client_secret_basic"}`)
	assert.JSONEq(t, fmt.Sprintf(`{%s,"token_endpoint_auth_method":"client_secret_basic","client_id":%q,"client_secret":%q,"client_secret_expires_at":0}`,
		gets, private.ClientID, private.ClientSecret), private.text)
}

func TestBadClientMetadataIsRefusedWithItsCause(t *testing.T) {
	s := newSite(t)
	for body, want := range map[string]string{
		`[]`:                    "invalid_client_metadata: the body must be a JSON object",
		`{`:                     "invalid_client_metadata: the body must be a JSON object",
		`{"redirect_uris":"x"}`: "invalid_client_metadata: redirect_uris has the wrong type",
		`{` + redirects + `,"token_endpoint_auth_method":"private_key_jwt"}`: "invalid_client_metadata: token_endpoint_auth_method",
		`{` + redirects + `,"grant_types":["client_credentials"]}`:           "invalid_client_metadata: grant_types",
		`{` + redirects + `,"response_types":["token"]}`:                     "invalid_client_metadata: response_types",
		`null`: "invalid_redirect_uri: redirect_uris must list",
		`{"redirect_uris":["http://app.example"]}`: "invalid_redirect_uri: a redirect URI must be HTTPS",
	} {
		a := s.register(body)
		assert.Equal(t, http.StatusBadRequest, a.status, body)
		assert.Contains(t, a.Error+": "+a.Description, want, body)
	}
}

func TestAFloodOfRegistrationsIsSlowedAndKeepsNobodyOut(t *testing.T) {
	s := newSite(t)
	for range 9 {
		require.Equal(t, http.StatusCreated, s.register(`{`+redirects+`}`).status)
	}
	slowed := s.register(`{` + redirects + `}`)
	assert.Equal(t, http.StatusTooManyRequests, slowed.status)
	assert.Equal(t, "60", slowed.header.Get("Retry-After"))
	assert.NoError(t, s.verify(s.login()))
}
