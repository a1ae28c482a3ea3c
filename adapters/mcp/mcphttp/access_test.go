package mcphttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/earshot-mcp/earshot/adapters/mcp/mcphttp"
	"github.com/earshot-mcp/earshot/core/grant"
)

// authorizer serves /token, knows the token "good", and cannot check "s3cret" or "unknowable".
type authorizer struct{}

func (authorizer) Origin() string      { return "https://public.example:8443" }
func (authorizer) MetadataURL() string { return "https://public.example:8443/metadata" }

func (authorizer) Routes(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/token", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	mux.Handle("/", next)
	return mux
}

func (authorizer) Verify(_ context.Context, token string) (string, error) {
	switch token {
	case "good":
		return "grant_1", nil
	case "s3cret", "unknowable":
		return "", errors.New("away")
	}
	return "", grant.InvalidToken
}

func TestAccessTokensWorkBesideTheSecretAndAnOutageIsNo401(t *testing.T) {
	const challenge = `Bearer resource_metadata="https://public.example:8443/metadata"`
	for _, c := range []struct {
		secret, header string
		status         int
		challenge      string
	}{
		{"s3cret", "Bearer s3cret", http.StatusOK, ""},
		{"s3cret", "Bearer good", http.StatusOK, ""},
		{"s3cret", "Bearer unknowable", http.StatusServiceUnavailable, ""},
		{"s3cret", "Bearer bad", http.StatusUnauthorized, challenge + `, error="invalid_token"`},
		{"s3cret", "", http.StatusUnauthorized, challenge},
		{"", "", http.StatusUnauthorized, challenge},
		{"", "Bearer ", http.StatusUnauthorized, challenge + `, error="invalid_token"`},
	} {
		request := post(ping)
		request.Header.Set("Authorization", c.header)
		response := serve(mcphttp.Config{Token: c.secret, OAuth: authorizer{}}, request)
		assert.Equal(t, c.status, response.Code, c)
		assert.Equal(t, c.challenge, response.Header().Get("WWW-Authenticate"), c)
	}
}

func TestThePublicOriginIsAdmittedAndOnlyOAuthIsOpenToOtherSites(t *testing.T) {
	for _, c := range []struct {
		host, origin, path string
		status             int
	}{
		{"Public.example", "", "/mcp", http.StatusOK},
		{"localhost", "https://public.example:8443", "/mcp", http.StatusOK},
		{"localhost", "https://other.example", "/mcp", http.StatusForbidden},
		{"localhost", "https://other.example", "/token", http.StatusTeapot},
		{"other.example", "", "/token", http.StatusForbidden},
	} {
		request := post(ping)
		request.Host, request.URL.Path = c.host, c.path
		request.Header.Set("Origin", c.origin)
		request.Header.Set("Authorization", "Bearer good")
		assert.Equal(t, c.status, serve(mcphttp.Config{OAuth: authorizer{}}, request).Code, c)
	}
}

// lateBody is a request's body, and an authorizer whose grant ends while that body is on its way.
type lateBody struct {
	authorizer
	io.ReadCloser
	ended bool
}

func (l *lateBody) Read(p []byte) (int, error) {
	l.ended = true
	return l.ReadCloser.Read(p)
}

func (l *lateBody) Verify(ctx context.Context, token string) (string, error) {
	if l.ended {
		return "", grant.InvalidToken
	}
	return l.authorizer.Verify(ctx, token)
}

func TestARequestWhoseGrantEndsBeforeItsBodyArrivesIsRefused(t *testing.T) {
	request := post(ping)
	request.Header.Set("Authorization", "Bearer good")
	late := &lateBody{ReadCloser: request.Body}
	request.Body = late
	assert.Equal(t, http.StatusUnauthorized, serve(mcphttp.Config{OAuth: late}, request).Code)
	assert.True(t, late.ended)
}
