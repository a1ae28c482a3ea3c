package mcpauth_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcpauth"
)

func TestDiscoveryStaysOnTheIssuersOrigin(t *testing.T) {
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	for _, c := range []struct {
		issuer, address string
		published       []string
	}{
		{"https://auth.example//other.example", "auth.example:443", []string{oauth + "/other.example", oauth + "//other.example", "//other.example" + openID}},
		{"https://auth.example:8443////x/y", "auth.example:8443", []string{oauth + "/x/y", oauth + "////x/y", "////x/y" + openID}},
		{"https://auth.example/", "auth.example:443", []string{oauth, openID}},
		{"https://auth.example/tenant/", "auth.example:443", []string{oauth + "/tenant", openID + "/tenant", "/tenant" + openID}},
	} {
		for _, path := range c.published {
			t.Run(c.issuer+" at "+path, func(t *testing.T) {
				f := setup(t)
				f.meta.Issuer, f.metaPath = c.issuer, path
				secure := httptest.NewTLSServer(f.servers)
				defer secure.Close()

				// The issuer's address leads to the local TLS server, and no name is looked up.
				local := map[string]*httptest.Server{c.address: secure, f.auth.Listener.Addr().String(): f.auth, f.mcp.Listener.Addr().String(): f.mcp}
				transport := secure.Client().Transport.(*http.Transport)
				transport.TLSClientConfig.ServerName = "example.com"
				transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
					if !assert.Contains(t, local, address) {
						return nil, fmt.Errorf("%s is not a test server", address)
					}
					return new(net.Dialer).DialContext(ctx, network, local[address].Listener.Addr().String())
				}
				f.config.HTTPClient = secure.Client()

				require.NoError(t, f.call(f.connect()))
				assert.Equal(t, c.issuer, f.record().Tokens.Issuer)
			})
		}
	}
}

func TestTheResourceIsFoundHoweverTheServerPublishesIt(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"no challenge":        func(f *fixture) { f.noChallenge = true },
		"the whole origin":    func(f *fixture) { f.resource = f.mcp.URL + "/" },
		"a slash typed after": func(f *fixture) { f.url += "/"; f.config.ServerURL = f.url },
	} {
		t.Run(name, func(t *testing.T) {
			f := setup(t)
			change(f)
			require.NoError(t, f.call(f.connect()))
			assert.Equal(t, f.resource, f.record().Tokens.Resource)
		})
	}
}

func TestUnacceptableMetadataStopsBeforeRegistration(t *testing.T) {
	for cause, change := range map[string]func(*fixture){
		"got metadata resource": func(f *fixture) { f.resource = "https://other.example/mcp" },
		"S256":                  func(f *fixture) { f.meta.CodeChallengeMethodsSupported = []string{"plain"} },
		"token endpoint":        func(f *fixture) { f.meta.TokenEndpoint = "" },
		"publishes no":          func(f *fixture) { f.metaPath = "/elsewhere" },
		"does not match": func(f *fixture) {
			other := f.meta
			other.Issuer += "/other"
			f.intercept[f.metaPath] = func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, other) }
		},
	} {
		t.Run(cause, func(t *testing.T) {
			f := setup(t)
			change(f)
			assert.ErrorContains(t, f.connectFails(mcpauth.ErrDiscovery), cause)
			assert.Zero(t, f.seen())
		})
	}
}
