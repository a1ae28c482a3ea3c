package mcpauth_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestEveryKindOfClientLogsInAndRefreshes(t *testing.T) {
	for _, method := range []string{"none", "client_secret_basic", "client_secret_post"} {
		for kind, registrations := range map[string]int{"dynamic": 1, "preregistered": 0} {
			t.Run(kind+" "+method, func(t *testing.T) {
				f := setup(t)
				f.meta.TokenEndpointAuthMethodsSupported = []string{method}
				if registrations == 0 {
					f.config.Client = &oauthex.ClientCredentials{ClientID: "known", Issuer: f.meta.Issuer + "/"}
					f.clients["known"] = ""
					if method != "none" {
						f.clients["known"] = newSecret()
						f.config.Client.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: f.clients["known"]}
					}
				}
				session := f.connect()
				f.expire()

				require.NoError(t, f.call(session))
				assert.Equal(t, counts{registrations: registrations, logins: 1, exchanges: 1, refreshes: 1}, f.seen())
				assert.Equal(t, registrations == 0, f.record().Registration == mcpauth.Registration{})
			})
		}
	}
}

func TestAPreregisteredClientIsNotShownToAnotherIssuer(t *testing.T) {
	f := setup(t)
	f.config.Client = &oauthex.ClientCredentials{ClientID: "known", Issuer: "https://other.example"}
	_ = f.connectFails(mcpauth.ErrIssuer)
	assert.Zero(t, f.seen())
}

func TestARegistrationThatNoLongerFitsIsReplaced(t *testing.T) {
	for name, c := range map[string]struct {
		change    func(*fixture)
		refreshes int
	}{
		"forgotten by the server": {func(f *fixture) { f.set(func() { clear(f.clients) }) }, 1},
		"another redirect URL":    {func(f *fixture) { f.config.RedirectURL += "2" }, 1},
		"expired secret": {func(f *fixture) {
			f.edit(func(record *mcpauth.Record) { record.Registration.SecretExpiry = time.Unix(1, 0) })
		}, 1},
		"another issuer": {func(f *fixture) {
			f.set(func() { f.meta.Issuer, f.metaPath = f.meta.Issuer+"/new", f.metaPath+"/new" })
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			f.connect()
			f.set(f.revoke)
			c.change(f)

			f.connect()
			assert.Equal(t, counts{registrations: 2, logins: 2, exchanges: 2, refreshes: c.refreshes}, f.seen())
		})
	}
}

func TestInvalidClientOnExchangeDropsTheRegistration(t *testing.T) {
	f := setup(t)
	f.intercept["authorization_code"] = refuse("invalid_client")
	_ = f.connectFails(mcpauth.ErrExchange)
	assert.Zero(t, f.record())
}

func TestAFailedRegistrationNamesItsCauseAndNoSecret(t *testing.T) {
	for cause, answer := range map[string]http.HandlerFunc{
		"invalid_redirect_uri": refuse("invalid_redirect_uri"),
		"429":                  func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusTooManyRequests, newSecret()) },
		"decode":               func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusCreated, newSecret()) },
	} {
		t.Run(cause, func(t *testing.T) {
			f := setup(t)
			f.intercept["/register"] = answer
			assert.ErrorContains(t, f.connectFails(mcpauth.ErrRegistration), cause)
			assert.Equal(t, counts{registrations: 1}, f.seen())
		})
	}
}

func TestAServerWithoutRegistrationAsksForAClient(t *testing.T) {
	f := setup(t)
	f.meta.RegistrationEndpoint = ""
	assert.ErrorContains(t, f.connectFails(mcpauth.ErrRegistration), "Config.Client")
}
